// Reads one HTTP reply: a success, an answer that the caller allows for, or a failure.

import { z } from 'zod';
import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorClass, Purpose } from '../../../libs/gen/drover/v1/cloud.js';
import { tryParseJson } from '../../../libs/util/json.js';
import type { Action } from './actions.js';
import { diagnose } from './diagnosis.js';
import { classOf, lacksNetwork, mayBeLag } from './error-classes.js';

/** So that one absurd header cannot stop a fleet for days. */
const LONGEST_PAUSE_MS = 3_600_000;

interface RawReply {
  status: number;
  bodyAsText?: string | null;
  headers: { get(name: string): string | undefined };
}

export interface Reply {
  status: number;
  body: unknown;
  requestId: string;
  /** Where a long-running operation can be asked about. */
  operation?: string;
}

const detail = z.object({ code: z.string(), message: z.string().default('') });
const armError = z.object({ error: detail.extend({ details: z.array(detail).catch([]) }) });
const priceError = z.object({ Error: z.object({ Code: z.string(), Message: z.string().default('') }) });
const loginError = z.object({ error: z.string(), error_description: z.string().default('') });

const page = z.object({ value: z.array(z.unknown()) });
const pricePage = z.object({ Items: z.array(z.unknown()) });
const resource = z.union([z.object({ id: z.string() }), z.object({ status: z.string() })]);
const loginReply = z.union([
  z.object({ access_token: z.string() }),
  z.object({ token_endpoint: z.string() }),
]);

/** The resources that Drover makes itself. It asks for them to learn whether they exist. */
const OWN_KINDS = /^(?:VirtualMachines|NetworkInterfaces|PublicIPAddresses|Disks|AvailabilitySets)\./;
/** Those that it makes for a Network. A launch needs them, so there their absence is a failure. */
const NETWORK_KINDS = /^(?:ResourceGroups|VirtualNetworks|Subnets|NetworkSecurityGroups|NatGateways)\./;
const ABSENT = new Set(['ResourceNotFound', 'NotFound', 'ResourceGroupNotFound']);

/** Throws a CloudFailure unless the reply is a whole success, or says what the request set out to learn. */
export function readReply(
  action: Action,
  { status, bodyAsText, headers }: RawReply,
  now: number,
  purpose?: Purpose,
): Reply {
  const requestId = headers.get('x-ms-request-id') ?? headers.get('x-ms-correlation-request-id') ?? '';
  const body = tryParseJson(bodyAsText ?? '');
  const reply = { status, body, requestId, operation: headers.get('azure-asyncoperation') };
  if (status < 300 && isWhole(action, body)) return reply;

  const retryAfterMs = retryAfterOf(headers.get('retry-after'), now);
  const error = status >= 400 ? errorOf(body) : undefined;
  if (!error) {
    // The body is not quoted: from the login service it may hold a token.
    const errorClass = status === 429 ? ErrorClass.THROTTLED : ErrorClass.TRANSIENT;
    const message = `the reply (HTTP ${status}) is not a whole Azure response`;
    throw new CloudFailure(
      { errorClass, code: 'UnreadableReply', message, requestId, retryAfterMs },
      { mayHaveActed: true },
    );
  }
  const isOwn =
    OWN_KINDS.test(action.name) || (purpose === Purpose.NETWORK && NETWORK_KINDS.test(action.name));
  if (isOwn && isExpected(action, status, error.code)) return reply;
  const errorClass = classOf({ api: action.api, status, ...error });
  const lag = errorClass === ErrorClass.INVALID && mayBeLag(error.code);
  throw new CloudFailure(
    {
      ...error,
      errorClass,
      requestId,
      retryAfterMs,
      diagnosis: diagnose({ errorClass, action: action.name, code: error.code }),
      mayBeLag: lag,
      lacksNetwork: lag && lacksNetwork(action.name, { status, ...error }),
    },
    { mayHaveActed: status >= 500 || status === 408 },
  );
}

/** Azure's code and message, from an error reply or a failed operation. */
export function errorOf(body: unknown): { code: string; message: string } | undefined {
  const login = loginError.safeParse(body).data;
  if (login) return { code: login.error, message: login.error_description };
  const ofPrices = priceError.safeParse(body).data?.Error;
  if (ofPrices) return { code: ofPrices.Code, message: ofPrices.Message };
  const error = armError.safeParse(body).data?.error;
  const details = error?.details.map(({ code, message }) => `(${code}: ${message})`) ?? [];
  return error && { code: error.code, message: [error.message, ...details].join(' ') };
}

/** A proxy's page with status 200 must not read as an empty list. */
function isWhole({ api, name, verb }: Action, body: unknown): boolean {
  if (verb === 'delete') return true;
  if (api === 'login') return loginReply.safeParse(body).success;
  if (api === 'prices') return pricePage.safeParse(body).success;
  if (name === 'VirtualMachineImages.List') return Array.isArray(body);
  return (verb === 'list' ? page : resource).safeParse(body).success;
}

function isExpected({ name, verb }: Action, status: number, code: string): boolean {
  if (verb === 'list') return false;
  if (verb === 'write') return status === 412;
  // A VM has joined the set since it was read.
  if (name === 'AvailabilitySets.Delete' && status === 409) return code === 'OperationNotAllowed';
  return status === 404 && ABSENT.has(code);
}

function retryAfterOf(header: string | undefined, now: number): number {
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - now;
  return ms > 0 ? Math.min(ms, LONGEST_PAUSE_MS) : 0;
}
