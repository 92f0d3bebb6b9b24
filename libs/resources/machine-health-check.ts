import { z } from 'zod';
import { duration, freeForm, labelSelector, requiredText } from '../schema/fields.js';

const NOT_A_BUDGET = 'must be a whole number, or a whole percentage from 0% to 100%';

export const machineHealthCheckSpecSchema = z.object({
  selector: labelSelector,
  unhealthyConditions: z
    .array(
      z
        .object({ type: requiredText, status: requiredText, timeout: duration })
        .refine(
          ({ type, status }) => type !== 'Ready' || status !== 'True',
          'Ready=True is what a healthy Node has, so every Machine would be replaced without end; use "False" or "Unknown"',
        ),
    )
    .min(1),
  maxUnhealthy: z
    .union(
      [z.int32(NOT_A_BUDGET), z.string().regex(/^(?:\d{1,9}|(?:100|\d{1,2})%)$/, NOT_A_BUDGET)],
      NOT_A_BUDGET,
    )
    .default('100%'),
  /** "0" turns it off. */
  nodeStartupTimeout: duration.default('10m'),
  remediationTemplate: freeForm
    .refine(() => false, 'Drover does not support external remediation; remove this field')
    .optional(),
});

export type MachineHealthCheckSpec = z.infer<typeof machineHealthCheckSpecSchema>;
