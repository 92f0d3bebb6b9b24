// The options of a write, from its URL or from DeleteOptions.
import { z } from 'zod';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { FieldValidation, WriteMethod } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest } from '../../../libs/kube/status.js';
import { readBody } from '../http/body.js';
import type { Call } from '../http/exchange.js';
import { isOn } from '../http/target.js';

const VALIDATIONS = {
  Ignore: FieldValidation.IGNORE,
  Warn: FieldValidation.WARN,
  Strict: FieldValidation.STRICT,
};
const CASCADES = { Background: Cascade.BACKGROUND, Foreground: Cascade.FOREGROUND, Orphan: Cascade.ORPHAN };
const LONGEST_MANAGER = 128;

const deleteOptionsSchema = z.object({
  propagationPolicy: z.string().nullish(),
  orphanDependents: z.boolean().nullish(),
  dryRun: z.array(z.string()).nullish(),
  preconditions: z.object({ uid: z.string().nullish(), resourceVersion: z.string().nullish() }).nullish(),
});

function choose<T>(option: string, given: string, choices: Record<string, T>): T {
  const [, choice] = Object.entries(choices).find(([name]) => name === given) ?? [];
  if (choice !== undefined) return choice;
  throw badRequest(`${option} must be ${Object.keys(choices).join(' or ')}, not ${JSON.stringify(given)}`);
}

const isDryRun = (values: string[]) =>
  values.map((value) => choose('dryRun', value, { All: true })).length > 0;

export function writeOptions({ query, headers }: Call, method: WriteMethod) {
  const named = query.get('fieldManager');
  if (method === WriteMethod.APPLY && !named) throw badRequest('fieldManager is required for apply patch');
  if (named && named.length > LONGEST_MANAGER)
    throw badRequest(`fieldManager may have ${LONGEST_MANAGER} characters`);
  return {
    fieldManager: named || headers['user-agent']?.split('/')[0]?.slice(0, LONGEST_MANAGER) || 'unknown',
    force: isOn(query, 'force'),
    dryRun: isDryRun(query.getAll('dryRun')),
    fieldValidation: choose('fieldValidation', query.get('fieldValidation') || 'Warn', VALIDATIONS),
  };
}

export function deleteOptions(call: Call) {
  const { query } = call;
  const { data: given, error } = deleteOptionsSchema.safeParse(call.body ? readBody(call) : {});
  if (!given) throw badRequest(`the body is not a DeleteOptions: ${z.prettifyError(error)}`);
  const orphans = given.orphanDependents ?? isOn(query, 'orphanDependents');
  const policy =
    given.propagationPolicy ?? query.get('propagationPolicy') ?? (orphans ? 'Orphan' : 'Background');
  if (orphans && policy !== 'Orphan')
    throw badRequest('orphanDependents and propagationPolicy contradict each other');
  return {
    cascade: choose('propagationPolicy', policy, CASCADES),
    dryRun: isDryRun([...(given.dryRun ?? []), ...query.getAll('dryRun')]),
    uid: given.preconditions?.uid ?? '',
    version: given.preconditions?.resourceVersion ?? '',
  };
}
