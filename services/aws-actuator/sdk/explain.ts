import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { networkFailure, type SocketError } from '../../../libs/cloud-call/network-failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { diagnose } from './diagnosis.js';
import { type AwsService, classOf, meaningOf } from './error-classes.js';

export const UNREADABLE_REPLY = 'UnreadableReply';
const NO_SUBNET_OR_GROUP = /^Invalid(?:SubnetID|Group|SecurityGroupID)\.NotFound$/i;

/** What the SDK or the socket may have put on an error. */
interface SdkError extends SocketError {
  Error?: { Code?: unknown };
  __type?: string;
  $metadata?: { httpStatusCode?: number; requestId?: string };
}

/** Turns whatever one attempt threw into its class, and says whether it may have taken effect. */
export function explain(service: AwsService, action: string, thrown: unknown): CloudFailure {
  const error: SdkError =
    typeof thrown === 'object' && thrown !== null ? thrown : { message: String(thrown) };
  const { httpStatusCode: status, requestId = '' } = error.$metadata ?? {};
  if (status === undefined) return networkFailure(error);

  // The JSON protocol's codes may come with a namespace.
  const wireCode = error.Error?.Code ?? error.__type?.split('#').at(-1);
  if (typeof wireCode !== 'string' || status < 400) return unreadableReply(status, requestId);

  const code = wireCode.replace(/^(?:Client|Server)\./, '');
  const message = error.message ?? '';
  const meant = meaningOf(action, code, message);
  const errorClass = classOf({ service, action, status: meant === code ? status : 400, code: meant });
  const mayBeLag = code === 'InvalidParameterValue' && /iam ?instance ?profile/i.test(message);
  const lacksNetwork = errorClass === ErrorClass.INVALID && NO_SUBNET_OR_GROUP.test(code);
  return new CloudFailure(
    {
      errorClass,
      code,
      message,
      requestId,
      mayBeLag,
      lacksNetwork,
      diagnosis: diagnose({ errorClass, action, code: meant }),
    },
    { mayHaveActed: status >= 500 && errorClass === ErrorClass.TRANSIENT, cause: thrown },
  );
}

/** The parser's own message quotes the body, which from STS holds credentials. */
function unreadableReply(status: number, requestId: string): CloudFailure {
  const errorClass = status === 429 ? ErrorClass.THROTTLED : ErrorClass.TRANSIENT;
  const message = `the reply (HTTP ${status}) is not a whole AWS response`;
  return new CloudFailure({ errorClass, code: UNREADABLE_REPLY, message, requestId }, { mayHaveActed: true });
}
