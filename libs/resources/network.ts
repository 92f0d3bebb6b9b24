import { z } from 'zod';
import { azureLocation, objectName, regionName } from './schema/fields.js';

export const NETWORK_FINALIZER = 'drover.dev/network';

export const NetworkAnnotation = {
  /** Each new value tries again what has failed. */
  retry: 'drover.dev/retry',
  /** With "true", a deletion leaves the cloud's resources as they are. */
  abandon: 'drover.dev/abandon',
} as const;

/** The range is cut into sixteenths, and a zone takes two. */
export const MAX_ZONES = 7;

const zoneName = z
  .string()
  .regex(
    /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/,
    'must be a zone name of lower-case letters, digits and "-", such as us-east-2a',
  );

const aws = z.object({
  region: regionName,
  zones: z
    .array(zoneName)
    .min(1)
    .refine((zones) => zones.length <= MAX_ZONES, `must name at most ${MAX_ZONES} zones`)
    .refine((zones) => new Set(zones).size === zones.length, 'must not name a zone twice'),
  privateDomain: objectName.optional(),
});

const resourceGroup = z
  .string()
  .regex(
    /^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$/u,
    'must be at most 90 letters, digits, "-", "_", ".", "(" or ")", and not end in "."',
  );

const azure = z.object({ location: azureLocation, resourceGroup: resourceGroup.optional() });

export const networkSpecSchema = z
  .object({
    cidr: z.string().regex(z.regexes.cidrv4, 'must be an IPv4 range such as 10.0.0.0/16'),
    credentialsSecret: z.object({ name: objectName }).optional(),
    aws: aws.optional(),
    azure: azure.optional(),
  })
  .refine((spec) => (spec.aws === undefined) !== (spec.azure === undefined), 'must have either aws or azure');

export type NetworkSpec = z.infer<typeof networkSpecSchema>;

/** What admission needs of a Network's state. */
export interface NetworkFacts {
  /** The zones of a spec that the cloud would not plan. Nothing exists in them. */
  rejectedZones?: string[];
}
