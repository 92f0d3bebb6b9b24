import { parse } from 'yaml';
import { WriteMethod } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { MAX_DEPTH } from '../../../libs/resources/limits.js';
import { messageOf } from '../../../libs/util/errors.js';
import { type Json, nestsDeeperThan } from '../../../libs/util/json.js';
import type { Call } from './exchange.js';

export const MAX_BODY_BYTES = 1024 * 1024;

export const BODY_TYPES = ['application/json', 'application/yaml'];

export const PATCH_METHODS = new Map<string, WriteMethod>([
  ['application/json-patch+json', WriteMethod.JSON_PATCH],
  ['application/merge-patch+json', WriteMethod.MERGE_PATCH],
  ['application/apply-patch+yaml', WriteMethod.APPLY],
]);

const mediaTypeOf = ({ headers }: Pick<Call, 'headers'>) =>
  headers['content-type']?.split(';')[0]?.trim().toLowerCase() || 'application/json';

export const isApply = (call: Pick<Call, 'headers'>) =>
  PATCH_METHODS.get(mediaTypeOf(call)) === WriteMethod.APPLY;

export function methodOf(call: Call): WriteMethod {
  const whole = call.verb === 'create' ? WriteMethod.CREATE : WriteMethod.REPLACE;
  const methods = call.verb === 'patch' ? PATCH_METHODS : new Map(BODY_TYPES.map((type) => [type, whole]));
  const method = methods.get(mediaTypeOf(call));
  if (method) return method;
  throw new StatusError(
    'UnsupportedMediaType',
    `the body of the request was in an unknown format - accepted media types include: ${[...methods.keys()].join(', ')}`,
  );
}

export function textOf(body: Buffer): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(body);
  } catch {
    throw badRequest('the body is not valid UTF-8');
  }
}

export function readBody(call: Call): Json {
  const body = decode(call.body, mediaTypeOf(call).endsWith('yaml'));
  if (nestsDeeperThan(body, MAX_DEPTH)) throw badRequest(`the body nests more than ${MAX_DEPTH} levels deep`);
  return body;
}

function decode(text: string, mayBeYaml: boolean): Json {
  try {
    return JSON.parse(text);
  } catch {
    if (!mayBeYaml) throw badRequest('the body is not valid JSON');
  }
  try {
    return parse(text, { merge: true, logLevel: 'error' });
  } catch (error) {
    throw badRequest(`the body is not valid YAML: ${messageOf(error).split('\n')[0]}`);
  }
}
