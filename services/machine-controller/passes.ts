import type { Aggregate } from '../../libs/model/fleet/kinds.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import type { Decision } from '../../libs/runtime/decision.js';
import type { Pass } from '../../libs/runtime/reconciler.js';
import type { ClusterConnection } from './cluster/connection.js';
import { decideHealthCheck } from './health-check/decide.js';
import { runHealthEffect } from './health-check/effects.js';
import { decideInfrastructure } from './infrastructure/decide.js';
import { decideLaunch } from './launch/decide.js';
import { LAUNCH_TASK, runLaunchEffect } from './launch/sender.js';
import { clearLeftovers } from './machine/clearer.js';
import { Configurer } from './machine/configurer.js';
import { decideMachine } from './machine/decide.js';
import { Launcher } from './machine/launcher.js';
import { Observer } from './machine/observer.js';
import { Terminator } from './machine/terminator.js';
import { createBoundsPass } from './machine-autoscaler/pass.js';
import { decideMachineSet } from './machine-set/decide.js';
import { SetEffects } from './machine-set/effects.js';
import { createNetworkPass } from './network/pass.js';
import { Witness } from './node/witness.js';
import { NodeWriter } from './node/writer.js';
import { gateHealthCheck, gateLaunch, gateMachine, gateSet } from './observe-only/mode.js';
import type { ModeMonitor } from './observe-only/monitor.js';
import { Drainer } from './removal/drainer.js';
import { grantControlPlaneDrain } from './removal/turns.js';
import { Resync } from './resync/resync.js';
import type { World } from './shell/decision.js';
import { removeIfFinalized } from './shell/finalizers.js';
import type { Shell } from './shell/shell.js';

/** Pairs each kind's decider with the code that runs its effects. */
export function createPasses(
  shell: Shell,
  cluster: ClusterConnection | undefined,
  monitor: ModeMonitor,
): {
  decide(aggregate: Aggregate, world: World): Pass;
  resync: Resync;
} {
  const keeper = new SetEffects(shell);
  const launcher = new Launcher(shell, () => keeper.isCreating);
  const configurer = new Configurer(shell);
  const witness = new Witness(shell, cluster);
  const observer = new Observer(shell, configurer, witness);
  const terminator = new Terminator(shell, configurer, witness);
  const nodes = cluster && new NodeWriter(shell, cluster);
  const drainer =
    cluster &&
    new Drainer(shell, cluster, async (machine) => (await observer.read(machine))?.instance?.lifecycle);
  const networkPass = createNetworkPass(shell);
  const boundsPass = createBoundsPass(shell);
  const resync = new Resync(shell, observer, monitor.strays);
  monitor.report.addSource(() => [...configurer.withheld(), ...resync.withheld()]);

  function decide(aggregate: Aggregate, world: World): Pass {
    const { fleet } = world;
    switch (aggregate.type) {
      case 'machine': {
        const machine = aggregate.state;
        const effects = {
          launch: () => launcher.launch(machine),
          look: () => observer.look(machine),
          reconfigure: () => observer.reconfigure(machine),
          terminate: () => terminator.terminate(machine),
          clear: () => clearLeftovers(shell, machine),
          syncNode: () => nodes?.sync(machine),
          drain: () => drainer?.drain(machine),
          deleteNode: () => nodes?.delete(machine),
        };
        return bind(gateMachine(decideMachine(machine, world), fleet), (effect) => effects[effect]());
      }
      case 'machineSet': {
        const set = aggregate.state;
        return bind(gateSet(decideMachineSet(set, shell.newId(), world), fleet), (effect) =>
          keeper.run(set, effect),
        );
      }
      case 'launch': {
        const launch = aggregate.state;
        // An attempt is due again only if its answer cannot come any more.
        if (shell.tasks.isRunning(launch.ref, LAUNCH_TASK)) return {};
        const decision = decideLaunch(launch, world, shell.heartbeats.silentSince(launch));
        return bind(gateLaunch(decision, fleet), (effect) => runLaunchEffect(shell, launch, effect));
      }
      case 'healthCheck': {
        const check = aggregate.state;
        return bind(
          gateHealthCheck(decideHealthCheck(check, false, world), fleet),
          (effect) => cluster && runHealthEffect(shell, cluster, check.ref, effect),
        );
      }
      case 'cluster':
        return { events: isObserveOnly(fleet) ? [] : grantControlPlaneDrain(world) };
      case 'network':
        return networkPass(aggregate.state, world);
      case 'resource':
        if (aggregate.state.ref.kind === 'Infrastructure')
          return decideInfrastructure(aggregate.state, world);
        return aggregate.state.ref.kind === 'MachineAutoscaler'
          ? boundsPass(aggregate.state, world)
          : { events: removeIfFinalized(aggregate.state) };
      default:
        return {};
    }
  }
  return { decide, resync };
}

function bind<Effect>(decision: Decision<Effect>, run: (effect: Effect) => void): Pass {
  return { ...decision, act: () => decision.effects?.forEach(run) };
}
