import type { z } from 'zod';
import type { Json } from '../util/json.js';
import { plainMessage } from './messages.js';
import type { Report } from './report.js';
import { type Leniency, prune } from './walk.js';

/** Prunes, defaults and checks a value. Gives undefined, with errors in the report, if it does not fit. */
export function read<T>(
  schema: z.ZodType<T>,
  value: Json | undefined,
  report: Report,
  leniency: Leniency = {},
): T | undefined {
  const pruned = value === undefined || value === null ? undefined : prune(value, schema, report, leniency);
  const result = schema.safeParse(pruned, { error: plainMessage });
  if (result.success) return result.data;

  // One field can break several checks. A later check is the narrower one, unless the type is wrong.
  const byField = new Map<string, z.core.$ZodIssue>();
  for (const issue of result.error.issues) {
    const field = JSON.stringify(issue.path);
    if (byField.get(field)?.code !== 'invalid_type') byField.set(field, issue);
  }
  for (const { path, message } of byField.values()) report.at(...path.map(String)).error(message);
  return undefined;
}
