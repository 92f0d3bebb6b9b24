// Apart from the table of clouds, so that settings and the command line load no schema.
export const PROVIDERS = ['aws', 'azure'] as const;

export type Provider = (typeof PROVIDERS)[number];

/** A table with one entry for each cloud, by default under the cloud's name. */
export function byProvider<T, Key extends string = Provider>(
  valueFor: (provider: Provider) => T,
  keyFor: (provider: Provider) => Key = (provider) => provider as Key,
): Record<Key, T> {
  return Object.fromEntries(PROVIDERS.map((each) => [keyFor(each), valueFor(each)])) as Record<Key, T>;
}

/** The clouds that have a field of their own in the object. */
export function providersIn(object: Partial<Record<Provider, unknown>>): Provider[] {
  return PROVIDERS.filter((provider) => object[provider] !== undefined);
}
