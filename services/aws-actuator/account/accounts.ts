import { accountGuard } from '../../../libs/cloud-call/allowed-accounts.js';
import type { CallRecorder } from '../../../libs/cloud-call/call-recorder.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { OptionalReads } from '../../../libs/cloud-call/optional-reads.js';
import {
  type SecretSource,
  SecretsUnreachable,
  SecretUnavailable,
  secretName,
} from '../../../libs/cloud-call/secrets.js';
import { SuccessCache } from '../../../libs/cloud-call/success-cache.js';
import type { Capacity, LoosePart, Scope } from '../../../libs/gen/drover/v1/actuator.js';
import { type Account, ErrorClass, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import type { Logger } from '../../../libs/service/logger.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import { required } from '../../../libs/util/errors.js';
import { type AwsPlatform, platformOf } from '../inputs.js';
import { type Clients, createClients } from '../sdk/clients.js';
import { Pacer } from '../sdk/pacing.js';
import type { Transport } from '../sdk/transport.js';
import { BatchSizes } from './batch-sizes.js';
import { type CredentialPlan, readCredentialPlan } from './credential-plan.js';
import { obtainCredentials } from './credentials.js';
import { accountIdOf } from './identity.js';
import type { LookedUp, TargetGroup } from './looked-up.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** Longer than any RPC, which keeps the credentials that it began with. */
const RENEW_BEFORE_EXPIRY_MS = 6 * MINUTE_MS;

const requireAllowed = accountGuard('AWS account', 'awsAccounts');

interface AccountsOptions {
  allowedAccounts?: string[];
  secrets: SecretSource;
  clock: MonotonicClock;
  log: Logger;
  rateScale: number;
  recorder: CallRecorder;
  transport: Transport;
}

/** Where one RPC goes. */
export interface Target {
  platform: AwsPlatform;
  caches: Caches;
  secrets: SecretSource;
  /** Reads the secret, and calls STS if the credentials are new or near their end. */
  connect(): Promise<Clients>;
}

type Caches = ReturnType<typeof createCaches>;

function createCaches({ clock, log }: AccountsOptions) {
  return {
    optionalReads: new OptionalReads(clock, log),
    batchSizes: new BatchSizes(clock),
    /** A volume can look unused for a moment as its instance ends, so only finding none is trusted for long. */
    looseVolumes: new SuccessCache<LoosePart[]>(clock, (found) => (found.length > 0 ? 0 : 10 * MINUTE_MS)),
    lookUps: new SuccessCache<LookedUp>(clock, 3 * MINUTE_MS),
    targetGroups: new SuccessCache<TargetGroup[]>(clock, 3 * MINUTE_MS),
    taggedHosts: new SuccessCache<unknown>(clock, HOUR_MS),
    vpcDomains: new SuccessCache<string[]>(clock, HOUR_MS),
    capacities: new SuccessCache<Capacity>(clock, 24 * HOUR_MS),
  };
}

/** Holds what outlives an RPC: each account's clients, caches and rate limiters. */
export class Accounts {
  readonly #options: AccountsOptions;
  readonly #accounts = new Map<string, AwsAccount>();

  constructor(options: AccountsOptions) {
    this.#options = options;
  }

  target(scope: Scope): Target {
    const name = required(scope.account, 'scope.account');
    const key = JSON.stringify([name.region, name.credentials?.namespace, name.credentials?.name]);
    const known = this.#accounts.get(key) ?? new AwsAccount(name, this.#options);
    this.#accounts.set(key, known);
    const account = scope.purpose === Purpose.PLAN ? known.afresh() : known;
    const platform = platformOf(scope.infrastructureJson);
    const { secrets } = this.#options;
    return { platform, secrets, caches: account.caches, connect: () => account.connect(platform) };
  }
}

class AwsAccount {
  readonly caches: Caches;
  readonly #name: Account;
  readonly #options: AccountsOptions;
  readonly #pacer: Pacer;
  readonly #sessions: SuccessCache<{ clients: Clients; lifetimeMs: number }>;
  #identity = '';

  constructor(name: Account, options: AccountsOptions, pacer = new Pacer(options.rateScale, options.clock)) {
    this.#name = name;
    this.#options = options;
    this.caches = createCaches(options);
    this.#pacer = pacer;
    this.#sessions = new SuccessCache(options.clock, ({ lifetimeMs }) => lifetimeMs);
  }

  /** Shares only the rate limits, so that a plan trusts no earlier success and disturbs no live session. */
  afresh(): AwsAccount {
    return new AwsAccount(this.#name, this.#options, this.#pacer);
  }

  async connect({ serviceEndpoints }: AwsPlatform): Promise<Clients> {
    const secret = this.#name.credentials;
    try {
      const plan = secret ? await readCredentialPlan(this.#options.secrets, secret) : undefined;
      return await this.#clientsFor(plan ?? { kind: 'defaultChain' }, serviceEndpoints);
    } catch (thrown) {
      if (!(thrown instanceof SecretUnavailable) || !secret) throw thrown;
      const message = `cannot use the credentials secret ${secretName(secret)}: ${thrown.message}`;
      const errorClass = thrown instanceof SecretsUnreachable ? ErrorClass.TRANSIENT : ErrorClass.AUTH;
      throw fault(errorClass, 'CredentialsUnavailable', message);
    }
  }

  async #clientsFor(plan: CredentialPlan, endpoints: AwsPlatform['serviceEndpoints']): Promise<Clients> {
    const identity = JSON.stringify([plan, endpoints]);
    if (identity !== this.#identity) {
      // The same names may now mean other things.
      const { lookUps, targetGroups, looseVolumes, optionalReads } = this.caches;
      for (const cache of [this.#sessions, lookUps, targetGroups, looseVolumes, optionalReads]) cache.clear();
      this.#identity = identity;
    }
    const { allowedAccounts } = this.#options;
    const { clients } = await this.#sessions.get(identity, async () => {
      const { recorder, transport } = this.#options;
      const onAuthFailure = () => this.#sessions.forget(identity);
      const options = {
        region: this.#name.region,
        endpoints,
        recorder,
        transport,
        pacer: this.#pacer,
        onAuthFailure,
      };
      const credentials = await obtainCredentials(plan, options);
      const fresh = createClients(options, credentials);
      // Here, so that callers who come together share the one call.
      if (allowedAccounts?.length) await accountIdOf(fresh);
      return { clients: fresh, lifetimeMs: lifetimeOf(credentials.expiration) };
    });
    if (allowedAccounts?.length) requireAllowed(allowedAccounts, await accountIdOf(clients));
    return clients;
  }
}

function lifetimeOf(expiration: Date | undefined): number {
  // The default chain's files may change too.
  if (!expiration) return 15 * MINUTE_MS;
  const remainingMs = expiration.getTime() - Date.now();
  return Math.max(remainingMs - RENEW_BEFORE_EXPIRY_MS, remainingMs / 2);
}
