import { ErrorClass } from '../gen/drover/v1/cloud.js';
import { callContext } from './call-context.js';
import { CloudFailure } from './failure.js';

/** The code of a call that was not sent, because it would have written. */
export const OBSERVE_ONLY = 'ObserveOnly';

/** Whatever is not known to be a read, a dry run or a sign-in counts as a write. */
const READS = [
  /^(?:Describe|Get|List|AssumeRole)\w*$/,
  /^\w+\.(?:Get|List\w*|CheckExistence)$/,
  /^\w+\.DryRun$/,
  /^(?:Token|CreateToken|OpenIdConfiguration)$/,
];

export function refuseWriteIfObserving(action: string): void {
  if (!callContext().observeOnly || READS.some((read) => read.test(action))) return;
  const message = `${action} was not sent, because Drover is observe-only`;
  throw new CloudFailure({ errorClass: ErrorClass.TRANSIENT, code: OBSERVE_ONLY, action, message });
}

/** The same RPCs, with every request's scope made observe-only. */
export function observingOnly<Rpcs extends object>(implementation: Rpcs): Rpcs {
  type Rpc = (request: { scope?: object }, context: unknown) => unknown;
  const guarded = Object.entries(implementation).map(([name, rpc]: [string, Rpc]): [string, Rpc] => [
    name,
    (request, context) => rpc({ ...request, scope: { ...request.scope, observeOnly: true } }, context),
  ]);
  return Object.fromEntries(guarded) as Rpcs;
}
