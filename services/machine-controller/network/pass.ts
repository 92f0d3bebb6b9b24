import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import { type Network, networkPhaseOf } from '../../../libs/model/network/state.js';
import { networkOf, networksOf } from '../../../libs/model/queries/networks.js';
import type { Pass } from '../../../libs/runtime/reconciler.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { runNetworkEffect } from './builder.js';
import { decideNetwork } from './decide.js';

const taskFor = (key: string) => `resource/${key}`;

/** Each resource has at most one call under way, and different resources go on side by side. */
export function createNetworkPass(shell: Shell): (state: Network, world: World) => Pass {
  const { tasks, fleet } = shell;
  return (state, world) => {
    const { ref } = state;
    const decision = decideNetwork(state, (key) => tasks.isRunning(ref, taskFor(key)), world);
    const act = () => {
      const committed = networkOf(fleet.get(ref));
      if (!committed) return;
      for (const effect of decision.effects ?? []) {
        const task = effect.type === 'plan' ? 'plan' : taskFor(effect.key);
        tasks.run(ref, task, () => runNetworkEffect(shell, committed, effect));
      }
    };
    return { ...decision, act };
  };
}

/** The further objects whose next step may have changed with a commit of any kind. */
export function affectedThroughNetwork({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  switch (object.kind) {
    case 'Network': {
      if (standingOf(networkOf(before)) === standingOf(networkOf(after))) return [];
      return fleet.machines().flatMap(({ ref, vm }) => (vm ? [] : ref));
    }
    case 'Machine': {
      const [was, is] = [machineOf(before), machineOf(after)];
      const sameUse = was?.spec === is?.spec && was?.claim === is?.claim && was?.leftovers === is?.leftovers;
      return sameUse ? [] : networksOf(fleet).flatMap(({ ref, deletion }) => (deletion ? ref : []));
    }
    default:
      return [];
  }
}

/** All that decides whether Machines wait for it. */
function standingOf(network: Network | undefined): string | undefined {
  return network && [networkPhaseOf(network), network.generation, network.tearingDown].join();
}
