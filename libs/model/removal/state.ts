// The one record of the Machines that are about to leave service.

import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type {
  RemovalEvent,
  RemovalGranted,
  RemovalLimit,
  RemovalProposal as StoredProposal,
} from '../../gen/drover/v1/removal_log.js';
import { required } from '../../util/errors.js';
import { type DomainEvent, event, type FamilyEvent } from '../common/events.js';
import { foldRemediation, type Remediation } from './remediation.js';

/** Every grant is a commit on this subject, so that a limit holds across replicas and reasons. */
export const REMOVALS: ObjectRef = { kind: 'Removals', namespace: '', name: 'removals', uid: 'removals' };

type Happening = FamilyEvent<RemovalEvent>;

export type RemovalProposal = Omit<StoredProposal, 'machine'> & { machine: ObjectRef };

export interface HeldRemoval extends RemovalProposal {
  limit: RemovalLimit;
  /** When it was first held. */
  proposedAt: number;
  changedAt: number;
}

export interface Grant extends RemovalProposal, Omit<RemovalGranted, 'proposal'> {
  grantedAt: number;
}

/** The maps are by the Machine's uid. */
export interface Removals {
  ref: ObjectRef;
  held: Record<string, HeldRemoval>;
  grants: Record<string, Grant>;
  remediations: Record<string, Remediation>;
}

export const NO_REMOVALS: Removals = { ref: REMOVALS, held: {}, grants: {}, remediations: {} };

export function removalEvent<Type extends Happening['$case']>(
  type: Type,
  value: Extract<Happening, { $case: Type }>['value'],
): DomainEvent {
  return event('removal', { kind: { $case: type, value } as Happening });
}

/** Takes a commit's events together, since one commit can name hundreds among thousands. */
export function evolveRemovals(before: Removals, events: DomainEvent[], time: number): Removals {
  const [held, grants, remediations] = [{ ...before.held }, { ...before.grants }, { ...before.remediations }];
  for (const each of events) {
    const happened = each.$case === 'removal' ? each.value.kind : undefined;
    if (happened?.$case === 'removalHeld') {
      const proposal = proposalIn(happened.value);
      const proposedAt = held[proposal.machine.uid]?.proposedAt ?? time;
      held[proposal.machine.uid] = {
        ...proposal,
        limit: required(happened.value.limit, 'limit'),
        proposedAt,
        changedAt: time,
      };
    } else if (happened?.$case === 'removalGranted') {
      const { proposal: _, ...terms } = happened.value;
      const proposal = proposalIn(happened.value);
      grants[proposal.machine.uid] = { ...proposal, ...terms, grantedAt: time };
      delete held[proposal.machine.uid];
    } else if (happened?.$case === 'removalWithdrawn') delete held[happened.value.machine?.uid ?? ''];
    else if (happened?.$case === 'removalClosed') delete grants[happened.value.machine?.uid ?? ''];
    else if (happened?.$case === 'externalRemediationGranted') delete held[happened.value.machine?.uid ?? ''];
    foldRemediation(remediations, { kind: happened }, time);
  }
  return { ...before, held, grants, remediations };
}

function proposalIn({ proposal }: { proposal?: StoredProposal }): RemovalProposal {
  const stored = required(proposal, 'proposal');
  return { ...stored, machine: required(stored.machine, 'machine') };
}
