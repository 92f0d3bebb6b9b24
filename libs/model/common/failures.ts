import { CloudError } from '../../gen/drover/v1/cloud.js';
import type { Step } from '../../gen/drover/v1/log.js';
import type { DomainEvent } from './events.js';

/** An unbroken run of failures of one step. */
export interface Failure {
  error: CloudError;
  count: number;
  /** When the step began to fail with this error's code. */
  since: number;
  at: number;
  retryAt: number;
}

export type Failures = Partial<Record<Step, Failure>>;

export function evolveFailures(failures: Failures, event: DomainEvent, time: number): Failures {
  if (event.$case === 'stepRecovered') return without(failures, event.value.step);
  if (event.$case !== 'stepFailed') return failures;
  const { step } = event.value;
  return { ...failures, [step]: failedAgain(failures[step], event.value, time) };
}

export function failedAgain(
  earlier: Failure | undefined,
  { error = CloudError.create(), retryAt }: { error?: CloudError | undefined; retryAt: number },
  time: number,
): Failure {
  const since = earlier?.error.code === error.code ? earlier.since : time;
  return { error, count: (earlier?.count ?? 0) + 1, since, at: time, retryAt };
}

export function without(failures: Failures, step: Step): Failures {
  const { [step]: _, ...rest } = failures;
  return rest;
}

/** The cloud's own code and message, in one line. */
export function describeError({ action, code, message, requestId }: CloudError): string {
  const text = [action, code, message].filter(Boolean).join(': ');
  return requestId ? `${text} (request id ${requestId})` : text;
}
