import { z } from 'zod';
import type { JsonObject } from '../util/json.js';
import { parseDuration } from './duration.js';
import { DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME, type Syntax } from './names.js';

export const textIn = ({ pattern, expected }: Syntax) => z.string().regex(pattern, `must be ${expected}`);

export const optionalText = z.string().optional();
export const requiredText = z.string().min(1);
export const count = z.int32().min(0);
export const enabledOrDisabled = z.enum(['Enabled', 'Disabled']);

export const objectName = textIn(DNS_SUBDOMAIN);
export const namespaceName = textIn(DNS_LABEL);
export const qualifiedName = textIn(QUALIFIED_NAME);
export const labelValue = textIn(LABEL_VALUE);
export const labels = z.record(qualifiedName, labelValue);

/** Kubernetes lets the prefix of an annotation's key have capitals. */
export const annotations = z.record(
  z
    .string()
    .refine((key) => QUALIFIED_NAME.pattern.test(key.toLowerCase()), `must be ${QUALIFIED_NAME.expected}`),
  z.string(),
);

export const duration = z
  .string()
  .refine(
    (text) => (parseDuration(text) ?? -1) >= 0,
    'must be a duration of 0 or more, such as 300s or 1h30m',
  );

/** A map whose keys this schema does not judge. */
export const freeForm = z.looseObject({}) as z.ZodType<JsonObject>;

export const ownerReference = z.object({
  apiVersion: requiredText,
  kind: requiredText,
  name: requiredText,
  uid: requiredText,
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});

export const labelSelector = z.object({
  matchLabels: labels.optional(),
  matchExpressions: z
    .array(
      z
        .object({
          key: qualifiedName,
          operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
          values: z.array(labelValue).optional(),
        })
        .refine(({ operator, values = [] }) => operator.endsWith('In') === values.length > 0, {
          path: ['values'],
          error: 'must have a value with In and NotIn, and none with Exists and DoesNotExist',
        }),
    )
    .optional(),
});
