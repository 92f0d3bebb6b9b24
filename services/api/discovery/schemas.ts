// Each kind's OpenAPI schema, made from the schemas that validate it.

import { z } from 'zod';
import { CLOUDS } from '../../../libs/providers/clouds.js';
import {
  clusterAutoscalerSpecSchema,
  machineAutoscalerSpecSchema,
} from '../../../libs/resources/autoscalers.js';
import { headroomSpecSchema } from '../../../libs/resources/headroom.js';
import {
  infrastructureSpecSchema,
  infrastructureStatusSchema,
} from '../../../libs/resources/infrastructure.js';
import type { KindName } from '../../../libs/resources/kinds.js';
import { machineSpecSchema } from '../../../libs/resources/machine.js';
import { budgetSpecSchema } from '../../../libs/resources/machine-disruption-budget.js';
import { machineHealthCheckSpecSchema } from '../../../libs/resources/machine-health-check.js';
import { machineSetSpecSchema } from '../../../libs/resources/machine-set.js';
import { metadataSchema } from '../../../libs/resources/metadata.js';
import { networkSpecSchema } from '../../../libs/resources/network.js';
import { priceListSpecSchema } from '../../../libs/resources/price-list.js';
import { groupBy } from '../../../libs/util/collections.js';
import { isJsonObject, type JsonObject, objectAt, withoutKeys } from '../../../libs/util/json.js';
import { describeField } from './descriptions.js';

export const OPEN = { 'x-kubernetes-preserve-unknown-fields': true };
export const OPEN_OBJECT = { type: 'object', ...OPEN };

const SPECS: Record<KindName, z.ZodType> = {
  Machine: machineSpecSchema,
  MachineSet: machineSetSpecSchema,
  MachineHealthCheck: machineHealthCheckSpecSchema,
  MachineAutoscaler: machineAutoscalerSpecSchema,
  ClusterAutoscaler: clusterAutoscalerSpecSchema.optional(),
  Infrastructure: infrastructureSpecSchema.optional(),
  Network: networkSpecSchema,
  MachineDisruptionBudget: budgetSpecSchema,
  Headroom: headroomSpecSchema,
  PriceList: priceListSpecSchema,
};

const keyedBy = (key: string) => ({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });

/** How server-side apply merges, by the end of a field's path. */
const EXTENSIONS: [RegExp, JsonObject][] = [
  [/^\w+\.metadata$/, OPEN],
  [/^\w+\.metadata\.finalizers$/, { 'x-kubernetes-list-type': 'set' }],
  [/^\w+\.metadata\.ownerReferences$/, keyedBy('uid')],
  [/\.lifecycleHooks\.\w+$/, keyedBy('name')],
  [/^\w+\.spec\.selector$/, { 'x-kubernetes-map-type': 'atomic' }],
];

const convert = (schema: z.ZodType) =>
  z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' }) as JsonObject;

export function schemaOf(kind: KindName): JsonObject {
  const status = kind === 'Infrastructure' ? infrastructureStatusSchema : z.looseObject({});
  const text = z.string();
  const whole = {
    apiVersion: text,
    kind: text,
    metadata: metadataSchema,
    spec: SPECS[kind],
    status: status.optional(),
  };
  return adapt(convert(z.object(whole)), kind);
}

/** Into the subset that Kubernetes' tools read. */
function adapt(schema: JsonObject, path: string): JsonObject {
  const given = path.endsWith('.providerSpec.value') ? providerSpecSchema() : schema;
  const { properties, items, additionalProperties: rest, anyOf } = given;
  const closed = isJsonObject(rest) && Object.keys(rest).length > 0;
  const fields = Object.keys(objectAt(properties)).map((name) => [
    name,
    adapt(objectAt(properties, name), `${path}.${name}`),
  ]);
  return Object.assign(
    // The patterns are JavaScript's, and Go cannot compile them all.
    withoutKeys(given, ['pattern', 'propertyNames', 'additionalProperties', 'properties']),
    fields.length > 0 && { properties: Object.fromEntries(fields) },
    isJsonObject(items) && { items: adapt(items, `${path}[]`) },
    rest && (closed ? { additionalProperties: adapt(rest, `${path}[]`) } : OPEN),
    anyOf && (/\.max(?:Unhealthy|Disrupted)$/.test(path) ? { 'x-kubernetes-int-or-string': true } : OPEN),
    { description: describeField(path) ?? given.description },
    ...EXTENSIONS.filter(([pattern]) => pattern.test(path)).map(([, extension]) => extension),
  );
}

/** The fields of all clouds. One that several have is left open, since they shape it differently. */
function providerSpecSchema(): JsonObject {
  const all = Object.values(CLOUDS).flatMap(({ title, schemas }) => {
    const properties = objectAt(convert(schemas.providerSpec), 'properties');
    return Object.keys(properties).map((name) => ({ name, title, schema: objectAt(properties, name) }));
  });
  const fields = [...groupBy(all, ({ name }) => name)].map(([name, [{ title, schema }, ...others]]) => {
    if (others.length === 0)
      return [name, { description: `For ${title}.`, ...withoutKeys(schema, ['default']) }];
    const type = others.every((other) => other.schema.type === schema.type) ? schema.type : undefined;
    const clouds = others.length === 1 ? 'both' : 'several';
    return [name, { description: `For ${clouds} clouds.`, type, ...OPEN }];
  });
  return { ...OPEN_OBJECT, properties: Object.fromEntries(fields) };
}
