// How `plan` and `doctor` show a check.
import { type Check, CheckStatus } from '../../libs/gen/drover/v1/check.js';
import { hasFailed } from '../../libs/providers/aspects.js';
import { errorData, oneLine } from './explain.js';

/** Longer than the actuators may take, as when an endpoint never answers. */
export const CHECKS_MS = 300_000;

const WORDS: Partial<Record<CheckStatus, string>> = {
  [CheckStatus.OK]: 'ok',
  [CheckStatus.WARNING]: 'warning',
  [CheckStatus.FAILED]: 'failed',
};

export const statusOf = ({ status }: Check): string => WORDS[status] ?? 'not checked';

/** What was found, or why not. */
export function detailOf({ found, error, durationMs }: Check): string {
  const text = [found, error && oneLine(error)].filter(Boolean).join(': ');
  return durationMs === undefined ? text : `${text}, after ${(durationMs / 1000).toFixed(1)} s`;
}

export function checkLines(check: Check, detail = detailOf(check)): string[] {
  const line = `${hasFailed(check) ? 'FAILED' : statusOf(check)} ${check.aspect}: ${detail}`;
  return [line, ...(check.remedy ? [`  What to do: ${check.remedy}`] : [])];
}

export function checkData(check: Check) {
  const { aspect, found, error, remedy, durationMs } = check;
  return {
    aspect,
    status: statusOf(check),
    found: found || undefined,
    [hasFailed(check) ? 'error' : 'cause']: error && errorData(error),
    remedy: remedy || undefined,
    durationMs,
  };
}
