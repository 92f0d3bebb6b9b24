import { AsyncLocalStorage } from 'node:async_hooks';
import type { Account, ObjectRef, Purpose } from '../gen/drover/v1/cloud.js';
import type { CloudFailure } from './failure.js';

/** What SDK middleware must know about a call, and cannot learn from its parameters. */
interface CloudCallContext {
  account: Account;
  purpose: Purpose;
  /** Calls that would write are refused. */
  observeOnly?: boolean;
  /** The objects that a failure holds back. */
  objects: readonly ObjectRef[];
  /** The `reason` label that a failure gets in mapi_instance_*_failed. */
  failureReason: string;
  /** Once aborted, nothing more is sent. A call in flight runs to its end. */
  signal: AbortSignal;
  /** How long the next call may wait for the rate limiter. */
  patienceMs(): number;
  /** Values that must not show in an error message. Shared by all calls of one RPC. */
  secrets: Set<string>;
  /** Turns a reply that the cloud calls a success, such as an empty look-up, into that call's failure. */
  judge?: (output: unknown) => CloudFailure | undefined;
}

type Step = Partial<Pick<CloudCallContext, 'purpose' | 'objects' | 'failureReason' | 'judge'>>;

const storage = new AsyncLocalStorage<CloudCallContext>();

export function withCallContext<T>(context: CloudCallContext, work: () => T): T {
  return storage.run(context, work);
}

/** Throws outside an RPC, so that no call can go out unaccounted for. */
export function callContext(): CloudCallContext {
  const context = storage.getStore();
  if (!context) throw new Error('a cloud call was made outside a call context');
  return context;
}

/** Narrows the context for the calls that `work` makes. */
export function inStep<T>(step: Step, work: () => T): T {
  return storage.run({ ...callContext(), ...step }, work);
}

/** Keeps the values out of every error message of the current RPC. */
export function conceal(...values: (string | undefined)[]): void {
  for (const value of values) if (value) callContext().secrets.add(value);
}
