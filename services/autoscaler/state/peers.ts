// The Nodes that can tell what a set's next one will be like.
import type { Node } from '../../../libs/kube/scheduling.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { expectedNodeOf } from '../../../libs/providers/expected-node.js';
import type { MachineSpec } from '../../../libs/resources/machine.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { canonicalJson } from '../../../libs/util/json.js';

/** A Machine that the set's present template could have made, and its Node. */
export interface Peer {
  machine: Machine;
  node: Node;
}

const kindOf = oncePerObject(({ providerSpec, metadata, taints }: MachineSpec) =>
  canonicalJson([expectedNodeOf(providerSpec.value), metadata?.labels ?? {}, taints ?? []]),
);

/** Newest first. `nodes` is by the Machine's uid. */
export function peersIn(set: MachineSet, machines: Machine[], nodes: ReadonlyMap<string, Node>): Peer[] {
  const wanted = kindOf(set.spec.template.spec);
  return machines
    .flatMap((machine) => {
      const node = nodes.get(machine.ref.uid);
      return node && kindOf(machine.spec) === wanted ? { machine, node } : [];
    })
    .sort((a, b) => b.machine.createdAt - a.machine.createdAt);
}
