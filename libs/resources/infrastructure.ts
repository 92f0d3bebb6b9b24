import { z } from 'zod';
import { fieldPerCloud } from '../providers/clouds.js';
import { labelValue, optionalText } from '../schema/fields.js';

export const infrastructureStatusSchema = z.object({
  /** The cluster id. */
  infrastructureName: labelValue.optional(),
  /** The older spelling of `platformStatus.type`. */
  platform: optionalText,
  platformStatus: z.object({ type: optionalText, ...fieldPerCloud('platformStatus') }).optional(),
  apiServerURL: optionalText,
  apiServerInternalURI: optionalText,
  etcdDiscoveryDomain: optionalText,
  controlPlaneTopology: optionalText,
  infrastructureTopology: optionalText,
  cpuPartitioning: optionalText,
});

/** Stored so that an export reads back whole. Only the status has an effect. */
export const infrastructureSpecSchema = z.object({
  cloudConfig: z.object({ name: optionalText, key: optionalText }).optional(),
  controlPlaneTopology: optionalText,
  platformSpec: z.object({ type: optionalText, ...fieldPerCloud('platformSpec') }).optional(),
});

export type InfrastructureStatus = z.infer<typeof infrastructureStatusSchema>;
