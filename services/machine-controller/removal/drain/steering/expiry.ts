// Takes off the steering marks that their owner, having crashed or lost its rights, has left on.
import type { KubeNode } from '../../../../../libs/kube/objects.js';
import { expiryOf, isSteered } from '../../../../../libs/kube/steering.js';
import { CLUSTER } from '../../../../../libs/model/cluster/state.js';
import { type Decision, together } from '../../../../../libs/runtime/decision.js';
import { gate, write } from '../../../../../libs/runtime/gate.js';
import type { World } from '../../../shell/decision.js';

export interface Unsteer {
  node: KubeNode;
  patch: object;
}

export function decideSteeringExpiry(world: World): Decision<Unsteer> {
  const { cluster, fleet } = world;
  const marked = cluster.fresh ? cluster.nodes().filter(isSteered) : [];
  return together(
    ...marked.map((node) => {
      const { name } = node.metadata;
      const expiry = expiryOf(
        node,
        fleet.linkedTo(name).some(({ deletion, drain }) => deletion || drain),
      );
      const writes = () => [write('uncordon', CLUSTER, `Take Drover's steering marks off Node ${name}`)];
      return expiry
        ? gate({ effects: [{ node, patch: expiry.patch }], dueAt: expiry.at, writes }, world)
        : {};
    }),
  );
}
