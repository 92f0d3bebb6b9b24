import { MAX_OBJECTS_PER_MESSAGE } from '../eventlog/streams.js';
import type { CallEvent } from '../gen/drover/v1/calls.js';
import type { CloudError } from '../gen/drover/v1/cloud.js';
import { correlationId, type Logger } from '../service/logger.js';
import type { Clock, MonotonicClock } from '../util/clock.js';
import { callContext } from './call-context.js';
import { CloudFailure, labelSafeCode } from './failure.js';
import { isWithheldRight } from './optional-reads.js';
import { redact } from './redact.js';
import { refuseWriteIfObserving } from './write-guard.js';

const MAX_NAMES_LOGGED = 10;

type PublishCall = (event: CallEvent) => Promise<void>;

export interface RecorderPorts {
  publish: PublishCall;
  clock: MonotonicClock;
  wallClock: Pick<Clock, 'now'>;
  newId(): string;
  log: Logger;
}

/** One request to a cloud, and how to read its SDK's results. */
interface Attempt<Reply> {
  action: string;
  send(): Promise<Reply>;
  read(reply: Reply): { requestId: string; output: unknown };
  explain(thrown: unknown): CloudFailure;
}

/** Gives each attempt exactly one event. An SDK's middleware calls it, so no call site can forget. */
export class CallRecorder {
  readonly #ports: RecorderPorts;

  constructor(ports: RecorderPorts) {
    this.#ports = ports;
  }

  /** Returns, or throws a CloudFailure, only once the event is stored. */
  async record<Reply>(attempt: Attempt<Reply>): Promise<Reply> {
    refuseWriteIfObserving(attempt.action);
    const { account, purpose, failureReason, objects } = callContext();
    const { publish, clock, wallClock, newId } = this.#ports;
    const startedAt = wallClock.now();
    const started = clock.now();
    const outcome = await outcomeOf(attempt);
    const error = 'failure' in outcome ? outcome.failure.error : undefined;
    if (error && !isWithheldRight(purpose, error)) this.logFailure(error);
    await publish({
      id: newId(),
      startedAt,
      durationMs: clock.now() - started,
      account,
      action: attempt.action,
      purpose,
      failureReason,
      objects: objects.slice(0, MAX_OBJECTS_PER_MESSAGE),
      error,
      requestId: outcome.requestId,
      correlationId: correlationId() ?? '',
    });
    if ('failure' in outcome) throw outcome.failure;
    return outcome.reply;
  }

  logFailure({ action, code, errorClass, requestId, message }: CloudError): void {
    const { account, purpose, objects } = callContext();
    const names = objects.slice(0, MAX_NAMES_LOGGED).map(({ namespace, name }) => `${namespace}/${name}`);
    const served = { region: account.region, purpose, objects: names, objectCount: objects.length };
    this.#ports.log.warn(
      { ...served, action, code, errorClass, requestId },
      action ? `${action} failed: ${message}` : message,
    );
  }
}

type Outcome<Reply> = { requestId: string } & ({ reply: Reply } | { failure: CloudFailure });

async function outcomeOf<Reply>(attempt: Attempt<Reply>): Promise<Outcome<Reply>> {
  const { judge, secrets } = callContext();
  const failed = ({ error, mayHaveActed, cause }: CloudFailure, requestId = error.requestId) => {
    const safe = { code: labelSafeCode(error.code), message: redact(error.message, secrets) };
    const complete = { ...error, ...safe, action: attempt.action, requestId };
    return { requestId, failure: new CloudFailure(complete, { mayHaveActed, cause }) };
  };

  let reply: Reply;
  try {
    reply = await attempt.send();
  } catch (thrown) {
    return failed(attempt.explain(thrown));
  }
  const { requestId, output } = attempt.read(reply);
  const objection = judge?.(output);
  return objection ? failed(objection, requestId) : { requestId, reply };
}
