import { z } from 'zod';
import { labelSelector } from '../schema/fields.js';
import { read } from '../schema/read.js';
import type { Report } from '../schema/report.js';
import { requireWholeSchedule, scheduleFields } from '../schema/schedule.js';
import type { Json } from '../util/json.js';

const NOT_AN_AMOUNT = 'must be a whole number of 0 or more, or a whole percentage from 0% to 100%';

/** A limit holds these only if it names them. */
const HELD_IF_NAMED = ['Deletion', 'ScaleDown', 'Interruption'] as const;
const HELD_BY_DEFAULT = ['Unhealthy', 'Rollout', 'Unneeded', 'Drift', 'Expiry', 'Consolidation'] as const;

const limit = z
  .object({
    maxDisrupted: z.union(
      [
        z.int32(NOT_AN_AMOUNT).min(0, NOT_AN_AMOUNT),
        z.string().regex(/^(?:\d{1,9}|(?:100|\d{1,2})%)$/, NOT_AN_AMOUNT),
      ],
      NOT_AN_AMOUNT,
    ),
    reasons: z
      .array(z.enum([...HELD_IF_NAMED, ...HELD_BY_DEFAULT]))
      .min(1, 'must name a reason, or be left out')
      .optional(),
    ...scheduleFields,
  })
  .superRefine(requireWholeSchedule);

export const budgetSpecSchema = z.object({
  selector: labelSelector.default({}),
  limits: z.array(limit).min(1).max(50),
});

export type BudgetSpec = z.infer<typeof budgetSpecSchema>;
export type BudgetLimit = z.infer<typeof limit>;

export function admitBudgetSpec(given: Json | undefined, report: Report): BudgetSpec | undefined {
  const spec = read(budgetSpecSchema, given, report);
  spec?.limits.forEach(({ reasons = [] }, index) => {
    if (!reasons.includes('Interruption')) return;
    report
      .at('limits', index, 'reasons', reasons.indexOf('Interruption'))
      .warn(
        'an Interruption never waits, since the cloud takes the VM anyway; it takes a place in every limit',
      );
  });
  return spec;
}

/** The reasons for which a removal needs room in the limit. */
export function reasonsHeldBy({ reasons }: BudgetLimit) {
  return (reasons ?? [...HELD_BY_DEFAULT]).filter((reason) => reason !== 'Interruption');
}

/** A percentage rounds up. */
export function amountOf({ maxDisrupted }: BudgetLimit, base: number): number {
  const amount = Number.parseInt(String(maxDisrupted), 10);
  return String(maxDisrupted).endsWith('%') ? Math.ceil((base * amount) / 100) : amount;
}
