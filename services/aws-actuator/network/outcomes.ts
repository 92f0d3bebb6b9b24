import { AccountChanged } from '../../../libs/cloud-call/account-changed.js';
import type { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { result } from '../../../libs/cloud-call/rpc-server.js';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type {
  CreateResourceResponse,
  DeleteResourceResponse,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import { COLLISION } from '../sdk/error-classes.js';
import { isNotFound } from './handler.js';

const LAG_CODES = new Set(['InvalidVPCId', 'InvalidSubnet', 'ConflictingDomainExists']);
/** Some APIs have only a general code for a dependency that they do not know yet. */
const LAG_WORDS = /not found|does not exist|different networks/i;

const isWrite = (action: string) => action !== '' && !/^(?:Describe|List|Get|AssumeRole)/.test(action);

/** "refused" promises that this attempt created nothing. */
export function failedCreate(failure: CloudFailure): CreateResourceResponse {
  const { error, mayHaveActed } = failure;
  if (failure instanceof AccountChanged) return result('elsewhere', { error, accountId: failure.accountId });
  const { action, code, message, errorClass } = error;
  if (isWrite(action) && (mayHaveActed || COLLISION.test(code))) return result('unclear', error);
  const looksLikeLag = isNotFound(code) || LAG_CODES.has(code) || LAG_WORDS.test(message);
  const mayBeLag = error.mayBeLag || (errorClass === ErrorClass.INVALID && looksLikeLag);
  return result('refused', { ...error, mayBeLag });
}

export function failedDelete({ error }: CloudFailure): DeleteResourceResponse {
  if (!isWrite(error.action)) return result('error', error);
  if (isNotFound(error.code) || error.code === 'Gateway.NotAttached') return result('notFound', {});
  return error.diagnosis?.cause === ErrorCause.IN_USE ? result('inUse', error) : result('error', error);
}
