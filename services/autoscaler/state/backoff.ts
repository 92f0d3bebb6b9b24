import type { Backoff } from '../../../libs/model/autoscaler/state.js';
import { MINUTE } from '../options.js';
import type { Member } from './members.js';

const LONGEST_MULTIPLE = 6;
const FORGOTTEN_AFTER_MS = 180 * MINUTE;

/** The back-off that the members' troubles start, if one of them is news. */
export function nextBackoff(
  members: Member[],
  last: Backoff | undefined,
  { templateKey, firstMs, now }: { templateKey: string; firstMs: number; now: number },
): Backoff | undefined {
  const sameTemplate = last?.templateKey === templateKey;
  // What went wrong during a back-off was asked for before it.
  const newsFrom = sameTemplate ? last.until : (last?.at ?? 0) + 1;
  const trouble = members.find((member) => member.trouble && member.trouble.at >= newsFrom)?.trouble;
  if (!trouble) return undefined;
  const doubles = sameTemplate && now - last.at < FORGOTTEN_AFTER_MS;
  const length = doubles ? Math.min((last.until - last.at) * 2, firstMs * LONGEST_MULTIPLE) : firstMs;
  return { code: trouble.code, message: trouble.message, at: now, until: now + length, templateKey };
}
