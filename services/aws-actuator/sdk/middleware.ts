import type { HandlerExecutionContext, HttpResponse, MetadataBearer, MiddlewareStack } from '@smithy/types';
import { callContext, conceal } from '../../../libs/cloud-call/call-context.js';
import type { CallRecorder } from '../../../libs/cloud-call/call-recorder.js';
import { CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import { refuseWriteIfObserving } from '../../../libs/cloud-call/write-guard.js';
import { ErrorClass, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { AwsService } from './error-classes.js';
import { explain } from './explain.js';
import type { Pacer } from './pacing.js';
import { inspectReply } from './reply.js';

export interface Instruments {
  recorder: CallRecorder;
  pacer: Pacer;
  /** The client's own credentials, which AWS echoes in some errors. */
  secrets: (string | undefined)[];
  onAuthFailure(): void;
}

const actionOf = ({ commandName = '' }: HandlerExecutionContext) => commandName.replace(/Command$/, '');

/** A dry run has a name of its own in events, so that nothing takes it for the call itself. */
const eventNameOf = (context: HandlerExecutionContext, input: object) =>
  isDryRun(input) ? `${actionOf(context)}.DryRun` : actionOf(context);

const isDryRun = (input: object) => 'DryRun' in input && input.DryRun === true;

/** EC2 words a dry run's success as an error. This makes it a reply, with `wouldSucceed`. */
function passDryRun<Output>(thrown: unknown): { output: Output; response: unknown } {
  const { name, $metadata, $response } = thrown as MetadataBearer & { name?: string; $response?: unknown };
  if (name !== 'DryRunOperation') throw thrown;
  return { output: { $metadata, wouldSucceed: true } as Output, response: $response };
}

/** Makes every call of a client paced and recorded, and every error of one a CloudFailure. */
export function instrument<Input extends object, Output extends MetadataBearer>(
  stack: MiddlewareStack<Input, Output>,
  service: AwsService,
  { recorder, pacer, secrets, onAuthFailure }: Instruments,
): void {
  const attempted = new WeakSet<HandlerExecutionContext>();

  stack.add(
    (next, context) => async (args) => {
      refuseWriteIfObserving(eventNameOf(context, args.input));
      conceal(...secrets);
      try {
        return await next(args);
      } catch (thrown) {
        const isRefused = thrown instanceof CloudFailure && thrown.error.errorClass === ErrorClass.AUTH;
        // A refused read of prices must not cost the Machines their session.
        if (isRefused && callContext().purpose !== Purpose.OFFERINGS) onAuthFailure();
        if (thrown instanceof CloudFailure || attempted.has(context)) throw thrown;
        const message = `${actionOf(context)} was not sent: ${messageOf(thrown)}`;
        throw fault(ErrorClass.TRANSIENT, 'ClientMisconfigured', message);
      }
    },
    { step: 'initialize', name: 'droverFailures' },
  );

  // The wait comes before signing, since a signature goes stale. With retries off, a call is one attempt.
  stack.add(
    (next, context) => (args) =>
      pacer.pace({ service, action: actionOf(context), input: args.input, send: () => next(args) }),
    { step: 'build', priority: 'low', name: 'droverPacing' },
  );

  stack.add(
    (next, context) => (args) => {
      attempted.add(context);
      const action = actionOf(context);
      return recorder.record({
        action: eventNameOf(context, args.input),
        send: () => (isDryRun(args.input) ? next(args).catch(passDryRun<Output>) : next(args)),
        read: ({ output }) => ({ output, requestId: output.$metadata.requestId ?? '' }),
        explain: (thrown) => explain(service, action, thrown),
      });
    },
    { step: 'finalizeRequest', priority: 'low', name: 'droverEvents' },
  );

  stack.add(
    (next, context) => async (args) => {
      const result = await next(args);
      await inspectReply(
        result.response as HttpResponse,
        actionOf(context),
        ['kms', 'pricing', 'servicequotas'].includes(service),
      );
      return result;
    },
    { step: 'deserialize', priority: 'low', name: 'droverReplies' },
  );
}
