// Only a network resource's or disk's operation says why it failed. Its address is in the reply alone.

import { createPipelineRequest } from '@azure/core-rest-pipeline';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure, CloudFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Arm } from '../account/accounts.js';
import { keyOf } from '../ids.js';
import { ifFound } from '../sdk/calls.js';
import { diagnose } from '../sdk/diagnosis.js';
import { classOf } from '../sdk/error-classes.js';
import { errorOf, type Reply } from '../sdk/reply.js';

type Method = 'PUT' | 'DELETE';

export async function rememberOperation(
  arm: Arm,
  method: Method,
  id: string,
  { operation }: Reply,
): Promise<void> {
  if (operation) await arm.operations.get(`${method} ${keyOf(id)}`, async () => operation);
}

/** What was known of an earlier resource of that name says nothing about a new one. */
export function forgetOperations(arm: Arm, id: string): void {
  for (const method of ['PUT', 'DELETE']) arm.operations.forget(`${method} ${keyOf(id)}`);
}

/** Undefined if the last such operation is unknown, has not failed, or cannot be polled. */
export function failureOfOperation(arm: Arm, method: Method, id: string): Promise<CloudFailure | undefined> {
  // A poll that fails has its own event, and says nothing about the operation.
  return askOperation(arm, knownOperation(arm, method, id)).catch(() => undefined);
}

/** The address of the last such operation that this process began. */
export function knownOperation(arm: Arm, method: Method, id: string): string | undefined {
  return arm.operations.lastKnown(`${method} ${keyOf(id)}`);
}

/** Like `failureOfOperation`, but throws if the poll fails and a later one may work. */
export async function askOperation(arm: Arm, url: string | undefined): Promise<CloudFailure | undefined> {
  if (!url) return undefined;
  let failure: CloudFailure | undefined;
  const judge = (body: unknown) => {
    const error = errorOf(body);
    const refusal = error && { ...error, errorClass: classOf({ api: 'network', status: 409, ...error }) };
    failure = refusal && new CloudFailure({ ...refusal, diagnosis: diagnose(refusal) });
    return failure;
  };
  try {
    await inStep({ judge }, () => ifFound(arm.network.sendRequest(createPipelineRequest({ url }))));
    return undefined;
  } catch (thrown) {
    const recorded = asFailure(thrown);
    if (failure) return recorded;
    const { errorClass, code } = recorded.error;
    // An address from the log can be older than the endpoint.
    if (code === 'ForeignLink') return undefined;
    if (errorClass === ErrorClass.TRANSIENT || errorClass === ErrorClass.THROTTLED) throw recorded;
    return undefined;
  }
}
