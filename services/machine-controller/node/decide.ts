import { Step } from '../../../libs/gen/drover/v1/log.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Decision, together } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS, write } from '../../../libs/runtime/gate.js';
import type { World } from '../shell/decision.js';
import { decideAvailability, nodeEvents, nodeOf } from './link.js';
import { nodePatch } from './sync.js';

export type NodeEffect = 'syncNode' | 'drain' | 'uncordon' | 'deleteNode';

export function nodeStepDueAt(machine: Machine): number {
  return machine.failures[Step.NODE]?.retryAt ?? 0;
}

/** The watch only says that something may have changed. What is committed comes from a direct read. */
export function decideNode(machine: Machine, world: World): Decision<NodeEffect> {
  if (!world.cluster.fresh) return {};
  const node = nodeOf(machine, world);
  const sync = { effects: ['syncNode' as const], dueAt: nodeStepDueAt(machine) };
  // A deleting Machine's failure may be that of its Node's deletion, which a sync would wipe.
  const failing = machine.failures[Step.NODE] && !machine.deletion;
  const reading =
    failing || nodeEvents(machine, world).length > 0
      ? gate({ ...sync, writes: ONLY_READS }, world)
      : undefined;
  const writes = () => [
    write('patch-node', machine.ref, `Give Node ${node?.metadata.name} its labels, annotations and taints`),
  ];
  const patching = node && nodePatch(machine, node, world) ? gate({ ...sync, writes }, world) : {};
  return together<NodeEffect>(
    reading ? { ...reading, waits: patching.waits } : patching,
    decideAvailability(machine, world),
  );
}
