import { type Notice, NoticeKind } from '../gen/drover/v1/cloud.js';
import { isGone, type Machine } from '../model/machine/state.js';
import { type Condition, condition, timestamp } from './metadata.js';

const HEADLINES: Partial<Record<NoticeKind, string>> = {
  [NoticeKind.SPOT]: 'the cloud is taking the spot instance back',
  [NoticeKind.RETIREMENT]: 'the cloud will retire the instance',
  [NoticeKind.MAINTENANCE]: 'the cloud has scheduled maintenance of the instance',
};

const REASONS: Partial<Record<NoticeKind, string>> = {
  [NoticeKind.SPOT]: 'SpotInterruption',
  [NoticeKind.RETIREMENT]: 'RetirementScheduled',
  [NoticeKind.MAINTENANCE]: 'MaintenanceScheduled',
};

export function describeNotice({ kind, code, message, notBefore, fromNode }: Notice): string {
  const date = notBefore > 0 ? ` from ${timestamp(notBefore)}` : '';
  const source = fromNode ? `the Node has the taint ${code}` : [code, message].filter(Boolean).join(': ');
  return `${HEADLINES[kind]}${date} (${source})`;
}

/** For the gravest notice. None once the VM has gone. */
export function noticeCondition({ vm, maintenance, notice = maintenance }: Machine): Condition | undefined {
  if (!notice || !vm || isGone(vm)) return undefined;
  const reason = REASONS[notice.kind];
  return condition('InstanceUndisturbed', 'False', notice.at, { reason, message: describeNotice(notice) });
}
