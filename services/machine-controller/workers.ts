import type { Machine } from '../../libs/model/machine/state.js';
import type { ClusterConnection } from './cluster/connection.js';
import { Configurer } from './machine/configurer.js';
import { firstClaims } from './machine/first-claim.js';
import type { MachineWorkers } from './machine/kind.js';
import { Launcher } from './machine/launcher.js';
import { Observer } from './machine/observer.js';
import { Terminator } from './machine/terminator.js';
import { SetEffects } from './machine-set/effects.js';
import { Witness } from './node/witness.js';
import { NodeWriter } from './node/writer.js';
import { Drainer } from './removal/drain/drainer.js';
import { Remediator } from './removal/external/remediator.js';
import { Rivals } from './rivals/rivals.js';
import type { Shell } from './shell/shell.js';

/** The code that runs the deciders' effects, and keeps what they share, such as batches. */
export interface Workers extends MachineWorkers {
  cluster?: ClusterConnection;
  remediator?: Remediator;
  sets: SetEffects;
  configurer: Configurer;
}

export function createWorkers(shell: Shell, cluster: ClusterConnection | undefined): Workers {
  const sets = new SetEffects(shell, firstClaims);
  const configurer = new Configurer(shell);
  const witness = new Witness(shell, cluster);
  const rivals = cluster && new Rivals(shell, cluster);
  const observer = new Observer(shell, configurer, witness);
  const readLifecycle = async (machine: Machine) => (await observer.read(machine))?.instance?.lifecycle;
  return {
    shell,
    cluster,
    rivals,
    sets,
    configurer,
    observer,
    launcher: new Launcher(shell, () => sets.isCreating),
    terminator: new Terminator(shell, configurer, witness, rivals),
    nodes: cluster && new NodeWriter(shell, cluster),
    remediator: cluster && new Remediator(shell, cluster),
    drainer: cluster && rivals && new Drainer(shell, cluster, readLifecycle, rivals),
  };
}
