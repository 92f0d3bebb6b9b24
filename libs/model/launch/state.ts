import {
  Account,
  type CloudError,
  ErrorClass,
  type Instance,
  type ObjectRef,
} from '../../gen/drover/v1/cloud.js';
import {
  type AttemptFailed,
  AttemptOutcome,
  type LaunchOutcome,
  type LaunchSealed,
} from '../../gen/drover/v1/log.js';
import type { DomainEvent, Occasion } from '../common/events.js';

export const LAUNCH = 'Launch';

/** One frozen request for a batch of Machines. Its name is the cloud's idempotency token. */
export interface Launch extends Omit<LaunchSealed, 'account' | 'like'> {
  ref: ObjectRef;
  account: Account;
  sealedAt: number;
  /** The id of the launch whose request its commit takes after. */
  requestOf?: string;
  /** In order. An attempt with no recorded failure is UNSPECIFIED. */
  attempts: AttemptOutcome[];
  /** By launch index. Slot i belongs to member i. */
  slots: Record<number, Instance>;
  next: 'attempt' | 'lookup';
  retryAt: number;
  /** `retryAt` is only the time that the last attempt has to answer, and no delay that an answer set. */
  unanswered?: true;
  /** The start of an unbroken run of complete look-ups that left slots unfilled. */
  searchingSince?: number;
  /** An attempt has said that resources exist which were made for the instance. */
  leftBehind: boolean;
  lastFailure?: { error: CloudError; at: number };
  closed?: { outcome: LaunchOutcome; at: number };
}

export function launchRef(id: string): ObjectRef {
  return { kind: LAUNCH, namespace: '', name: id, uid: id };
}

export function createLaunch({ like, ...sealed }: LaunchSealed, { object, time }: Occasion): Launch {
  const account = sealed.account ?? Account.create();
  return {
    ...sealed,
    account,
    ref: object,
    sealedAt: time,
    ...(like?.source && { requestOf: like.source.name }),
    attempts: [],
    slots: {},
    next: 'attempt',
    retryAt: 0,
    leftBehind: false,
  };
}

export function evolveLaunch(launch: Launch, event: DomainEvent, time: number): Launch {
  switch (event.$case) {
    case 'attemptStarted':
      return {
        ...launch,
        attempts: [...launch.attempts, AttemptOutcome.UNSPECIFIED],
        next: 'attempt',
        retryAt: event.value.retryAt,
        unanswered: true,
        // An attempt that was cut off is as unclear as one that says so.
        searchingSince:
          launch.attempts.at(-1) === AttemptOutcome.UNSPECIFIED ? undefined : launch.searchingSince,
      };
    case 'attemptFailed': {
      const { attempt, outcome, error, retryAt } = event.value;
      return {
        ...launch,
        attempts: withOutcome(launch, attempt, outcome),
        next: callsForLookup(event.value) ? 'lookup' : 'attempt',
        retryAt,
        unanswered: undefined,
        // An unclear attempt may have created what the look-ups so far did not find.
        searchingSince: outcome === AttemptOutcome.UNCLEAR ? undefined : launch.searchingSince,
        lastFailure: error && { error, at: time },
        leftBehind: launch.leftBehind || event.value.leftBehind,
      };
    }
    case 'attemptPaused':
      return {
        ...launch,
        attempts: withOutcome(launch, event.value.attempt, AttemptOutcome.REFUSED),
        retryAt: event.value.retryAt,
        unanswered: undefined,
        lastFailure: undefined,
        leftBehind: true,
      };
    case 'lookupFinished': {
      const { error, retryAt } = event.value;
      return {
        ...launch,
        next: 'attempt',
        retryAt,
        unanswered: undefined,
        searchingSince: error ? undefined : (launch.searchingSince ?? time),
        lastFailure: error ? { error, at: time } : launch.lastFailure,
      };
    }
    case 'slotsFilled': {
      const filled = event.value.instances.map((instance) => [instance.launchIndex, instance] as const);
      return { ...launch, slots: { ...Object.fromEntries(filled), ...launch.slots } };
    }
    case 'launchClosed':
      return { ...launch, unanswered: undefined, closed: { outcome: event.value.outcome, at: time } };
    default:
      return launch;
  }
}

/**
 * Whether sending the request again is unlikely to bring its instances. Throttling and auth errors
 * say nothing about the request, and an unclear attempt is best settled by a replay.
 */
export function callsForLookup({ outcome, error }: Pick<AttemptFailed, 'outcome' | 'error'>): boolean {
  if (outcome !== AttemptOutcome.REFUSED) return outcome === AttemptOutcome.TOKEN_SPENT;
  return error?.errorClass !== ErrorClass.THROTTLED && error?.errorClass !== ErrorClass.AUTH;
}

/** True when the record proves that the launch has created no instance. */
export function everyAttemptRefused(attempts: AttemptOutcome[]): boolean {
  return attempts.every((outcome) => outcome === AttemptOutcome.REFUSED);
}

/** Whether resources may exist that the launch made for its instance. */
export function mayHaveLeftParts({ footprint, leftBehind, attempts }: Launch): boolean {
  return footprint !== '' && (leftBehind || !everyAttemptRefused(attempts));
}

/** -1 if the launch was sealed without the Machine. */
export function slotOf(launch: Launch, machine: ObjectRef): number {
  return launch.members.findIndex((member) => member.uid === machine.uid);
}

/** What every call for the launch tells the actuator. */
export function frozenPartOf({ ref, requestJson, members, nameSalt }: Launch) {
  return { launchId: ref.name, requestJson, members, nameSalt };
}

/** In a damaged log an attempt's start may be missing. It then counts as one that was cut off. */
function withOutcome({ attempts }: Launch, attempt: number, outcome: AttemptOutcome): AttemptOutcome[] {
  const lost = Array<AttemptOutcome>(Math.max(0, attempt - attempts.length)).fill(AttemptOutcome.UNSPECIFIED);
  return [...attempts, ...lost].with(attempt - 1, outcome);
}
