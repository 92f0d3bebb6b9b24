import { z } from 'zod';
import type { Blueprint } from '../gen/drover/v1/actuator.js';
import { ErrorClass } from '../gen/drover/v1/cloud.js';
import { type InfrastructureStatus, infrastructureStatusSchema } from '../resources/infrastructure.js';
import { Report } from '../schema/report.js';
import { prune } from '../schema/walk.js';
import { messageOf, UserError } from '../util/errors.js';
import type { Json } from '../util/json.js';
import { fault } from './failure.js';

/** A providerSpec is stored with the empty values of its file, which mean "unset". */
export function parseSpec<T>(schema: z.ZodType<T>, { providerSpecJson }: Blueprint): T {
  return parse(
    z.preprocess((value: Json) => prune(value, schema, new Report(false), {}), schema),
    providerSpecJson,
    invalidSpec,
  );
}

export function invalidSpec(why: string) {
  return fault(ErrorClass.INVALID, 'InvalidProviderSpec', `providerSpec: ${why}`);
}

export function parseInfrastructure(infrastructureJson: string): InfrastructureStatus {
  return parse(infrastructureStatusSchema, infrastructureJson || '{}', invalidInfrastructure);
}

/** Not INVALID: the fault is in another object, and mending that must be enough. */
export function invalidInfrastructure(why: string) {
  return fault(ErrorClass.TRANSIENT, 'InvalidInfrastructure', `Infrastructure: ${why}`);
}

export function parseResolved<T>(schema: z.ZodType<T>, requestJson: string): T {
  return parse(schema, requestJson, () => new UserError('request_json is not a request that Resolve gave'));
}

function parse<T>(schema: z.ZodType<T>, json: string, invalid: (why: string) => Error): T {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw invalid(messageOf(error));
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, 3);
  throw invalid(issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
}
