import { z } from 'zod';
import {
  annotations,
  freeForm,
  labels,
  labelValue,
  optionalText,
  ownerReference,
  qualifiedName,
} from '../schema/fields.js';

/** The metadata of a template or a Node. Only labels and annotations have an effect. */
export const embeddedMetadataSchema = z.object({
  labels: labels.optional(),
  annotations: annotations.optional(),
  name: optionalText,
  generateName: optionalText,
  namespace: optionalText,
  ownerReferences: z.array(ownerReference).optional(),
});

export const authoritativeApiSchema = z
  .enum(['MachineAPI', 'ClusterAPI'])
  .refine((api) => api !== 'ClusterAPI', 'Drover cannot hand an object over to Cluster API; use MachineAPI');

const taint = z.object({
  key: qualifiedName,
  value: labelValue.optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
  timeAdded: optionalText,
});

const hook = z.object({ name: qualifiedName.min(3).max(256), owner: z.string().min(3).max(512) });

export const machineSpecSchema = z.object({
  providerSpec: z.object({ value: freeForm }),
  providerID: optionalText,
  metadata: embeddedMetadataSchema.optional(),
  taints: z.array(taint).optional(),
  lifecycleHooks: z
    .object({ preDrain: z.array(hook).optional(), preTerminate: z.array(hook).optional() })
    .optional(),
  authoritativeAPI: authoritativeApiSchema.optional(),
});

export type MachineSpec = z.infer<typeof machineSpecSchema>;
export type LifecycleHook = z.infer<typeof hook>;
