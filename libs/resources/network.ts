import { z } from 'zod';
import { CLOUDS, fieldPerCloud } from '../providers/clouds.js';
import { PROVIDERS, providersIn } from '../providers/provider.js';
import { objectName } from '../schema/fields.js';
import { required } from '../util/errors.js';
import { listAt, objectAt } from '../util/json.js';

export const NETWORK_FINALIZER = 'drover.dev/network';

export const NetworkAnnotation = {
  /** Each new value tries again what has failed. */
  retry: 'drover.dev/retry',
  /** With "true", a deletion leaves the cloud's resources as they are. */
  abandon: 'drover.dev/abandon',
} as const;

export const networkSpecSchema = z
  .object({
    cidr: z.string().regex(z.regexes.cidrv4, 'must be an IPv4 range such as 10.0.0.0/16'),
    credentialsSecret: z.object({ name: objectName }).optional(),
    ...fieldPerCloud('network'),
  })
  .refine((spec) => providersIn(spec).length === 1, `must have either ${PROVIDERS.join(' or ')}`);

export type NetworkSpec = z.infer<typeof networkSpecSchema>;

/** An admitted spec's cloud, and that cloud's part of it. */
export function cloudPartOf(spec: NetworkSpec) {
  const provider = required(providersIn(spec)[0], "a Network's cloud");
  const own = objectAt(spec, provider);
  return { provider, rules: CLOUDS[provider].network, own, zones: listAt(own, 'zones').map(String) };
}

/** What admission needs of a Network's state. */
export interface NetworkFacts {
  /** The zones of a spec that the cloud would not plan. Nothing exists in them. */
  rejectedZones?: string[];
}
