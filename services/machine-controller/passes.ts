import type { Aggregate } from '../../libs/model/evolve.js';
import { isObserveOnly } from '../../libs/model/oversight.js';
import type { ClusterConnection } from './cluster/connection.js';
import { grantControlPlaneDrain } from './cluster/turns.js';
import type { Decision, World } from './core/decision.js';
import { removeIfFinalized } from './core/finalizers.js';
import type { Pass } from './core/reconciler.js';
import type { Shell } from './core/shell.js';
import { decideHealthCheck } from './health-check/decide.js';
import { runHealthEffect } from './health-check/healer.js';
import { decideLaunch } from './launch/decide.js';
import { Launcher } from './launch/launcher.js';
import { LAUNCH_TASK, runLaunchEffect } from './launch/sender.js';
import { clearLeftovers } from './machine/clearer.js';
import { Configurer } from './machine/configurer.js';
import { decideMachine } from './machine/decide.js';
import { Observer } from './machine/observer.js';
import { Terminator } from './machine/terminator.js';
import { decideMachineSet } from './machine-set/decide.js';
import { SetKeeper } from './machine-set/keeper.js';
import { decideInfrastructure } from './network/infrastructure.js';
import { createNetworkPass } from './network/pass.js';
import { Drainer } from './node/drainer.js';
import { NodeKeeper } from './node/keeper.js';
import { Witness } from './node/witness.js';
import { gateHealthCheck, gateLaunch, gateMachine, gateSet } from './oversight/mode.js';
import type { Overseer } from './oversight/overseer.js';
import { Resync } from './resync/resync.js';
import { createBoundsPass } from './scaling/pass.js';

/** Pairs each kind's decider with the code that runs its effects. */
export function createPasses(
  shell: Shell,
  cluster: ClusterConnection | undefined,
  overseer: Overseer,
): {
  decide(aggregate: Aggregate, world: World): Pass;
  resync: Resync;
} {
  const keeper = new SetKeeper(shell);
  const launcher = new Launcher(shell, () => keeper.isCreating);
  const configurer = new Configurer(shell);
  const witness = new Witness(shell, cluster);
  const observer = new Observer(shell, configurer, witness);
  const terminator = new Terminator(shell, configurer, witness);
  const nodes = cluster && new NodeKeeper(shell, cluster);
  const drainer = cluster && new Drainer(shell, cluster, observer);
  const networkPass = createNetworkPass(shell);
  const boundsPass = createBoundsPass(shell);
  const resync = new Resync(shell, observer, overseer.strays);
  overseer.report.addSource(() => [...configurer.withheld(), ...resync.withheld()]);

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
