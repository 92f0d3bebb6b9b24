import { ServerError, Status } from 'nice-grpc';
import { type Account, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { accountKey } from '../../../libs/model/machine/account.js';
import type { Cloud } from './cloud.js';
import type { World } from './decision.js';

type HasSecret = NonNullable<World['hasSecret']>;

/** Breaks off a decision that turns on a secret of which nothing is known yet. */
class Unasked extends Error {
  readonly account: Account;

  constructor(account: Account) {
    super(`nobody has asked for the secret of ${accountKey(account)}`);
    this.account = account;
  }
}

/**
 * Few writes turn on whether a secret exists, and only an actuator can tell. So `attempt` is run again
 * for each one that it asks about. With no answer the write is refused, since a guess could pick the
 * wrong account for good.
 */
export async function askingForSecrets<Result>(
  cloud: Cloud,
  attempt: (hasSecret: HasSecret) => Result | Promise<Result>,
): Promise<Result> {
  const known = new Map<string, boolean>();
  const hasSecret: HasSecret = (provider, credentials) => {
    const account = { provider, region: '', credentials };
    const exists = known.get(accountKey(account));
    if (exists === undefined) throw new Unasked(account);
    return exists;
  };
  for (;;) {
    try {
      return await attempt(hasSecret);
    } catch (thrown) {
      if (!(thrown instanceof Unasked)) throw thrown;
      known.set(accountKey(thrown.account), await ask(cloud, thrown.account));
    }
  }
}

async function ask(cloud: Cloud, account: Account): Promise<boolean> {
  const result = await cloud.call(account, Purpose.WATCH, (actuator, scope) =>
    actuator.findSecret({ scope }),
  );
  if (result.$case === 'exists') return result.value;
  throw new ServerError(
    Status.UNAVAILABLE,
    `the object names no credentialsSecret, and Drover cannot tell whether ${account.credentials?.name} exists: ${result.value.message}`,
  );
}
