// How `history` and `events` show a commit.
import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import type { Cause, Commit } from '../../../libs/gen/drover/v1/log.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { LAUNCH } from '../../../libs/model/launch/state.js';
import { changesBy, isChange } from '../../../libs/views/changes.js';
import { summarize } from '../../../libs/views/summary.js';
import { CONTROLLER } from '../shell/store.js';

/** The controller does this to every Machine, and a read for each would make a large scale-down slow to list. */
const ROUTINE = ['finalizersChanged', 'ownersChanged'];

/** Whether the object's earlier state is needed to show the commit. */
export function isWorthLookingBack({ actor, events }: Commit): boolean {
  return events.some(
    ({ kind }) => kind && isChange(kind) && !(actor === CONTROLLER && ROUTINE.includes(kind.$case)),
  );
}

/** One for each event. `before` is the object as the commit found it, if that is known. */
export function entriesOf(
  { sequence, commit }: StoredCommit,
  before: Aggregate | undefined,
): HistoryResponse[] {
  const { time, actor, cause, object, events } = commit;
  const shared = { sequence, time, actor, cause: describeCause(cause), causeObject: cause?.object, object };
  const resource = resourceOf(before);
  return events.flatMap(({ kind }, index) => {
    // A set's periodic look-up for images would bury all else.
    if (!kind || (kind.$case === 'lookScheduled' && object?.kind === 'MachineSet')) return [];
    const detail = index === 0 ? (cause?.detail ?? '') : '';
    return { ...shared, detail, ...summarize(kind), changes: resource ? changesBy(kind, resource) : [] };
  });
}

export function compactionEntry({ horizon }: Fleet): HistoryResponse {
  const summary = 'earlier history has been compacted';
  return HistoryResponse.create({ ...horizon, type: 'HistoryCompacted', summary });
}

function describeCause(cause: Cause | undefined): string {
  return cause?.object && cause.object.kind !== LAUNCH
    ? `${cause.reason} (${cause.object.name})`
    : (cause?.reason ?? '');
}
