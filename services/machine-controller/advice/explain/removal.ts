// Who deleted an object and why, from the causes that its commits name.
import type { StoredCommit } from '../../../../libs/eventlog/commits.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { by, compacted, eventIn, lastWith } from './commits.js';
import { type Explanation, explanation, tidy } from './point.js';
import { settlesReplacement, settlesRetirement, whyReplaced, whyRetired } from './set-causes.js';

/** How the cause of a health check's deletion starts, as `history` shows it and released logs hold it. */
const REMEDIATION = 'remediation: ';

/** The retained commits of one object, and those of the set that had it deleted. Oldest first. */
interface Trail {
  own: StoredCommit[];
  ofSet: StoredCommit[];
}

export interface SetBehind {
  set: ObjectRef;
  /** The deletion's sequence. */
  before: number;
  /** Whether the set's last commits before the deletion tell all that the earlier ones would. */
  suffice(ofSet: StoredCommit[]): boolean;
}

/** The set whose commits the trail needs. */
export function setBehind(own: StoredCommit[]): SetBehind | undefined {
  const deletion = lastWith(own, 'deletionRequested');
  const { cause, object } = deletion?.commit ?? {};
  if (!deletion || cause?.object?.kind !== 'MachineSet') return undefined;
  const suffice = (ofSet: StoredCommit[]) => {
    if (cause.reason === 'scale-down') return settlesRetirement(object?.uid ?? '', ofSet);
    if (cause.reason === 'rollout') return settlesReplacement(ofSet);
    return cause.reason !== 'owner-deleted' || lastWith(ofSet, 'deletionRequested') !== undefined;
  };
  return { set: cause.object, before: deletion.sequence, suffice };
}

export function explainRemoved({ kind, name }: ObjectRef, trail: Trail, fleet: Fleet): Explanation {
  const last = lastWith(trail.own, 'objectRemoved');
  const when = last ? ` at ${timestamp(last.commit.time)}` : '';
  const released = eventIn(last, 'objectRemoved')?.instanceReleased ? ', and its VM was left running' : '';
  const summary = `${kind} ${name} was removed${when}${released}.`;
  return { ...explanation(summary, [], false), removal: removalOf(trail, fleet) };
}

export function removalOf({ own, ofSet }: Trail, fleet: Fleet): string[] {
  const deletion = lastWith(own, 'deletionRequested');
  if (!deletion) return [compacted(fleet)];
  const before = ({ sequence }: StoredCommit) => sequence < deletion.sequence;
  const failure = eventIn(lastWith(own.filter(before), 'machineFailed'), 'machineFailed');
  const causes = causesOf(deletion, { own, ofSet: ofSet.filter(before) }, fleet);
  const isNews = failure && !causes.some((cause) => cause.includes(failure.message));
  return [...causes, ...(isNews ? [`Before that, the Machine had failed: ${failure.message}.`] : [])].map(
    tidy,
  );
}

function causesOf(deletion: StoredCommit, { own, ofSet }: Trail, fleet: Fleet): string[] {
  const { cause, object, time } = deletion.commit;
  const { reason = '', object: { kind = '', name = '' } = {} } = cause ?? {};
  const what = `the ${object?.kind} at ${timestamp(time)}`;

  const interruption = eventIn(deletion, 'interruptionNoticed');
  if (interruption) return [`Drover deleted ${what} for a spot interruption: ${interruption.evidence}.`];
  if (reason.startsWith(REMEDIATION))
    return [`${kind} ${name} deleted ${what}: ${reason.slice(REMEDIATION.length)}.`];
  switch (reason) {
    case 'scale-down':
      return [
        `${kind} ${name} deleted ${what}, in a scale-down.`,
        whyRetired(object?.uid ?? '', ofSet) ?? compacted(fleet),
      ];
    case 'rollout':
      return [
        `${kind} ${name} deleted ${what}, in a rollout: it differed from the template.`,
        whyReplaced(ofSet, own) ?? compacted(fleet),
      ];
    case 'owner-deleted': {
      const ofOwner = lastWith(ofSet, 'deletionRequested')?.commit;
      return [
        `Drover deleted ${what}, because its ${kind} ${name} was deleted.`,
        ofOwner ? `${by(ofOwner)} deleted the set at ${timestamp(ofOwner.time)}.` : compacted(fleet),
      ];
    }
    default:
      return [`${by(deletion.commit)} deleted ${what}${cause?.detail ? `: ${cause.detail}` : ''}.`];
  }
}
