import { z } from 'zod';
import { count, labelSelector } from '../schema/fields.js';
import { MAX_REPLICAS } from './limits.js';
import { authoritativeApiSchema, embeddedMetadataSchema, machineSpecSchema } from './machine.js';

export const machineSetSpecSchema = z.object({
  replicas: count.max(MAX_REPLICAS).default(1),
  selector: labelSelector,
  template: z.object({ metadata: embeddedMetadataSchema.optional(), spec: machineSpecSchema }),
  minReadySeconds: count.optional(),
  /** Unset acts as Random. */
  deletePolicy: z.enum(['Random', 'Newest', 'Oldest']).optional(),
  authoritativeAPI: authoritativeApiSchema.optional(),
});

export type MachineSetSpec = z.infer<typeof machineSetSpecSchema>;
