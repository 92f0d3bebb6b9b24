import { z } from 'zod';
import { duration, labelSelector, objectName, optionalText, requiredText } from '../schema/fields.js';
import { read } from '../schema/read.js';
import type { Report } from '../schema/report.js';
import { Annotation } from '../schema/well-known.js';
import type { Json } from '../util/json.js';

const NOT_A_BUDGET = 'must be a whole number, or a whole percentage from 0% to 100%';

export const API_VERSION = /^(?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?\/)?[a-z][-a-z0-9]*$/;
export const ANNOTATING_STRATEGY = 'external-baremetal';

const remediationTemplate = z.object({
  apiVersion: z.string().regex(API_VERSION, 'must be GROUP/VERSION, such as example.com/v1'),
  kind: z.string().regex(/^[A-Za-z][A-Za-z0-9]*$/, 'must be a kind, such as RebootTemplate'),
  name: objectName,
  // The rest of an ObjectReference, which selects nothing.
  namespace: optionalText,
  uid: optionalText,
  resourceVersion: optionalText,
  fieldPath: optionalText,
});

export type RemediationTemplate = z.infer<typeof remediationTemplate>;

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
  remediationTemplate: remediationTemplate.optional(),
});

export type MachineHealthCheckSpec = z.infer<typeof machineHealthCheckSpecSchema>;

export function admitHealthCheckSpec(
  given: Json | undefined,
  { namespace, annotations }: { namespace?: string; annotations: Record<string, string> },
  report: Report,
) {
  const spec = read(machineHealthCheckSpecSchema, given, report);
  const template = spec?.remediationTemplate;
  if (template?.namespace && template.namespace !== namespace)
    report
      .at('remediationTemplate', 'namespace')
      .warn(`has no effect: the template is read from the Machines' namespace, ${namespace}`);
  const strategy = annotations[Annotation.remediationStrategy];
  if (spec && !template && strategy !== undefined && strategy !== ANNOTATING_STRATEGY)
    report.warn(
      `unhealthy Machines are deleted, since the annotation ${Annotation.remediationStrategy} is not ${ANNOTATING_STRATEGY}`,
    );
  return spec;
}
