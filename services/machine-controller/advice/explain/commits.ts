import type { StoredCommit } from '../../../../libs/eventlog/commits.js';
import type { Commit } from '../../../../libs/gen/drover/v1/log.js';
import { AUTOSCALER } from '../../../../libs/model/autoscaler/state.js';
import type { EventBody, EventType } from '../../../../libs/model/common/events.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { CONTROLLER } from '../../shell/store.js';

export function eventIn<Type extends EventType>(stored: StoredCommit | undefined, type: Type) {
  const found = stored?.commit.events.find(({ kind }) => kind?.$case === type);
  return found?.kind?.value as EventBody<Type> | undefined;
}

export function lastWith(commits: StoredCommit[], type: EventType): StoredCommit | undefined {
  return commits.findLast((stored) => eventIn(stored, type));
}

/** Who decided, as the subject of a sentence. */
export function by({ actor, cause }: Commit): string {
  if (cause?.object?.kind === AUTOSCALER) return 'The autoscaler';
  return actor === CONTROLLER ? 'Drover' : `User ${actor}`;
}

export function compacted({ horizon }: Fleet): string {
  return horizon.sequence > 0
    ? `The cause lies in the history before ${timestamp(horizon.time)}, which has been compacted.`
    : 'The log has no earlier cause.';
}
