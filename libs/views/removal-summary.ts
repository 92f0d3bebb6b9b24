import {
  LimitKind,
  RemediationFault,
  type RemovalEvent,
  type RemovalLimit,
  type RemovalProposal as StoredProposal,
} from '../gen/drover/v1/removal_log.js';
import type { FamilyEvent } from '../model/common/events.js';
import { nameOfReason } from '../model/removal/reasons.js';
import { timestamp } from './metadata.js';
import type { Summaries } from './summaries.js';

const told = (proposal: StoredProposal | undefined) =>
  `${proposal?.machine?.name} (${[nameOfReason(proposal?.reason), proposal?.detail].filter(Boolean).join(': ')})`;

export const REMOVAL_SUMMARIES: Summaries<FamilyEvent<RemovalEvent>> = {
  removalHeld: ({ proposal, limit }) => `${told(proposal)} waits: ${limit && describeLimit(limit)}`,
  removalWithdrawn: ({ machine }) => `${machine?.name} is no longer to be removed`,
  removalGranted: ({ proposal, successor }) =>
    `${told(proposal)} may go${successor ? ` once ${successor.name} is ready` : ''}`,
  removalClosed: ({ machine, outcome }) => `${machine?.name}: ${outcome}`,
  externalRemediationGranted: ({ machine, check, detail }) =>
    `MachineHealthCheck ${check?.name} may have ${machine?.name} remediated: ${detail}`,
  externalRemediationPrepared: ({ machine, request }) => `will create the ${request?.kind} ${machine?.name}`,
  externalRemediationRequested: ({ machine, request }) =>
    request
      ? `created the ${request.kind} ${machine?.name}`
      : `annotated ${machine?.name} for its remediator`,
  externalRemediationFailed: ({ machine, fault, message, retryAt }) =>
    `${machine?.name}: ${describeFault(fault)}: ${message}; next try at ${timestamp(retryAt)}`,
  externalRemediationEnded: ({ machine, outcome }) => `${machine?.name}: ${outcome}`,
  budgetAssessed: ({ selected, disrupted, allowances }) => {
    const rooms = allowances.map(({ reason, room }) => `${room} for ${nameOfReason(reason)}`);
    return `${disrupted} disrupted of ${selected} selected; ${rooms.length > 0 ? `room: ${rooms.join(', ')}` : 'no limit applies'}`;
  },
  removalAborted: ({ reason, cause, retryAt }) =>
    `the removal (${nameOfReason(reason)}) is given up: ${cause}${retryAt ? `; none is tried again before ${timestamp(retryAt)}` : ''}`,
};

export function describeFault(fault: RemediationFault): string {
  if (fault === RemediationFault.TEMPLATE) return 'the remediation template cannot be read';
  return `the remediation request cannot be ${fault === RemediationFault.DELETION ? 'deleted' : 'created'}`;
}

/** A clause that says why the limit has no room. */
export function describeLimit({ kind, object, allowed, windowEnds }: RemovalLimit): string {
  const atATime = `${allowed} at a time`;
  switch (kind) {
    case LimitKind.HEALTH_CHECK:
      return `MachineHealthCheck ${object?.name} replaces running Machines ${atATime}`;
    case LimitKind.FLEET:
      return `the fleet's Machines are renewed ${atATime}`;
    case LimitKind.UNNEEDED:
      return `unneeded Nodes go ${atATime}`;
    case LimitKind.UNNEEDED_DRAIN:
      return `unneeded Nodes that have pods go ${atATime}`;
    default:
      return `MachineDisruptionBudget ${object?.name} allows ${allowed ? atATime : 'none'}${windowEnds ? ` until ${timestamp(windowEnds)}` : ''}`;
  }
}
