import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { type Network, networkPhaseOf } from '../../../libs/model/network/state.js';
import { networkOf, networksOf } from '../../../libs/model/queries/networks.js';
import { withCorrelation } from '../../../libs/service/logger.js';
import { machinesIn, type Reconciled, refsOf } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import { checkNetwork, runNetworkEffect } from './builder.js';
import { decideNetwork, type NetworkEffect } from './decide.js';

const taskFor = (key: string) => `resource/${key}`;

/** Each resource has at most one call under way, and different resources go on side by side. */
export const networks: Reconciled<Network, NetworkEffect, { shell: Shell }> = {
  decide: (network, world, { isRunning }) =>
    decideNetwork(network, (key) => isRunning(network.ref, taskFor(key)), world),
  run(effect, { ref }, { shell }) {
    const committed = networkOf(shell.fleet.get(ref));
    const task = effect.type === 'plan' ? 'plan' : taskFor(effect.key);
    if (committed) shell.tasks.run(ref, task, () => runNetworkEffect(shell, committed, effect));
  },
  affectedBy(change, fleet) {
    const [was, is] = machinesIn(change);
    const sameUse = was?.spec === is?.spec && was?.claim === is?.claim && was?.leftovers === is?.leftovers;
    return sameUse ? [] : refsOf(networksOf(fleet).filter(({ deletion }) => deletion));
  },
};

export function checkNetworks(shell: Shell): void {
  for (const network of networksOf(shell.fleet))
    withCorrelation(shell.newId(), () =>
      shell.tasks.run(network.ref, 'check', () => checkNetwork(shell, network)),
    );
}

export function machinesAffectedByNetwork({ before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (standingOf(networkOf(before)) === standingOf(networkOf(after))) return [];
  return refsOf(fleet.machines().filter(({ vm }) => !vm));
}

/** All that decides whether Machines wait for it. */
function standingOf(network: Network | undefined): string | undefined {
  return network && [networkPhaseOf(network), network.generation, network.tearingDown].join();
}
