import { z } from 'zod';
import { labels, labelValue, qualifiedName } from '../schema/fields.js';
import { requireWholeSchedule, scheduleFields } from '../schema/schedule.js';
import { parseQuantity } from './quantity.js';

const MOST_PODS = 10_000;
const NOT_A_QUANTITY = 'must be a quantity of 0 or more, such as 2, 500m or 4Gi';

const amountOf = (given: string | number) => parseQuantity(String(given)) ?? -1;

/** As for a container: a name without a domain is one of Kubernetes' own. */
const resourceName = qualifiedName.regex(
  /^(?:cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/,
  'must be cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain, such as nvidia.com/gpu',
);

const quantity = z
  .union([z.number(), z.string()], NOT_A_QUANTITY)
  .refine((given) => amountOf(given) >= 0, NOT_A_QUANTITY);

const toleration = z
  .object({
    key: z.union([z.literal(''), qualifiedName]).optional(),
    operator: z.enum(['Equal', 'Exists']).optional(),
    value: labelValue.optional(),
    effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', '']).optional(),
    /** Has no effect. It is here so that a pod's tolerations can be copied. */
    tolerationSeconds: z.int().optional(),
  })
  .refine(({ key, operator }) => key || operator === 'Exists', {
    path: ['operator'],
    error: 'must be Exists where there is no key',
  })
  .refine(({ value, operator }) => !value || operator !== 'Exists', {
    path: ['value'],
    error: 'must be left out with the operator Exists',
  });

export const headroomSpecSchema = z
  .object({
    pods: z.int32().min(0).max(MOST_PODS),
    requests: z
      .record(resourceName, quantity)
      .refine(
        (requests) => Object.values(requests).some((given) => amountOf(given) !== 0),
        'must ask for more than 0 of some resource, such as cpu: "1"',
      ),
    nodeSelector: labels.optional(),
    tolerations: z.array(toleration).max(100).optional(),
    ...scheduleFields,
  })
  .superRefine(requireWholeSchedule);

export type HeadroomSpec = z.infer<typeof headroomSpecSchema>;
