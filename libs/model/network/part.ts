// One planned resource of a Network, and all that exists for it in the cloud.
import { CloudError, ErrorClass } from '../../gen/drover/v1/cloud.js';
import {
  type PlannedResource,
  ResourceSighting,
  ResourceState,
} from '../../gen/drover/v1/network_actuator.js';
import type { NetworkEvent } from '../../gen/drover/v1/network_log.js';
import type { FamilyEvent } from '../common/events.js';
import { type Failure, failedAgain } from '../common/failures.js';

type PartEvent = Extract<FamilyEvent<NetworkEvent>, { value: { key: string } }>;

/** One thing in the cloud. A part has several after a duplicate or a replacement. */
export interface Copy extends ResourceSighting {
  /** When the log first knew of it. */
  since: number;
  /** How many creates had been sent by then. */
  attempts: number;
  /** The cloud has shown it to be going, so a NotFound no longer means "not yet". */
  ending: boolean;
  deleteAt: number;
  deleteFailure?: Failure;
}

/** An unbroken run of complete reads. */
export interface Run {
  since: number;
  reads: number;
}

export interface Part {
  plan: PlannedResource;
  /** Oldest first. */
  tokens: string[];
  attempts: number;
  /** The last attempt has no clear answer, and no read has followed it. */
  unanswered: boolean;
  /** Set for as long as an attempt may have created something that no read has shown. */
  search?: Run;
  /** When it was last looked for because of a restore. */
  searchedAt?: number;
  copies: Copy[];
  chosenId?: string;
  /** The reads that did not show the chosen copy. */
  missing?: Run;
  createAt: number;
  createFailure?: Failure;
  lookAt: number;
  lookFailure?: Failure;
  /** Kept while a replacement is on its way. */
  failure?: { error: CloudError; at: number; final: boolean };
  /** By code. */
  failureCounts: Record<string, number>;
  replacements: number;
  /** Those since a user last asked for a retry. */
  recentReplacements: number;
}

const NO_READS: Run = { since: 0, reads: 0 };

export function createPart(plan: PlannedResource): Part {
  return {
    plan,
    tokens: [],
    attempts: 0,
    unanswered: false,
    copies: [],
    createAt: 0,
    lookAt: 0,
    failureCounts: {},
    replacements: 0,
    recentReplacements: 0,
  };
}

export const chosenOf = ({ copies, chosenId }: Part) => copies.find(({ id }) => id === chosenId);
export const isReady = (part: Part) => chosenOf(part)?.state === ResourceState.READY;
/** It was ready, and reads no longer show it. */
export const isMissing = (part: Part) => isReady(part) && part.missing !== undefined;
export const isInPlace = (part: Part) => isReady(part) && !part.missing;
export const isInDoubt = ({ unanswered, search }: Part) => unanswered || search !== undefined;

/** What this log has created, and has yet to see gone. */
export function ownCopies({ copies }: Part): Copy[] {
  return copies.filter(({ state, borrowed }) => state !== ResourceState.GONE && !borrowed);
}

export function evolvePart(part: Part, { $case, value }: PartEvent, time: number): Part {
  switch ($case) {
    case 'resourceCreateStarted':
      return {
        ...part,
        tokens: [...new Set([...part.tokens, value.token])],
        attempts: value.attempt,
        unanswered: true,
        createAt: value.retryAt,
        lookAt: Math.max(part.lookAt, value.retryAt),
      };
    case 'resourceCreateFailed':
      return {
        ...part,
        unanswered: value.unclear || stillUnanswered(part, value.attempt),
        createAt: value.retryAt,
        createFailure: failedAgain(part.createFailure, value, time),
        lookAt: value.unclear ? Math.max(value.retryAt, part.lookFailure?.retryAt ?? 0) : part.lookAt,
      };
    case 'resourceCreated':
      return {
        ...withSighting(part, value.sighting, time),
        unanswered: stillUnanswered(part, value.attempt),
        lookAt: Math.max(part.lookAt, value.lookAt),
      };
    case 'resourceRead':
      return {
        ...part,
        unanswered: false,
        search: part.unanswered ? extend(NO_READS, time) : part.search && extend(part.search, time),
        missing: value.missed ? extend(part.missing ?? NO_READS, time) : undefined,
        lookAt: value.lookAt,
        lookFailure: undefined,
      };
    case 'resourceReadFailed': {
      // Throttling says nothing against the reads around it, and can go on for ever.
      const broken = value.error?.errorClass !== ErrorClass.THROTTLED;
      return {
        ...part,
        ...(broken && { search: part.search && NO_READS, missing: undefined }),
        lookAt: value.retryAt,
        lookFailure: failedAgain(part.lookFailure, value, time),
      };
    }
    case 'resourceObserved':
      return recovered(withSighting(part, value.sighting, time));
    case 'resourceChosen': {
      const failure = part.failure && { ...part.failure, final: false };
      return recovered({ ...part, chosenId: value.id, createFailure: undefined, failure });
    }
    case 'resourceSearchStarted':
      return { ...part, unanswered: true, searchedAt: time };
    case 'resourceSearchEnded':
      return { ...part, search: undefined };
    case 'resourceFailed': {
      const { error = CloudError.create() } = value;
      const failureCounts = {
        ...part.failureCounts,
        [error.code]: (part.failureCounts[error.code] ?? 0) + 1,
      };
      return { ...part, failure: { error, at: time, final: true }, failureCounts, createFailure: undefined };
    }
    case 'resourceReplaced':
      return {
        ...part,
        copies: part.copies.filter(({ borrowed }) => !borrowed),
        chosenId: undefined,
        missing: undefined,
        createAt: value.retryAt,
        failure: part.failure && { ...part.failure, final: false },
        replacements: part.replacements + 1,
        recentReplacements: part.recentReplacements + 1,
      };
    case 'resourceDeleteStarted':
      return withCopy(part, value.id, () => ({ deleteAt: value.retryAt }));
    case 'resourceDeleteAccepted':
      return withCopy({ ...part, lookAt: Math.max(part.lookAt, value.lookAt) }, value.id, ({ memo }) => ({
        state: ResourceState.DELETING,
        ending: true,
        memo: value.memo ?? memo,
        deleteFailure: undefined,
      }));
    case 'resourceDeleteFailed':
      return withCopy(part, value.id, ({ deleteFailure }) => ({
        deleteAt: value.retryAt,
        deleteFailure: failedAgain(deleteFailure, value, time),
      }));
    case 'resourceGone':
      return withCopy(part, value.id, () => ({
        state: ResourceState.GONE,
        ending: true,
        deleteFailure: undefined,
      }));
  }
}

/** Where ids are names, a replacement has the id of what it replaces. */
export function isSuccessor(part: Part, copy: Copy, { token }: ResourceSighting): boolean {
  if (token) return token !== copy.token && token === part.tokens.at(-1);
  // With no tag to go by, it is whatever appears once the replacement has been sent.
  const replacementSent = part.tokens.length > 1 && part.attempts > copy.attempts;
  return !copy.token && copy.state === ResourceState.GONE && !part.chosenId && replacementSent;
}

/** Another replica may have started a later attempt. */
function stillUnanswered(part: Part, answered: number): boolean {
  return part.unanswered && answered !== part.attempts;
}

function extend({ since, reads }: Run, time: number): Run {
  return { since: reads === 0 ? time : since, reads: reads + 1 };
}

function recovered(part: Part): Part {
  return isReady(part) ? { ...part, failure: undefined } : part;
}

function withSighting(part: Part, sighting = ResourceSighting.create(), time: number): Part {
  const ending = sighting.state === ResourceState.DELETING || sighting.state === ResourceState.GONE;
  const known = part.copies.find(({ id }) => id === sighting.id);
  if (known && !isSuccessor(part, known, sighting)) {
    const change = {
      ...sighting,
      token: known.token,
      borrowed: known.borrowed,
      memo: sighting.memo ?? known.memo,
      ending: known.ending || ending,
    };
    return withCopy(part, known.id, () => change);
  }
  const others = part.copies.filter((copy) => copy !== known);
  return {
    ...part,
    copies: [...others, { ...sighting, since: time, attempts: part.attempts, ending, deleteAt: 0 }],
  };
}

function withCopy(part: Part, id: string, change: (copy: Copy) => Partial<Copy>): Part {
  return {
    ...part,
    copies: part.copies.map((copy) => (copy.id === id ? { ...copy, ...change(copy) } : copy)),
  };
}
