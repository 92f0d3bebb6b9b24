// Which notices are recorded on a Machine. The cloud's API and an agent on the Node may both give them.

import { Notice, NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import type { KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { noticeField } from '../../../libs/model/machine/notice.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { groupBy } from '../../../libs/util/collections.js';
import { jsonEqual } from '../../../libs/util/json.js';

/** Set by AWS's own termination handler. */
const TAINTS = new Map([
  [NoticeKind.SPOT, 'aws-node-termination-handler/spot-itn'],
  [NoticeKind.RETIREMENT, 'aws-node-termination-handler/scheduled-maintenance'],
]);

/** The kinds that each of the cloud's two reads speaks for, gravest first. */
const SPOT_KINDS = [NoticeKind.SPOT];
const SCHEDULED_KINDS = [NoticeKind.RETIREMENT, NoticeKind.MAINTENANCE];

/** Whether a read of spot interruptions, or else of scheduled events, could concern the Machine. */
export function mayGetNotice({ vm, deletion, drain, drained }: Machine, interruptions: boolean): boolean {
  // A budget can keep a deleted Machine in service for days.
  const inService = !deletion || !(drain || drained);
  return vm !== undefined && !isGone(vm) && inService && (vm.instance.interruptible || !interruptions);
}

/** A complete read of the cloud has given these for the Machine's instance. */
export function onCloudNotices(machine: Machine, interruptions: boolean, notices: Notice[]): DomainEvent[] {
  if (!mayGetNotice(machine, interruptions)) return [];
  return follow(machine, interruptions ? SPOT_KINDS : SCHEDULED_KINDS, false, notices);
}

export function noticesOnNode(machine: Machine, { spec: { taints = [] } }: KubeNode): DomainEvent[] {
  // The handler sets one taint for every scheduled event, so the cloud's word that it is a reboot counts.
  const applies = (kind: NoticeKind) =>
    kind === NoticeKind.SPOT ? machine.vm?.instance.interruptible : !machine.maintenance;
  const notices = [...TAINTS]
    .filter(([kind, key]) => applies(kind) && taints.some((taint) => taint.key === key))
    .map(([kind, code]) => Notice.create({ kind, code, fromNode: true }));
  return mayGetNotice(machine, false) ? follow(machine, [...TAINTS.keys()], true, notices) : [];
}

/** A source withdraws only what it has told, and displaces no notice that outranks its own. */
function follow(machine: Machine, kinds: NoticeKind[], fromNode: boolean, notices: Notice[]): DomainEvent[] {
  return [...groupBy(kinds, noticeField)].flatMap(([field, kindsOfField]) => {
    const held = machine[field];
    const [told] = kindsOfField.flatMap((kind) => notices.filter((notice) => notice.kind === kind));
    const isOwn = held?.fromNode === fromNode && kindsOfField.includes(held.kind);
    if (!told) return isOwn ? event('noticeWithdrawn', { noticeKind: held.kind }) : [];
    const isNews =
      !held || (isOwn ? !jsonEqual({ ...told, at: held.at }, held) : rankOf(told) > rankOf(held));
    return isNews ? event('noticeReceived', { notice: told }) : [];
  });
}

/** Of two notices of one kind, only the cloud's has a date. */
function rankOf({ kind, fromNode }: Notice): number {
  return (kind === NoticeKind.SPOT ? 2 : 0) + (fromNode ? 0 : 1);
}
