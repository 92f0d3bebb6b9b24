// OpenShift gives a manifest with no credentialsSecret its usual one. So does Drover, where that exists:
// otherwise one manifest could launch in two accounts.

import { CLOUDS } from '../../providers/clouds.js';
import type { Provider } from '../../providers/provider.js';
import { type JsonObject, textAt } from '../../util/json.js';
import type { AdmissionContext } from '../manifest.js';

/** For a providerSpec or a Network's spec that is new on this cloud. */
export function withUsualSecret<Spec extends { credentialsSecret?: unknown }>(
  spec: Spec,
  provider: Provider,
  namespace: string,
  { hasSecret }: Pick<AdmissionContext, 'hasSecret'>,
): Spec {
  const name = CLOUDS[provider].usualSecret;
  const applies = name && !spec.credentialsSecret && hasSecret?.(provider, { namespace, name });
  return applies ? { ...spec, credentialsSecret: { name } } : spec;
}

/** Whether an update leaves out a secret that the stored spec may have got so. */
export function omitsUsualSecret(provider: Provider, given: JsonObject, stored: JsonObject): boolean {
  return (
    !given.credentialsSecret && textAt(stored, 'credentialsSecret', 'name') === CLOUDS[provider].usualSecret
  );
}
