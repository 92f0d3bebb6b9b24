// What Drover reads of an install-config. Every other field is listed as ignored.
import { z } from 'zod';
import { MAX_REPLICAS } from '../../libs/resources/limits.js';
import { count, objectName, requiredText, textIn } from '../../libs/schema/fields.js';
import { DNS_LABEL } from '../../libs/schema/names.js';

export const DEFAULT_POOL = { name: 'worker', replicas: 3, architecture: 'amd64' } as const;

export const label = textIn(DNS_LABEL);
export const userTags = z.record(requiredText, z.string()).default({});

const cidr = z
  .string()
  .refine(
    (text) => z.cidrv4().safeParse(text).success || z.cidrv6().safeParse(text).success,
    'must be a range such as 10.0.0.0/16',
  );

export function poolSchema<Platform extends z.ZodType>(platform: Platform) {
  return z.object({
    name: label.default(DEFAULT_POOL.name),
    replicas: count.max(MAX_REPLICAS).default(DEFAULT_POOL.replicas),
    architecture: z.enum(['amd64', 'arm64']).default(DEFAULT_POOL.architecture),
    platform: platform.optional(),
  });
}

export const commonSchema = z.object({
  apiVersion: z.literal('v1').optional(),
  metadata: z.object({ name: objectName }),
  baseDomain: z
    .string()
    .overwrite((text) => text.toLowerCase().replace(/\.$/, ''))
    .pipe(objectName),
  networking: z
    .object({
      machineNetwork: z.array(z.object({ cidr })).optional(),
      /** The older spelling. */
      machineCIDR: cidr.optional(),
    })
    .optional(),
});

export type CommonConfig = z.infer<typeof commonSchema>;
