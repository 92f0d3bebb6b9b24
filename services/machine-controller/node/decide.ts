import { Step } from '../../../libs/gen/drover/v1/log.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type Decision, together, whenDue } from '../../../libs/runtime/decision.js';
import type { World } from '../shell/decision.js';
import { decideAvailability, nodeEvents, nodeOf } from './link.js';
import { nodePatch } from './sync.js';

export type NodeEffect = 'syncNode' | 'drain' | 'deleteNode';

export function nodeStepDueAt(machine: Machine): number {
  return machine.failures[Step.NODE]?.retryAt ?? 0;
}

/** The watch only says that something may have changed. What is committed comes from a direct read. */
export function decideNode(machine: Machine, world: World): Decision<NodeEffect> {
  if (!world.cluster.fresh) return {};
  const node = nodeOf(machine, world);
  const needsPatch = node && !isObserveOnly(world.fleet) && nodePatch(machine, node);
  const behind = nodeEvents(machine, world).length > 0 || needsPatch;
  // A deleting Machine's failure may be that of its Node's deletion, which a sync would wipe.
  const failing = machine.failures[Step.NODE] && !machine.deletion;
  const sync =
    behind || failing
      ? whenDue<NodeEffect>(nodeStepDueAt(machine), world.now, { effects: ['syncNode'] })
      : {};
  return together<NodeEffect>(sync, decideAvailability(machine, world));
}
