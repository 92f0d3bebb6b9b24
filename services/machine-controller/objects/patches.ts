import { applyPatch, type Operation, Pointer } from 'rfc6902';
import { z } from 'zod';
import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { MAX_DEPTH, MAX_OBJECT_BYTES } from '../../../libs/resources/limits.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  nestsDeeperThan,
  valueAt,
} from '../../../libs/util/json.js';

const MAX_OPERATIONS = 1000;

const pointer = z.string().regex(/^(\/.*)?$/s);
const operationsSchema = z.array(
  z.looseObject({
    op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
    path: pointer,
    from: pointer.optional(),
  }),
);

/** RFC 7386. */
export function mergePatch(target: Json | undefined, patch: Json): Json {
  if (!isJsonObject(patch)) return patch;
  const members = new Map(Object.entries(isJsonObject(target) ? target : {}));
  for (const [key, value = null] of Object.entries(patch)) {
    if (value === null) members.delete(key);
    else members.set(key, mergePatch(members.get(key), value));
  }
  return Object.fromEntries(members);
}

/** RFC 6902. */
export function jsonPatch(target: JsonObject, patch: Json): Json {
  const operations = operationsSchema.safeParse(patch).data;
  if (!operations) throw badRequest('a JSON patch must be a list of operations, each with an op and a path');
  if (operations.length > MAX_OPERATIONS)
    throw new StatusError('RequestEntityTooLarge', `a JSON patch may have ${MAX_OPERATIONS} operations`);

  // The library changes its argument, and cannot replace the root.
  const holder = { object: JSON.parse(JSON.stringify(target)) };
  const find = (path: string, up = 0) => {
    const steps = Pointer.fromJSON(path).tokens.slice(1);
    return valueAt(holder, ...steps.slice(0, steps.length - up));
  };
  let carried = 0;
  for (const [index, { op, ...given }] of operations.entries()) {
    const refuse = (why: string) =>
      new StatusError('Invalid', `operation ${index} of the JSON patch (${op} ${given.path}) failed: ${why}`);
    const [path, from] = [`/object${given.path}`, `/object${given.from}`];
    const carries = op === 'copy' || op === 'move';
    // The library would also follow inherited keys, such as toString.
    const parent = find(path, 1);
    const missing =
      op === 'remove' || op === 'replace' ? find(path) === undefined : typeof parent !== 'object';
    if (missing || path.endsWith('/__proto__')) throw refuse('there is no such field');
    if (carries) {
      if (find(from) === undefined) throw refuse('"from" names no field');
      if (nestsDeeperThan(find(from), MAX_DEPTH)) throw refuse('it nests too deeply');
      carried += JSON.stringify(find(from)).length;
      if (carried > MAX_OBJECT_BYTES) throw refuse('the patch copies more than an object may hold');
    }
    // Kubernetes' clients test for null to say "absent".
    if (op === 'test' && given.value === null && find(path) === undefined) continue;
    const [error] = applyPatch(holder, [{ ...given, op, path, from } as Operation]);
    if (error) throw refuse(op === 'test' ? 'the value differs' : 'it does not fit the object');
  }
  return holder.object ?? null;
}
