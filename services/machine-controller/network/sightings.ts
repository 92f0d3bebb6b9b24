// What a read commits. Absence proves nothing until it has lasted (P6).
import { CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import {
  type ReadResourceResponse,
  type ResourceSighting,
  ResourceState,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import {
  type Copy,
  chosenOf,
  isInPlace,
  isMissing,
  isReady,
  isSuccessor,
  type Part,
  type Run,
} from '../../../libs/model/network/part.js';
import { type Network, networkEvent } from '../../../libs/model/network/state.js';
import { stepsOf } from '../../../libs/model/queries/network-steps.js';
import { cloudPartOf } from '../../../libs/resources/network.js';
import { backoff, goneAt, type World } from '../shell/decision.js';

export const MAX_REPLACEMENTS = 3;
/** So that an outage between two reads does not pass for a run of them. */
const LEAST_READS = 3;

const { PENDING, READY, FAILED, DELETING, GONE } = ResourceState;

export type ReadResult = NonNullable<ReadResourceResponse['result']>;

/** When a read was sent, and how many creates had been by then. */
interface ReadStart {
  at: number;
  attempts: number;
}

type Verdict = Pick<ResourceSighting, 'id' | 'failure' | 'replaceable' | 'borrowed'>;

export function onRead(
  network: Network,
  part: Part,
  result: ReadResult,
  start: ReadStart,
  world: World,
): DomainEvent[] {
  const { key } = part.plan;
  const { policy, now } = world;
  if (result.$case === 'error') {
    const retryAt = now + backoff(part.lookFailure?.count ?? 0, result.value, policy);
    return [networkEvent('resourceReadFailed', { key, error: result.value, retryAt })];
  }
  if (start.attempts !== part.attempts) return [];

  const { sightings } = result.value;
  const newcomers = sightings.filter((sighting) => isNew(part, sighting));
  // With another of the part's tokens, it is a stale read of a predecessor that had the same name.
  const seenOf = ({ id, token }: Copy) =>
    sightings
      .filter((each) => each.id === id && !newcomers.includes(each))
      .find((each) => each.token === token || !part.tokens.includes(each.token));
  const hasLasted = (run: Run | undefined) =>
    run !== undefined && run.reads + 1 >= LEAST_READS && start.at >= goneAt(run.since, world);

  if (isMissing(part) && !network.tearingDown) {
    const missed = !isStanding(part, sightings);
    const isLost = missed && (hasLasted(part.missing) || hasNewerDependency(network, part));
    // Whatever else shows may be what someone has put in its place, and must not be removed as a duplicate.
    return [
      networkEvent('resourceRead', { key, missed: missed && !isLost, lookAt: now + policy.pendingRequeue }),
      ...(isLost ? lose(network, part, newcomers, world) : []),
    ];
  }

  const awaited = network.tearingDown || isReady(part) || part.failure?.final ? undefined : chosenOf(part);
  const seen = awaited && seenOf(awaited);
  const missed = awaited !== undefined && !seen;
  const verdict = awaited && (seen ? verdictOn(seen) : hasLasted(part.missing) && vanished(awaited));
  // Others are built on one that is ready, so no read takes that back.
  const watched = part.copies.filter(
    (copy) => network.tearingDown || copy === awaited || copy.id !== part.chosenId,
  );
  return [
    networkEvent('resourceRead', { key, missed, lookAt: now + policy.pendingRequeue }),
    ...watched.flatMap((copy) => follow(key, copy, seenOf(copy))),
    ...newcomers.map((sighting) => networkEvent('resourceObserved', { key, sighting })),
    ...(verdict ? failOver(part, verdict, newcomers, world) : choose(network, part, newcomers, world)),
    ...(!part.unanswered && hasLasted(part.search) ? [networkEvent('resourceSearchEnded', { key })] : []),
  ];
}

/** Whether the resync reads this resource. One that is new may not show yet, and one with a step has its own reads. */
export function isCheckDue(network: Network, part: Part, { now, policy }: World): boolean {
  const isOld = now - (chosenOf(part)?.since ?? now) >= policy.missingTimeout;
  const isIdle = stepsOf(network, part).length === 0 && part.lookAt <= now;
  return !network.deletion && network.ready !== undefined && isInPlace(part) && isOld && isIdle;
}

/** The resync's read. It commits only a miss or a duplicate, which the resource's own steps then follow up. */
export function onCheck(network: Network, part: Part, result: ReadResult, world: World): DomainEvent[] {
  if (result.$case === 'error' || !isCheckDue(network, part, world)) return [];
  const { key } = part.plan;
  const { sightings } = result.value;
  const lookAt = world.now + world.policy.pendingRequeue;
  if (!isStanding(part, sightings)) return [networkEvent('resourceRead', { key, missed: true, lookAt })];
  // A create can reach the cloud after the search for it has ended.
  return sightings
    .filter((sighting) => part.tokens.includes(sighting.token) && isNew(part, sighting))
    .map((sighting) => networkEvent('resourceObserved', { key, sighting }));
}

/** One that is being changed, or whose change has failed, is still there. */
function isStanding({ chosenId }: Part, sightings: ResourceSighting[]): boolean {
  return sightings.some(({ id, state }) => id === chosenId && state !== DELETING && state !== GONE);
}

/** What it stood on has been made again, which explains its absence. */
function hasNewerDependency({ parts }: Network, part: Part): boolean {
  const since = chosenOf(part)?.since ?? 0;
  return parts.some(
    (other) => part.plan.dependsOn.includes(other.plan.key) && (chosenOf(other)?.since ?? 0) > since,
  );
}

function objectionToRemaking(network: Network, part: Part): string | undefined {
  const { kind, dependsOn } = part.plan;
  const { remadeKinds, openingKinds } = cloudPartOf(network.spec).rules;
  if (!remadeKinds.includes(kind)) return 'a new one would not take its place unaided';
  const wentWithParent =
    hasNewerDependency(network, part) ||
    network.parts.some((other) => dependsOn.includes(other.plan.key) && !isInPlace(other));
  return openingKinds?.includes(kind) && !wentWithParent
    ? 'a new one would let in traffic that may have been shut out on purpose'
    : undefined;
}

/** It counts as gone with no delete sent, so that wrong reads destroy nothing (P6). */
function lose(network: Network, part: Part, newcomers: ResourceSighting[], world: World): DomainEvent[] {
  const { key } = part.plan;
  const lost = chosenOf(part);
  if (!lost) return [];
  const objection = objectionToRemaking(network, part);
  const replaceable = objection === undefined;
  const message = `something else has deleted it${replaceable ? '' : `, and ${objection}`}`;
  return [
    networkEvent('resourceGone', { key, id: lost.id }),
    ...newcomers.map((sighting) => networkEvent('resourceObserved', { key, sighting })),
    ...failOver(part, { ...ownVerdict(lost, 'ResourceDeleted', message), replaceable }, newcomers, world),
  ];
}

export function isNew(part: Part, sighting: ResourceSighting): boolean {
  const known = part.copies.find(({ id }) => id === sighting.id);
  return !known || (isSuccessor(part, known, sighting) && sighting.state !== DELETING);
}

/** The first that is on record is used. Whatever comes later is a duplicate. */
export function choose(
  network: Network,
  part: Part,
  newcomers: ResourceSighting[],
  world: World,
): DomainEvent[] {
  if (part.chosenId) return [];
  const isCurrent = ({ token }: ResourceSighting) => token === '' || token === part.tokens.at(-1);
  const best =
    newcomers.find(({ state }) => state === READY) ??
    newcomers.find(({ state }) => state === PENDING) ??
    newcomers.find((sighting) => sighting.state === FAILED && isCurrent(sighting));
  if (!best) return [];
  const chosen = networkEvent('resourceChosen', { key: part.plan.key, id: best.id });
  return best.state === FAILED && !network.tearingDown ? [chosen, ...fail(part, best, world)] : [chosen];
}

function follow(key: string, copy: Copy, sighting: ResourceSighting | undefined): DomainEvent[] {
  if (!sighting) return copy.state === DELETING ? [networkEvent('resourceGone', { key, id: copy.id })] : [];
  // A cloud goes on listing what has failed. One that works again is a stale read or a late create's.
  const stillGone = copy.state === GONE && sighting.state !== PENDING && sighting.state !== READY;
  return stillGone || sighting.state === copy.state
    ? []
    : [networkEvent('resourceObserved', { key, sighting })];
}

function verdictOn(sighting: ResourceSighting): Verdict | undefined {
  if (sighting.state === FAILED) return sighting;
  if (sighting.state !== DELETING && sighting.state !== GONE) return undefined;
  return ownVerdict(sighting, 'ResourceDeleted', 'something else deleted it before it was ready');
}

function vanished(copy: Copy): Verdict {
  return ownVerdict(copy, 'ResourceMissing', 'the cloud accepted it, but reads do not show it');
}

function ownVerdict({ id, borrowed }: ResourceSighting, code: string, message: string): Verdict {
  const failure = CloudError.create({ errorClass: ErrorClass.TRANSIENT, code, message });
  return { id, borrowed, failure, replaceable: true };
}

/** A duplicate that works takes the place of one that has failed. */
function failOver(part: Part, verdict: Verdict, newcomers: ResourceSighting[], world: World): DomainEvent[] {
  const heir = newcomers.find(({ id, state }) => id !== verdict.id && (state === READY || state === PENDING));
  const chosen = heir ? [networkEvent('resourceChosen', { key: part.plan.key, id: heir.id })] : [];
  return [...fail(part, verdict, world), ...chosen];
}

function fail(
  part: Part,
  { id, failure, replaceable, borrowed }: Verdict,
  { policy, now }: World,
): DomainEvent[] {
  const { key } = part.plan;
  const error = failure ?? CloudError.create({ code: 'Failed', message: 'the cloud gave no reason' });
  const failed = networkEvent('resourceFailed', { key, id, error });
  if (!replaceable || borrowed || part.recentReplacements >= MAX_REPLACEMENTS) return [failed];
  const retryAt = now + Math.max(policy.pendingRequeue, backoff(part.recentReplacements, error, policy));
  return [failed, networkEvent('resourceReplaced', { key, retryAt })];
}
