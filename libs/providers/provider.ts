// Apart from the table of clouds, so that settings and the command line load no schema.
export const PROVIDERS = ['aws', 'azure'] as const;

export type Provider = (typeof PROVIDERS)[number];

export function byProvider<T>(valueFor: (provider: Provider) => T): Record<Provider, T> {
  return Object.fromEntries(PROVIDERS.map((each) => [each, valueFor(each)])) as Record<Provider, T>;
}

/** The clouds that have a field of their own in the object. */
export function providersIn(object: Partial<Record<Provider, unknown>>): Provider[] {
  return PROVIDERS.filter((provider) => object[provider] !== undefined);
}
