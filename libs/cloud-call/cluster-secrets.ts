import type { SecretRef } from '../gen/drover/v1/cloud.js';
import { apiPath, type KubeApi, KubeError } from '../kube/api.js';
import type { Logger } from '../service/logger.js';
import type { MonotonicClock } from '../util/clock.js';
import { messageOf } from '../util/errors.js';
import {
  SecretAbsent,
  type SecretOrigin,
  type SecretSource,
  SecretsUnreachable,
  SecretUnavailable,
  secretName,
} from './secrets.js';

/** A rotation takes this long to be noticed. */
const CACHE_MS = 5000;
/** How long one read may hold callers back while there is an earlier value to use. */
const PATIENCE_MS = 1000;

type Values = ReadonlyMap<string, Buffer>;

/**
 * The attached cluster's Secrets, read by name. The last value outlasts an outage of the API, because
 * new Machines may be what ends it (P6). It is held in memory only.
 */
export class ClusterSecrets implements SecretSource {
  readonly #api: KubeApi;
  readonly #clock: MonotonicClock;
  readonly #log: Logger;
  readonly #known = new Map<string, { values: Values; askAgainAt: number; unconfirmed: boolean }>();
  readonly #reading = new Map<string, Promise<Values>>();

  constructor(api: KubeApi, clock: MonotonicClock, log: Logger) {
    this.#api = api;
    this.#clock = clock;
    this.#log = log;
  }

  async read(secret: SecretRef, keys: readonly string[]): Promise<Values> {
    const known = this.#known.get(secretName(secret));
    const values =
      known && this.#clock.now() < known.askAgainAt
        ? known.values
        : await (this.#reading.get(secretName(secret)) ?? this.#beginRead(secret, known?.values));
    return new Map([...values].filter(([key]) => keys.includes(key)));
  }

  async originOf(): Promise<SecretOrigin> {
    return { place: "the cluster's Secret" };
  }

  /** Callers share the read and its patience: once that is spent, they get the earlier value at once. */
  #beginRead(secret: SecretRef, earlier: Values | undefined): Promise<Values> {
    const reading = new Promise<Values>((resolve, reject) => {
      const cancel = earlier && this.#clock.after(PATIENCE_MS, () => resolve(earlier));
      this.#refresh(secret)
        .finally(() => {
          cancel?.();
          this.#reading.delete(secretName(secret));
        })
        .then(resolve, reject);
    });
    this.#reading.set(secretName(secret), reading);
    return reading;
  }

  async #refresh(secret: SecretRef): Promise<Values> {
    const name = secretName(secret);
    const remember = (values: Values, unconfirmed: boolean) => {
      this.#known.set(name, { values, unconfirmed, askAgainAt: this.#clock.now() + CACHE_MS });
      return values;
    };
    try {
      return remember(await getSecret(this.#api, secret), false);
    } catch (thrown) {
      const error = explain(thrown);
      const known = this.#known.get(name);
      if (!known || !(error instanceof SecretsUnreachable)) {
        this.#known.delete(name);
        throw error;
      }
      if (!known.unconfirmed)
        this.#log.warn({ secret: name }, `using the last known value: ${error.message}`);
      return remember(known.values, true);
    }
  }
}

async function getSecret(api: KubeApi, { namespace, name }: SecretRef): Promise<Values> {
  const path = apiPath`/api/v1/namespaces/${namespace}/secrets/${name}`;
  const { data = {} } = await api.request<{ data?: Record<string, string> }>('GET', path);
  return new Map(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64')]));
}

function explain(error: unknown): SecretUnavailable {
  const code = error instanceof KubeError ? error.code : undefined;
  if (code === 404) return new SecretAbsent('the attached cluster has no such Secret');
  if (code === 403)
    return new SecretUnavailable(`the kubeconfig's user needs permission to get it: ${messageOf(error)}`);
  // The parser's message quotes the reply, which may hold the values.
  const why = error instanceof SyntaxError ? 'its reply is not JSON' : messageOf(error);
  return new SecretsUnreachable(`the Kubernetes API cannot be read: ${why}`);
}
