import { CLOUDS } from './clouds.js';
import { PROVIDERS, type Provider } from './provider.js';

interface ProviderId {
  provider: Provider;
  instanceId: string;
  /** Empty if the id names none. */
  zone: string;
}

export function parseProviderId(text: string): ProviderId | undefined {
  for (const provider of PROVIDERS) {
    const id = CLOUDS[provider].ids.parse(text);
    if (id) return { provider, ...id };
  }
  return undefined;
}

/** Two ids name the same VM exactly when their canonical forms are equal. Compare ids in no other way. */
export function canonicalProviderId(text: string): string {
  const id = parseProviderId(text);
  return id ? CLOUDS[id.provider].ids.canonical(id.instanceId) : text;
}
