import type { z } from 'zod';
import type { JsonObject } from '../util/json.js';
import { aws } from './aws/index.js';
import { azure } from './azure/index.js';
import type { Cloud } from './cloud.js';
import { byProvider, PROVIDERS, type Provider } from './provider.js';

const modules = { aws, azure } satisfies Record<Provider, Cloud>;

export const CLOUDS: Record<Provider, Cloud> = modules;

export const SPEC_KINDS = PROVIDERS.map((provider) => CLOUDS[provider].machine.specKind);

export function providerOfKind(kind: unknown): Provider | undefined {
  return PROVIDERS.find((provider) => CLOUDS[provider].machine.specKind === kind);
}

/** Takes an admitted `providerSpec.value`, which always has its kind. */
export function providerOf({ kind }: JsonObject): Provider {
  const provider = providerOfKind(kind);
  if (!provider) throw new Error(`no cloud has the providerSpec kind ${JSON.stringify(kind)}`);
  return provider;
}

export const cloudOf = (value: JsonObject): Cloud => CLOUDS[providerOf(value)];

/** For a schema that has one optional field for each cloud. */
export function fieldPerCloud<Name extends keyof Cloud['schemas']>(name: Name) {
  return byProvider((provider) => CLOUDS[provider].schemas[name].optional()) as {
    [Each in Provider]: z.ZodOptional<(typeof modules)[Each]['schemas'][Name]>;
  };
}
