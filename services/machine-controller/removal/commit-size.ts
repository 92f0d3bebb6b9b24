import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { Event } from '../../../libs/gen/drover/v1/log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';

/** Of grants, and of closures. Each pass goes over the whole fleet, so a large scale-down should take few. */
export const MOST_IN_A_PASS = 1500;

/** No more than the usual number of each could take with the longest names. */
export const BYTES_OF = { grants: 400_000, closures: 200_000 };

/** The usual number of events for a commit, and more while they fit in `bytes`. */
export function thoseThatFit(events: DomainEvent[], bytes: number): DomainEvent[] {
  if (events.length <= MAX_OBJECTS_PER_MESSAGE) return events;
  let room = bytes;
  return events.filter((kind, index) => {
    room -= Event.encode({ kind }).finish().length;
    return index < MAX_OBJECTS_PER_MESSAGE || room >= 0;
  });
}
