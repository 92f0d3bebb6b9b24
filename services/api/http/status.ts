import { ClientError, Status } from 'nice-grpc';
import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { PeerUnreachable } from '../../../libs/service/grpc-client.js';
import { messageOf, UserError } from '../../../libs/util/errors.js';
import { printableData, printableLines } from '../../../libs/util/printable.js';
import { MAX_BODY_BYTES } from './body.js';

const MAX_WARNINGS = 16;
const LONGEST_WARNING = 400;

export const STATUS = { kind: 'Status', apiVersion: 'v1', metadata: {} };

export function statusOf({ reason, message, code, causes }: StatusError, details: object = {}) {
  const all = { ...details, ...(causes.length > 0 && { causes: printableData(causes) }) };
  return { ...STATUS, status: 'Failure', message: printableLines(message), reason, details: all, code };
}

export function asStatusError(error: unknown): StatusError {
  if (error instanceof StatusError) return error;
  if (error instanceof UserError || error instanceof URIError) return badRequest(error.message);
  if (error instanceof PeerUnreachable)
    return new StatusError('ServiceUnavailable', `the machine-controller is away: ${error.message}`);
  if (error instanceof ClientError) {
    if (error.code === Status.INVALID_ARGUMENT) return badRequest(error.details);
    const unclear = `the write may or may not have been stored: ${error.details}`;
    if (error.code === Status.DEADLINE_EXCEEDED) return new StatusError('Timeout', unclear);
    if (error.code === Status.UNAVAILABLE) return new StatusError('ServiceUnavailable', error.details);
  }
  const { statusCode } = Object(error);
  if (statusCode === 413)
    return new StatusError('RequestEntityTooLarge', `a body may have ${MAX_BODY_BYTES} bytes`);
  if (statusCode === 415) return new StatusError('UnsupportedMediaType', messageOf(error));
  return statusCode < 500 ? badRequest(messageOf(error)) : new StatusError('InternalError', messageOf(error));
}

/** Values for the Warning header. They quote users' text, and clients limit the size of headers. */
export function warningHeaders(warnings: string[]): string[] {
  const more = warnings.length - MAX_WARNINGS;
  return [...warnings.slice(0, MAX_WARNINGS), ...(more > 0 ? [`and ${more} more warnings`] : [])].map(
    (text) => `299 - ${JSON.stringify(text.slice(0, LONGEST_WARNING).replace(/[^ -~]/g, '?'))}`,
  );
}
