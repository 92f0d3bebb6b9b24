import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import type { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { monotonicClock, systemClock } from '../../libs/util/clock.js';
import { recordCalls } from '../permissions/record.js';

/** An actuator's ports, which keep what it publishes and logs. `skip` moves its clock forward. */
export function watchedPorts() {
  const events: CallEvent[] = [];
  const logLines: string[] = [];
  let skippedMs = 0;
  return {
    events,
    logLines,
    skip(ms: number) {
      skippedMs += ms;
    },
    ports: {
      async publish(event: CallEvent) {
        events.push(event);
        recordCalls([event]);
      },
      callTimeoutMs: 30_000,
      rateScale: 1,
      clock: { ...monotonicClock, now: () => monotonicClock.now() + skippedMs },
      wallClock: systemClock,
      newId: randomUUID,
      log: pino({}, { write: (line) => logLines.push(line) }),
    },
  };
}
