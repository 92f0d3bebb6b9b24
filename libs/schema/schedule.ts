// Windows that recur: `schedule`, `duration` and `timeZone`, as every kind that has them writes them.

import { CronDate, CronExpressionParser } from 'cron-parser';
import { z } from 'zod';
import { messageOf } from '../util/errors.js';
import { parseDuration } from './duration.js';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
/** Windows that overlap are one. After this many, its end counts as unknown. */
const MOST_JOINED = 200;

export const scheduleFields = {
  schedule: z
    .string()
    .superRefine((text, context) => {
      const message = problemWithCron(text);
      if (message) context.addIssue({ code: 'custom', message });
    })
    .optional(),
  duration: z
    .string()
    .refine((text) => {
      const length = parseDuration(text) ?? 0;
      return length >= MINUTE && length <= 366 * DAY;
    }, 'must be from 1m to 8784h, in hours and minutes, such as 10h or 1h30m')
    .optional(),
  timeZone: z
    .string()
    .refine(isTimeZone, 'must be UTC or a zone of the IANA database, such as Europe/Zurich')
    .optional(),
};

export type Scheduled = z.infer<z.ZodObject<typeof scheduleFields>>;

/** For the `superRefine` of an object that has `scheduleFields`. */
export function requireWholeSchedule({ schedule, duration, timeZone }: Scheduled, context: z.RefinementCtx) {
  const lacks = (field: string, other: string) =>
    context.addIssue({ code: 'custom', path: [field], message: `is required with ${other}` });
  if (schedule !== undefined && duration === undefined) lacks('duration', 'a schedule');
  if (schedule === undefined && (duration ?? timeZone) !== undefined)
    lacks('schedule', duration === undefined ? 'a timeZone' : 'a duration');
}

function problemWithCron(text: string): string | undefined {
  if (text.trim().split(/\s+/).length !== 5)
    return 'must have five fields (minute, hour, day of month, month, day of week), such as "0 8 * * 1-5"';
  // The library would draw a value at random, and another on each replica.
  if (/(?<![a-z])H/i.test(text)) return 'must not have H in it; give the value itself';
  try {
    CronExpressionParser.parse(text, { tz: 'UTC' }).next();
    return undefined;
  } catch (error) {
    return `is not a cron schedule that ever fires: ${messageOf(error)}`;
  }
}

/** No abbreviation: Intl takes BST for Bangladesh. */
function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return /^(?:UTC|GMT)$|\//i.test(timeZone);
  } catch {
    return false;
  }
}

export interface Window {
  /** The schedule has fired within the last `duration`. With no schedule, always. */
  open: boolean;
  /** When it next opens or closes. Unset if that is never, or out of sight. */
  until?: number;
  /** When to ask again. */
  wakeAt?: number;
}

const known = new WeakMap<Scheduled, { from: number; to: number; window: Window }>();

export function windowAt(scheduled: Scheduled, now: number): Window {
  const { schedule, duration = '', timeZone = 'UTC' } = scheduled;
  if (schedule === undefined) return { open: true };
  const earlier = known.get(scheduled);
  if (earlier && earlier.from <= now && now < earlier.to) return earlier.window;

  const length = parseDuration(duration) ?? 0;
  const lastBy = (time: number) => firingBeyond(schedule, timeZone, time + 1, 'prev');
  const next = firingBeyond(schedule, timeZone, now, 'next');
  const end = lastBy(now) + length;
  const window =
    end > now ? openWindow(end, (time) => lastBy(time) + length) : { open: false, until: next, wakeAt: next };
  known.set(scheduled, { from: now, to: window.open ? Math.min(next, end) : next, window });
  return window;
}

function openWindow(firstEnd: number, endOfLastBy: (time: number) => number): Window {
  let end = firstEnd;
  for (let joined = 0; joined < MOST_JOINED; joined++) {
    const later = endOfLastBy(end);
    if (later === end) return { open: true, until: end, wakeAt: end };
    end = later;
  }
  return { open: true, wakeAt: end };
}

/**
 * Near a change of the clocks, the library's answer in a zone depends on where the search starts. So it
 * only steps through wall-clock times, which are placed in the zone here.
 */
function firingBeyond(schedule: string, zone: string, time: number, way: 'next' | 'prev'): number {
  const nearest = way === 'next' ? Math.min : Math.max;
  const isBeyond = (instant: number) => (way === 'next' ? instant > time : instant < time);
  // As in cron, a fixed time of day fires once when its hour comes twice.
  const most = /^\s*(?:\S+\s+)?\*/.test(schedule) ? 2 : 1;
  const found = offsetsAround(time, zone).map((offset) => {
    const times = CronExpressionParser.parse(schedule, { tz: 'UTC', currentDate: new Date(time + offset) });
    for (;;) {
      const instants = instantsOf(times[way]().getTime(), zone).slice(0, most).filter(isBeyond);
      if (instants.length > 0) return nearest(...instants);
    }
  });
  return nearest(...found);
}

/** The earlier first. A time that the clocks skip comes when it would have without the change. */
function instantsOf(wallClock: number, zone: string): number[] {
  const instants = offsetsAround(wallClock, zone).map((offset) => wallClock - offset);
  if (instants.length === 1) return instants;
  const real = instants.filter((instant) => instant + offsetAt(instant, zone) === wallClock);
  return real.length > 0 ? real : instants.slice(0, 1);
}

const offsetAt = (time: number, zone: string) => new CronDate(new Date(time), zone).getUTCOffset() * MINUTE;

function offsetsAround(time: number, zone: string): number[] {
  return [...new Set([offsetAt(time - DAY, zone), offsetAt(time + DAY, zone)])];
}
