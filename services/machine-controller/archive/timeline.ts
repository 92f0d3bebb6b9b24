// Cloud calls among an object's events.
import type { Bus } from '../../../libs/eventlog/bus.js';
import { readCallsFor, readFailedLists } from '../../../libs/eventlog/calls.js';
import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { CallEvent } from '../../../libs/gen/drover/v1/calls.js';
import { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { describeError } from '../../../libs/model/common/failures.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { accountKey, accountOf } from '../../../libs/model/machine/account.js';
import { groupBy } from '../../../libs/util/collections.js';
import { lastWord } from '../../../libs/util/enums.js';

/** More like calls than this, with no event between them, become one entry. */
const MOST_REPEATS = 3;
/** CALLS is searched by the server's clock, and commits have the controller's. */
const CLOCK_TOLERANCE_MS = 300_000;

/** The calls that name the object, and the failed lists of a Machine's account while it had an instance. */
export async function callsAbout(
  bus: Bus,
  name: ObjectName,
  commits: StoredCommit[],
  events: HistoryResponse[],
  fleet: Fleet,
): Promise<CallEvent[]> {
  const begins = events[0]?.time ?? 0;
  const since = Math.max(0, begins - CLOCK_TOLERANCE_MS);
  const machine = fleet.machine({ ...name, uid: '' });
  const accounts = commits
    .flatMap(({ commit }) => commit.events)
    .flatMap(({ kind }) => (kind?.$case === 'launchSealed' ? (kind.value.account ?? []) : []));
  const keys = new Set([...accounts, ...(machine ? [accountOf(machine)] : [])].map(accountKey));
  const [own, lists] = await Promise.all([
    readCallsFor(bus, name, since),
    keys.size > 0 ? readFailedLists(bus, since) : [],
  ]);

  const turns = events.filter(({ type }) =>
    /^(InstanceLaunched|InstanceTakenOver|Object(Created|Removed))$/.test(type),
  );
  const hadInstance = (time: number) =>
    turns.findLast((turn) => turn.time <= time)?.type.startsWith('Instance') ??
    (machine?.vm !== undefined && machine.vm.acquiredAt <= time);
  const served = ({ account, startedAt }: CallEvent) =>
    account !== undefined && keys.has(accountKey(account)) && hadInstance(startedAt);
  return [...own, ...lists.filter(served)].filter(({ startedAt }) => startedAt >= fleet.horizon.time);
}

/** Events keep the log's order. A call comes after the events that were decided by the time it began. */
export function interleave(events: HistoryResponse[], calls: CallEvent[]): HistoryResponse[] {
  const sorted = calls.toSorted((a, b) => a.startedAt - b.startedAt);
  let next = 0;
  const before = (time: number) => {
    const first = next;
    while ((sorted[next]?.startedAt ?? time) < time) next++;
    return condense(sorted.slice(first, next));
  };
  return [...events.flatMap((event) => [...before(event.time), event]), ...before(Number.POSITIVE_INFINITY)];
}

function condense(calls: CallEvent[]): HistoryResponse[] {
  const runs = groupBy(calls, ({ action, error }) => JSON.stringify([action, error?.code]));
  return [...runs.values()]
    .flatMap((run) =>
      run.length > MOST_REPEATS
        ? run.slice(-1).map((last) => entryOf(last, run))
        : run.map((one) => entryOf(one, [one])),
    )
    .sort((a, b) => a.time - b.time);
}

/** `call` is the last of `run`. */
export function entryOf(call: CallEvent, run: CallEvent[]): HistoryResponse {
  const { action, error, account, startedAt, durationMs, purpose, objects } = call;
  const requestId = call.requestId || error?.requestId || '';
  const outcome = error
    ? `failed: ${describeError({ ...error, action: '', requestId })}`
    : `succeeded in ${Math.round(durationMs)} ms${requestId && ` (request id ${requestId})`}`;
  const since = new Date(run[0]?.startedAt ?? startedAt).toISOString();
  return HistoryResponse.create({
    time: startedAt,
    actor: `${account?.provider}-actuator`,
    cause: lastWord(purpose),
    object: objects[0],
    type: 'CloudCall',
    summary: `${action} ${outcome}${run.length > 1 ? `; ${run.length} times since ${since}` : ''}`,
    call: { action, outcome: error ? 'failure' : 'success', code: error?.code, requestId, count: run.length },
  });
}
