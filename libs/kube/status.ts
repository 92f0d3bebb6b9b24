// Refusals, as the Kubernetes API words them.
import type { Refusal, Refusal_Cause } from '../gen/drover/v1/objects.js';
import { isKindName, KINDS } from '../resources/kinds.js';

const CODES: Record<string, number> = {
  BadRequest: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotFound: 404,
  MethodNotAllowed: 405,
  NotAcceptable: 406,
  AlreadyExists: 409,
  Conflict: 409,
  Expired: 410,
  RequestEntityTooLarge: 413,
  UnsupportedMediaType: 415,
  Invalid: 422,
  TooManyRequests: 429,
  ServiceUnavailable: 503,
  Timeout: 504,
};

export class StatusError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    readonly causes: Refusal_Cause[] = [],
    /** The URL of a create does not name the object, and kubectl prints the name from a refusal's details. */
    readonly objectName?: string,
  ) {
    super(message);
  }

  get code(): number {
    return CODES[this.reason] ?? 500;
  }

  get refusal(): Refusal {
    return { reason: this.reason, message: this.message, causes: this.causes, objectName: this.objectName };
  }
}

interface Named {
  kind: string;
  name: string;
}

/** Such as `machines.machine.openshift.io "a"`. */
export function resourceLabel({ kind, name }: Named): string {
  const resource = isKindName(kind) ? `${KINDS[kind].plural}.${KINDS[kind].group}` : `${kind.toLowerCase()}s`;
  return `${resource} ${JSON.stringify(name)}`;
}

export const badRequest = (message: string) => new StatusError('BadRequest', message);

export const notFound = (object: Named) => new StatusError('NotFound', `${resourceLabel(object)} not found`);

const MODIFIED =
  'the object has been modified; please apply your changes to the latest version and try again';

export const conflict = (object: Named, why = MODIFIED) =>
  new StatusError('Conflict', `Operation cannot be fulfilled on ${resourceLabel(object)}: ${why}`);

export function invalid({ kind, name }: Named, faults: { field: string; message: string }[]): StatusError {
  const group = isKindName(kind) ? `.${KINDS[kind].group}` : '';
  const lines = faults.map(({ field, message }) => (field ? `${field}: ${message}` : message));
  return new StatusError(
    'Invalid',
    `${kind}${group} ${JSON.stringify(name)} is invalid: ${lines.length > 1 ? `[${lines.join(', ')}]` : lines[0]}`,
    faults.map((fault) => ({ reason: 'FieldValueInvalid', ...fault })),
    name,
  );
}
