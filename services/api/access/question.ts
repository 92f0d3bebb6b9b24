// What a SelfSubjectAccessReview asks. kubectl sends one as protobuf, and does not fall back on JSON.
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { z } from 'zod';
import { badRequest } from '../../../libs/kube/status.js';
import { readBody } from '../http/body.js';
import type { Call } from '../http/exchange.js';

const MAGIC = 'k8s\0';
/** Field numbers: of the object in Kubernetes' envelope, and of the spec in the object. */
const [OBJECT, SPEC] = [2, 2];
/** Each in the order of its field numbers, from 1. */
const SPEC_FIELDS = {
  resourceAttributes: ['namespace', 'verb', 'group', 'version', 'resource', 'subresource', 'name'],
  nonResourceAttributes: ['path', 'verb'],
};

const text = z.string().default('');
const reviewSchema = z.object({
  spec: z
    .object({
      resourceAttributes: z
        .looseObject({ verb: text, group: text, resource: text, subresource: text })
        .nullish(),
      nonResourceAttributes: z.object({ path: text, verb: text }).nullish(),
    })
    .refine(
      (spec) => !spec.resourceAttributes !== !spec.nonResourceAttributes,
      'must have either resourceAttributes or nonResourceAttributes',
    ),
});

export type Question = z.infer<typeof reviewSchema>['spec'];

export function questionIn(call: Call): Question {
  const { data, error } = reviewSchema.safeParse(call.protobuf ? decode(call.protobuf) : readBody(call));
  if (!data) throw badRequest(`the body is not a SelfSubjectAccessReview: ${z.prettifyError(error)}`);
  return data.spec;
}

function decode(body: Buffer): object {
  if (body.toString('latin1', 0, MAGIC.length) !== MAGIC)
    throw badRequest("the body is not in Kubernetes' protobuf format");
  const spec = fieldsOf(fieldsOf(fieldsOf(body.subarray(MAGIC.length)).get(OBJECT)).get(SPEC));
  const given = Object.entries(SPEC_FIELDS).flatMap(([name, keys], index) => {
    const attributes = spec.get(index + 1);
    return attributes ? [[name, textsOf(attributes, keys)]] : [];
  });
  return { spec: Object.fromEntries(given) };
}

function textsOf(message: Uint8Array, keys: string[]): Record<string, string> {
  const fields = fieldsOf(message);
  return Object.fromEntries(keys.map((key, index) => [key, new TextDecoder().decode(fields.get(index + 1))]));
}

/** A message's strings and nested messages, by number. */
function fieldsOf(message: Uint8Array = new Uint8Array()): Map<number, Uint8Array> {
  const [reader, fields] = [new BinaryReader(message), new Map<number, Uint8Array>()];
  try {
    while (reader.pos < reader.len) {
      const [number, type] = reader.tag();
      if (type === WireType.LengthDelimited) fields.set(number, reader.bytes());
      else reader.skip(type, number);
    }
  } catch {
    throw badRequest('the body is not valid protobuf');
  }
  return fields;
}
