import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import type { AccessToken } from '@azure/identity';
import { accountGuard } from '../../../libs/cloud-call/allowed-accounts.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { parseInfrastructure } from '../../../libs/cloud-call/inputs.js';
import { type SecretSource, secretName } from '../../../libs/cloud-call/secrets.js';
import { SuccessCache } from '../../../libs/cloud-call/success-cache.js';
import type { Scope } from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { azureLocation } from '../../../libs/providers/azure/provider-spec.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import { required } from '../../../libs/util/errors.js';
import { type Clients, createClients, type Endpoints } from '../sdk/clients.js';
import { Pacer } from '../sdk/pacing.js';
import { callPolicy, type Instruments } from '../sdk/policy.js';
import { type AzurePlatform, endpointsOf, type Overrides, pricesEndpointOf } from './clouds.js';
import { type Credentials, readCredentials } from './credentials.js';
import { logIn } from './login.js';
import { createSubscription } from './subscription.js';

const MINUTE_MS = 60_000;
/** Longer than any RPC, which keeps the token that it began with. */
const RENEW_BEFORE_EXPIRY_MS = 6 * MINUTE_MS;

const requireAllowed = accountGuard('Azure subscription', 'azureSubscriptions');

export interface AccountsOptions extends Omit<Instruments, 'pacer'> {
  allowedSubscriptions?: string[];
  secrets: SecretSource;
  /** Stands in for keys that a credentials secret lacks. */
  env: NodeJS.ProcessEnv;
  overrides: Overrides;
  rateScale: number;
}

/** Where one RPC goes. */
export interface Target {
  /** The providerSpec's, else the secret's. */
  location(): Promise<string>;
  platform: AzurePlatform;
  secrets: SecretSource;
  /** Read afresh for each RPC. */
  credentials(): Promise<Credentials>;
  /** Logs in if the credentials are new or the token is near its end. The subscription defaults to the secret's. */
  connect(subscription?: string): Promise<Arm>;
  /** Throws where none may be asked. */
  priceService(): { endpoint: string; policy: PipelinePolicy };
}

/** One subscription, as one login reaches it. */
export type Arm = Clients & ReturnType<typeof createSubscription>;

interface Session {
  token: AccessToken;
  arms: Map<string, Arm>;
}

function createSessions(clock: MonotonicClock): SuccessCache<Session> {
  return new SuccessCache(clock, ({ token }) => {
    // The SDK dates the expiry by the host's clock, whatever clock is passed in.
    const remainingMs = token.expiresOnTimestamp - Date.now();
    return Math.max(remainingMs - RENEW_BEFORE_EXPIRY_MS, remainingMs / 2);
  });
}

export class Accounts {
  readonly #options: AccountsOptions;
  readonly #subscriptions = new Map<string, ReturnType<typeof createSubscription>>();
  readonly #sessions: SuccessCache<Session>;
  readonly #pricePacer: Pacer;

  constructor(options: AccountsOptions) {
    this.#options = options;
    this.#sessions = createSessions(options.clock);
    this.#pricePacer = new Pacer(options.rateScale, options.clock);
  }

  target(scope: Scope): Target {
    const { secrets, env, overrides } = this.#options;
    const { region, credentials: secret } = required(scope.account, 'scope.account');
    if (!secret) throw fault(ErrorClass.AUTH, 'CredentialsUnavailable', 'Azure needs a credentialsSecret');
    const platform = parseInfrastructure(scope.infrastructureJson).platformStatus?.azure ?? {};
    const endpoints = endpointsOf(platform, overrides);
    let read: Promise<Credentials> | undefined;
    const credentials = () => {
      read ??= readCredentials(secrets, secret, env);
      return read;
    };
    // A plan shares only the rate limits, so that it trusts no earlier success and disturbs no live session.
    const sessions = scope.purpose === Purpose.PLAN ? createSessions(this.#options.clock) : this.#sessions;
    const connect = async (subscription?: string) =>
      this.#connect(sessions, await credentials(), endpoints, subscription);
    const location = async () => {
      const name = region || (await credentials()).location;
      if (azureLocation.safeParse(name).success) return name;
      throw fault(
        ErrorClass.AUTH,
        'CredentialsUnavailable',
        `with no location in the providerSpec, the secret ${secretName(secret)} needs one in azure_region`,
      );
    };
    const priceService = () => ({
      endpoint: pricesEndpointOf(platform, overrides),
      policy: callPolicy({ ...this.#options, pacer: this.#pricePacer }),
    });
    return { location, platform, secrets, credentials, connect, priceService };
  }

  async #connect(
    sessions: SuccessCache<Session>,
    credentials: Credentials,
    endpoints: Endpoints,
    subscription = credentials.subscription,
  ): Promise<Arm> {
    const { allowedSubscriptions } = this.#options;
    requireAllowed(allowedSubscriptions, credentials.subscription);
    // An image may be read in any subscription.
    const beforeWrite = () => requireAllowed(allowedSubscriptions, subscription);
    const key = JSON.stringify([endpoints.arm, subscription.toLowerCase()]);
    const shared = this.#subscriptions.get(key) ?? createSubscription(this.#options);
    this.#subscriptions.set(key, shared);
    const instruments = { ...this.#options, pacer: shared.pacer, beforeWrite };

    const identity = JSON.stringify([credentials, endpoints]);
    const session = await sessions.get(identity, async () => ({
      token: await logIn(credentials, endpoints, callPolicy(instruments)),
      arms: new Map(),
    }));
    const onRejected = () => {
      if (sessions.lastKnown(identity) === session) sessions.forget(identity);
    };
    const arm = session.arms.get(key) ?? {
      ...(sessions === this.#sessions
        ? shared
        : { ...createSubscription(this.#options), pacer: shared.pacer }),
      ...createClients({ subscription, endpoints, token: session.token, instruments, onRejected }),
    };
    session.arms.set(key, arm);
    return arm;
  }
}
