import type { Agent } from 'node:http';
import type {
  PipelinePolicy,
  PipelineRequest,
  PipelineResponse,
  SendRequest,
} from '@azure/core-rest-pipeline';
import { callContext } from '../../../libs/cloud-call/call-context.js';
import type { CallRecorder } from '../../../libs/cloud-call/call-recorder.js';
import { asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { networkFailure, type SocketError } from '../../../libs/cloud-call/network-failure.js';
import { redact } from '../../../libs/cloud-call/redact.js';
import { refuseWriteIfObserving } from '../../../libs/cloud-call/write-guard.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Clock, MonotonicClock } from '../../../libs/util/clock.js';
import { actionOf } from './actions.js';
import type { Pacer } from './pacing.js';
import { type Reply, readReply } from './reply.js';

export interface Instruments {
  recorder: CallRecorder;
  pacer: Pacer;
  agent: Agent;
  callTimeoutMs: number;
  /** Throws if the subscription may only be read. */
  beforeWrite?(): void;
  clock: MonotonicClock;
  wallClock: Pick<Clock, 'now'>;
  /** Carries the SDK's requests in place of the network. */
  transport?: SendRequest;
}

/**
 * Carries a reply past the SDK, which would poll after every write and has no way to be told not
 * to, and would make an error of an expected 404.
 */
export class Answered extends Error {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super(`HTTP ${reply.status}`);
    this.reply = reply;
  }
}

/** Makes every request of a pipeline paced and recorded, and every error of one a CloudFailure. */
export function callPolicy(instruments: Instruments, onRejected?: () => void): PipelinePolicy {
  return {
    name: 'droverCalls',
    async sendRequest(request, next) {
      const action = actionOf(request.method, new URL(request.url));
      refuseWriteIfObserving(action.name);
      if (action.verb === 'write' || action.verb === 'delete') instruments.beforeWrite?.();
      const settle = await instruments.pacer.admit(action);
      const send = async () => {
        try {
          const response = await transmit(request, instruments.transport ?? next, instruments);
          if (response.status === 401) onRejected?.();
          const reply = readReply(action, response, instruments.wallClock.now(), callContext().purpose);
          if (nextLinkOf(reply.body) === request.url)
            throw fault(ErrorClass.TRANSIENT, 'EndlessPages', 'a page names itself as the next');
          settle();
          return { response, reply };
        } catch (thrown) {
          // Before the event is stored, so that a pause begins at once.
          const { error } = asFailure(thrown);
          settle({ ...error, message: redact(error.message, callContext().secrets) });
          throw thrown;
        }
      };
      const { response, reply } = await instruments.recorder.record({
        action: action.name,
        send,
        read: ({ reply: { requestId, body } }) => ({ requestId, output: body }),
        explain: asFailure,
      });
      if (action.verb === 'write' || action.verb === 'delete' || reply.status >= 400)
        throw new Answered(reply);
      return response;
    },
  };
}

export const nextLinkOf = (page: unknown) => (page as { nextLink?: string } | undefined)?.nextLink;

async function transmit(
  request: PipelineRequest,
  next: SendRequest,
  { agent, callTimeoutMs, clock }: Instruments,
): Promise<PipelineResponse> {
  // The SDK's own timeout ends with the reply's headers, and misses a body that stalls.
  const timeout = new AbortController();
  const cancelTimeout = clock.after(callTimeoutMs, () => timeout.abort());
  request.abortSignal = timeout.signal;
  // In place of the SDK's own proxy agent, which knows no wildcard or range in NO_PROXY.
  request.agent = agent;
  try {
    return await next(request);
  } catch (thrown) {
    throw networkFailure(
      timeout.signal.aborted ? { name: 'TimeoutError' } : socketErrorOf(thrown as SocketError),
    );
  } finally {
    cancelTimeout();
  }
}

/** The SDK keeps a socket error's code and message, but not its system call. */
function socketErrorOf({ code = '', message }: SocketError): SocketError {
  const neverConnected = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/.test(code);
  return { code, message: message || code, syscall: neverConnected ? 'connect' : undefined };
}
