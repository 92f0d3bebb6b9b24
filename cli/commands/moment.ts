import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../../libs/schema/duration.js';

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;
const DAYS = /^(\d+(?:\.\d+)?)d/;

/** Reads a time, or a duration for that long before `now`, as milliseconds since the Unix epoch. */
export function parseMoment(text: string, now = Date.now()): number {
  const day = RFC_3339.exec(text)?.[1];
  // Date.parse takes the 30th of February for a day in March.
  const isDay = day !== undefined && new Date(day).toJSON()?.startsWith(day);
  const ago = parseDuration(text.replace(DAYS, (_, days) => `${Number(days) * 24}h`)) ?? -1;
  const time = isDay ? Date.parse(text.toUpperCase().replace(' ', 'T')) : ago >= 0 ? now - ago : Number.NaN;
  if (Number.isFinite(time)) return Math.max(0, Math.round(time));
  throw new InvalidArgumentError(
    'Give a time such as 2030-01-31T09:00:00Z, or a duration such as 90m or 2d for that long ago.',
  );
}
