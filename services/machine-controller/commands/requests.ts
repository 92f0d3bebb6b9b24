// Reading what a command names, and refusing it.
import { ServerError, Status } from 'nice-grpc';
import { AppendRefused } from '../../../libs/eventlog/append.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { isKindName, KINDS, type KindInfo } from '../../../libs/resources/kinds.js';
import { DEFAULT_NAMESPACE } from '../../../libs/schema/well-known.js';
import { required, UserError } from '../../../libs/util/errors.js';
import { generateIdentity } from '../shell/names.js';
import type { Shell } from '../shell/shell.js';

/** The parser's own message quotes the text, which may be a Secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new UserError('object_json is not valid JSON');
  }
}

export function kindOf(kind: string): KindInfo {
  if (!isKindName(kind))
    throw new UserError(`unknown kind "${kind}"; Drover has ${Object.keys(KINDS).join(', ')}`);
  return KINDS[kind];
}

export function normalize(given: ObjectRef | undefined): ObjectRef {
  const ref = required(given, 'the object');
  return { ...ref, namespace: kindOf(ref.kind).namespaced ? ref.namespace || DEFAULT_NAMESPACE : '' };
}

export function find(fleet: Fleet, ref: ObjectRef): Aggregate {
  const aggregate = fleet.get(ref);
  if (!aggregate) throw notFound(ref);
  return aggregate;
}

export function label({ kind, name }: ObjectRef): string {
  const { plural, group } = kindOf(kind);
  return `${plural}.${group} "${name}"`;
}

export function notFound(ref: ObjectRef): ServerError {
  return new ServerError(Status.NOT_FOUND, `${label(ref)} not found`);
}

export function unavailable(error: unknown): never {
  throw error instanceof AppendRefused ? new ServerError(Status.UNAVAILABLE, error.message) : error;
}

export function compareRefs(a: ObjectRef, b: ObjectRef): number {
  const [left, right] = a.namespace === b.namespace ? [a.name, b.name] : [a.namespace, b.namespace];
  return left < right ? -1 : 1;
}

export function unusedRef(
  { fleet, newId }: Shell,
  kind: string,
  namespace: string,
  prefix: string,
): ObjectRef {
  for (;;) {
    const ref = { kind, namespace, ...generateIdentity(prefix, newId()) };
    if (fleet.sequenceOf(ref) === 0) return ref;
  }
}
