import { z } from 'zod';
import type { LaunchFaults } from '../../core/gateway.js';
import type { Params } from '../../core/request-log.js';
import type { AwsCloud } from '../model/cloud.js';
import { AwsError } from '../model/errors.js';
import type { AwsService } from '../model/rate-limits.js';
import type { XmlFields } from './xml.js';

export interface ActionContext {
  cloud: AwsCloud;
  service: AwsService;
  region: string;
  accessKeyId: string;
  /** With secrets as digests. */
  params: Params;
  /** As it came, in base64. */
  userData?: string;
}

export interface Action {
  run(context: ActionContext, faults: LaunchFaults): XmlFields;
  /** The result when a fault empties it. */
  empty?: XmlFields;
  /** Throws what a dry run finds wrong with the request. */
  validate?(context: ActionContext): void;
  /** The rights that AWS asks for besides the action's own. */
  alsoNeeds?(params: Params): string[];
  /** Hears of an injected error. */
  refused?(context: ActionContext, refusal: AwsError): void;
}

export const flag = z.enum(['true', 'false']).transform((text) => text === 'true');

export const integer = (min: number, max = 2 ** 31 - 1) =>
  z
    .string()
    .regex(/^-?\d+$/, 'expected a whole number')
    .transform(Number)
    .pipe(z.number().min(min).max(max));

/** An empty list comes as an empty value, or not at all. */
export const list = <Item extends z.ZodType>(item: Item, min = 0, max = 1000) =>
  z.preprocess((value) => value || [], z.array(item).min(min).max(max));

export function readParams<Schema extends z.ZodType>(
  schema: Schema,
  context: ActionContext,
): z.output<Schema> {
  const result = schema.safeParse(context.params, { reportInput: true });
  if (result.success) return result.data;
  const { path = [], message, input } = result.error.issues[0] ?? {};
  const name = path.map((step) => (typeof step === 'number' ? step + 1 : step)).join('.');
  const missing = input === undefined || (Array.isArray(input) && input.length === 0);
  const ec2Code = missing ? 'MissingParameter' : 'InvalidParameterValue';
  const shown = typeof input === 'string' ? ` (${input})` : '';
  throw new AwsError(
    context.service === 'ec2' ? ec2Code : context.service === 'route53' ? 'InvalidInput' : 'ValidationError',
    missing
      ? `The request must contain the parameter ${name}`
      : `Value${shown} for parameter ${name} is invalid. ${message}`,
  );
}
