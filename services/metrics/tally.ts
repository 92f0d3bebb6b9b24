// The counters: a fold over call events and commits, in a shape that JSON keeps.

import { isWithheldRight } from '../../libs/cloud-call/optional-reads.js';
import type { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { type ObjectRef, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import type { Commit } from '../../libs/gen/drover/v1/log.js';
import type { RemovalReason } from '../../libs/gen/drover/v1/removal_log.js';
import { type Change, type Fleet, machineOf } from '../../libs/model/fleet/fleet.js';
import { accountKey, accountOf } from '../../libs/model/machine/account.js';
import { isGone, type Machine } from '../../libs/model/machine/state.js';
import { isBeingHandedBack } from '../../libs/model/queries/hand-back.js';
import { nameOfReason, type ReasonName } from '../../libs/model/removal/reasons.js';
import { lastWord } from '../../libs/util/enums.js';
import { phaseOf } from '../../libs/views/machine.js';

export const MANY_SERIES = 2000;

export const CALL_BUCKETS = [0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];
export const PHASE_BUCKETS = [5, 10, 20, 30, 60, 90, 120, 180, 240, 300, 360, 480, 600];

type Labels = Record<string, string>;
type Operation = 'create' | 'update' | 'delete';

export interface Count {
  labels: Labels;
  value: number;
}

export interface Distribution {
  labels: Labels;
  /** Cumulative, one for each bound. */
  buckets: number[];
  count: number;
  sum: number;
}

interface MachineCount extends Count {
  machine: ObjectRef;
  lastAt: number;
}

/** Series are keyed by the JSON of their labels. */
export interface Tally {
  /** The last sequence of each stream that the counts include. */
  callsSequence: number;
  logSequence: number;
  calls: Record<string, Count>;
  callDurations: Record<string, Distribution>;
  failuresByClass: Record<string, Count>;
  machineFailures: Record<Operation, Record<string, MachineCount>>;
  /** The sums of `machineFailures`, which stay when a Machine's series expires. */
  fleetFailures: Record<Operation, number>;
  phaseTransitions: Record<string, Distribution>;
  removals: Partial<Record<ReasonName, number>>;
  removalsGivenUp: Partial<Record<ReasonName, number>>;
}

const OPERATIONS: Partial<Record<Purpose, Operation>> = {
  [Purpose.CREATE]: 'create',
  [Purpose.UPDATE]: 'update',
  [Purpose.RESYNC]: 'update',
  [Purpose.DELETE]: 'delete',
};

const UNALARMING: Purpose[] = [Purpose.PLAN, Purpose.CHECK, Purpose.TRIAL, Purpose.OFFERINGS];

export function emptyTally(): Tally {
  return {
    callsSequence: 0,
    logSequence: 0,
    calls: {},
    callDurations: {},
    failuresByClass: {},
    machineFailures: { create: {}, update: {}, delete: {} },
    fleetFailures: { create: 0, update: 0, delete: 0 },
    phaseTransitions: {},
    removals: {},
    removalsGivenUp: {},
  };
}

export function countCall(tally: Tally, call: CallEvent, sequence: number, fleet: Fleet): void {
  if (sequence <= tally.callsSequence) return;
  tally.callsSequence = sequence;
  const { action, error, failureReason: reason } = call;
  const { provider = '', region = '' } = call.account ?? {};
  const outcome = error ? 'failure' : 'success';
  increment(tally.calls, { provider, region, action, outcome, code: error?.code ?? '' });
  observe(tally.callDurations, { provider, region, action }, CALL_BUCKETS, call.durationMs / 1000);
  // A check's failures are shown to whoever asked, and Machines do without prices, so neither raises an alert.
  if (!error || UNALARMING.includes(call.purpose) || isWithheldRight(call.purpose, error)) return;

  increment(tally.failuresByClass, { provider, class: lastWord(error.errorClass) });
  const operation = OPERATIONS[call.purpose];
  if (!operation) return;
  for (const machine of machinesServed(call, fleet))
    countFailure(tally, operation, machine, reason, call.startedAt);
}

function countFailure(
  tally: Tally,
  operation: keyof Tally['fleetFailures'],
  machine: ObjectRef,
  reason: string,
  lastAt: number,
): void {
  const series = tally.machineFailures[operation];
  const labels = { name: machine.name, namespace: machine.namespace, reason };
  const key = JSON.stringify(labels);
  series[key] = { labels, value: (series[key]?.value ?? 0) + 1, machine, lastAt };
  tally.fleetFailures[operation]++;
}

export function countCommit(tally: Tally, { before, after, commit, sequence }: Change): void {
  if (sequence <= tally.logSequence) return;
  tally.logSequence = sequence;
  const [from, to] = [machineOf(before), machineOf(after)];
  // No call has failed, since the cloud had accepted the creation.
  if (from?.vm && to?.discards && !to.vm) {
    const { provider } = accountOf(to);
    increment(tally.failuresByClass, { provider, class: lastWord(to.discards.error.errorClass) });
    countFailure(tally, 'create', to.ref, 'failed to create VM', commit.time);
  }
  if (from) countRemovals(tally, to ?? from, commit);
  const phase = to && phaseOf(to);
  if (!to || !phase || phase === 'Deleting' || phase === (from && phaseOf(from))) return;
  // A Node can join before the first look at its instance, which proves that it was provisioned.
  const skipped = phase === 'Running' && from && phaseOf(from) === 'Provisioning' ? ['Provisioned'] : [];
  for (const entered of [...skipped, phase]) {
    observe(tally.phaseTransitions, { phase: entered }, PHASE_BUCKETS, (commit.time - to.createdAt) / 1000);
  }
}

/** Drover 0.1.0 recorded no reason, so its deletions are not counted. Nor is a hand-back, which ends no VM. */
function countRemovals({ removals, removalsGivenUp }: Tally, machine: Machine, { events }: Commit): void {
  const count = (counts: Tally['removals'], reason: RemovalReason | undefined) => {
    if (reason) counts[nameOfReason(reason)] = (counts[nameOfReason(reason)] ?? 0) + 1;
  };
  for (const { kind } of events) {
    if (kind?.$case === 'deletionRequested' && !isBeingHandedBack(machine))
      count(removals, kind.value.reason);
    if (kind?.$case === 'removal' && kind.value.kind?.$case === 'removalAborted')
      count(removalsGivenUp, kind.value.kind.value.reason);
  }
}

/**
 * Drops the series of Machines that were gone by `time`, so that their number follows the live fleet.
 * Where very many have gone, `timeIfMany` holds instead.
 */
export function expire(tally: Tally, fleet: Fleet, time: number, timeIfMany = time): void {
  for (const series of Object.values(tally.machineFailures)) {
    const ofGone = Object.entries(series).filter(
      ([, { machine }]) => !fleet.machine(machine) && !fleet.machine({ ...machine, uid: '' }),
    );
    const until = ofGone.length > MANY_SERIES ? Math.max(time, timeIfMany) : time;
    for (const [key, { machine, lastAt }] of ofGone)
      if (lastAt <= until && (fleet.tombstone(machine.uid)?.removedAt ?? 0) <= until) delete series[key];
  }
}

/** A list serves more Machines than an event can name. */
function machinesServed({ purpose, account, objects, startedAt }: CallEvent, fleet: Fleet): ObjectRef[] {
  if (purpose !== Purpose.RESYNC || !account) return objects.filter(({ kind }) => kind === 'Machine');
  const listed = accountKey(account);
  return fleet
    .machines()
    .filter(({ vm }) => vm && !isGone(vm) && vm.acquiredAt <= startedAt)
    .filter((machine) => accountKey(accountOf(machine)) === listed)
    .map(({ ref }) => ref);
}

function increment(series: Record<string, Count>, labels: Labels): void {
  const key = JSON.stringify(labels);
  series[key] = { labels, value: (series[key]?.value ?? 0) + 1 };
}

function observe(
  series: Record<string, Distribution>,
  labels: Labels,
  bounds: number[],
  value: number,
): void {
  const key = JSON.stringify(labels);
  const { buckets = [], count = 0, sum = 0 } = series[key] ?? {};
  series[key] = {
    labels,
    buckets: bounds.map((bound, index) => (buckets[index] ?? 0) + (value <= bound ? 1 : 0)),
    count: count + 1,
    sum: sum + value,
  };
}
