import { NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { conditionOf, type KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { describeNotice } from '../../../libs/views/notice.js';
import { requestDeletion } from './request.js';

/**
 * Deletes a set's spot Machine whose instance the cloud is taking back, which starts its drain and its
 * replacement together. No budget applies: the instance goes either way.
 */
export function interruptionOf(machine: Machine, node: KubeNode | undefined, fleet: Fleet): DomainEvent[] {
  const evidence = evidenceOfInterruption(machine, node, fleet);
  if (!evidence || isObserveOnly(fleet)) return [];
  return [event('interruptionNoticed', { evidence }), ...requestDeletion(machine, { fleet })];
}

export function evidenceOfInterruption(
  machine: Machine,
  node: KubeNode | undefined,
  fleet: Fleet,
): string | undefined {
  const instance = machine.vm?.instance;
  if (!instance?.interruptible || machine.deletion || !liveSetOf(machine, fleet)) return undefined;
  if (holdOn(machine, fleet)) return undefined;
  if (machine.notice?.kind === NoticeKind.SPOT) return describeNotice(machine.notice);
  if (node && conditionOf(node, 'Terminating')?.status === 'True')
    return 'the Node has the condition Terminating';
  return instance.reclaimed ? `the cloud took the instance back: ${instance.stateReason}` : undefined;
}
