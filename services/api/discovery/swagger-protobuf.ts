// The binary form of OpenAPI v2, which is the only one that Go's clients ask for. The numbers are those
// of gnostic's OpenAPIv2.proto, and only what those clients read is written.

import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { type Json, listAt, objectAt, textAt, valueAt } from '../../../libs/util/json.js';

export const SWAGGER_PROTOBUF = 'application/com.github.proto-openapi.spec.v2.v1.0+protobuf';

/** Text or a message. One that is absent is left out. */
type Field = [number, string | Uint8Array | undefined];

function message(...fields: Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (value) writer.tag(number, WireType.LengthDelimited).bytes(Buffer.from(value));
  }
  return writer.finish();
}

/** A map is a repeated field of names and values. */
function named(number: number, map: Json | undefined, encode: (value: Json) => Uint8Array): Field[] {
  return Object.entries(objectAt(map)).map(([name, value = null]) => [
    number,
    message([1, name], [2, encode(value)]),
  ]);
}

/** The value of each is YAML, as JSON is. */
function extensions(number: number, owner: Json): Field[] {
  const own = Object.entries(objectAt(owner)).filter(([key]) => key.startsWith('x-'));
  return named(number, Object.fromEntries(own), (value) => message([2, JSON.stringify(value)]));
}

function schema(given: Json): Uint8Array {
  const { additionalProperties, items, properties } = objectAt(given);
  const type = textAt(given, 'type');
  return message(
    [4, textAt(given, 'description')],
    [21, additionalProperties ? message([1, schema(additionalProperties)]) : undefined],
    [22, type && message([1, type])],
    [23, items ? message([1, schema(items)]) : undefined],
    [25, properties ? message(...named(1, properties, schema)) : undefined],
    ...extensions(31, given),
  );
}

function pathItem(given: Json): Uint8Array {
  const patch = objectAt(given, 'patch');
  const parameters = listAt(patch, 'parameters')
    .filter((each) => textAt(each, 'in') === 'query')
    .map((each): Field => {
      const query = message([2, 'query'], [4, textAt(each, 'name')], [6, textAt(each, 'type')]);
      return [8, message([1, message([2, message([3, query])])])];
    });
  return message([8, message(...parameters, ...extensions(13, patch))]);
}

export function encodeSwagger(document: unknown): Buffer {
  return Buffer.from(
    message(
      [1, textAt(document, 'swagger')],
      [2, message([1, textAt(document, 'info', 'title')], [2, textAt(document, 'info', 'version')])],
      [8, message(...named(2, valueAt(document, 'paths'), pathItem))],
      [9, message(...named(1, valueAt(document, 'definitions'), schema))],
    ),
  );
}
