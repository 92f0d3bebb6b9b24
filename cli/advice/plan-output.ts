import type { CostChange, PlanResponse } from '../../libs/gen/drover/v1/advice.js';
import { ApplyOutcome, type FieldDifference, type Finding } from '../../libs/gen/drover/v1/controller.js';
import { hasFailed } from '../../libs/providers/aspects.js';
import type { KindName } from '../../libs/resources/kinds.js';
import { lastWord } from '../../libs/util/enums.js';
import { formatPath } from '../../libs/util/field-path.js';
import { counted } from '../../libs/util/text.js';
import { amountOf } from '../../libs/views/cost.js';
import { qualifiedName } from '../output/objects.js';
import { checkData, checkLines } from './checks.js';
import { describeAmount } from './cost-output.js';

export function planLines({
  object,
  outcome,
  differences,
  machines,
  checks,
  notes,
  cost,
}: PlanResponse): string[] {
  const fate = outcome === ApplyOutcome.UNCHANGED ? 'is unchanged' : `would be ${lastWord(outcome)}`;
  const named = (verb: string, names: string[] = []) =>
    names.length > 0 ? [`${verb} ${counted(names.length, 'Machine')}: ${names.join(', ')}`] : [];
  const details = [
    ...differences.map(differenceLine),
    ...(machines?.create ? [`creates ${counted(machines.create, 'Machine')}`] : []),
    ...named('adopts', machines?.adopt),
    ...named('removes', machines?.remove),
    ...named(object?.kind === 'MachineSet' ? 'rolls out, replacing' : 'replaces', machines?.replace),
    ...(cost ? [`cost: ${describeCost(cost)}`] : []),
    ...notes.map((note) => `note: ${note}`),
    // A failure's whole message goes to standard error, with its place in the input.
    ...checks.flatMap((check) => checkLines(check, hasFailed(check) ? check.error?.code : undefined)),
  ];
  const title = `${qualifiedName(object?.kind as KindName, object?.name ?? '')} ${fate}`;
  return [title, ...details.map((line) => `  ${line}`)];
}

function differenceLine({ path, beforeJson, afterJson }: FieldDifference): string {
  if (beforeJson && afterJson) return `~ ${formatPath(path)}: ${beforeJson} -> ${afterJson}`;
  return `${afterJson ? '+' : '-'} ${formatPath(path)}: ${afterJson || beforeJson}`;
}

function describeCost({ hourly, unpriced, currency }: CostChange): string {
  if (hourly === undefined) return 'unknown';
  const amount = amountOf(Math.abs(hourly));
  const known =
    amount.hourly === 0 ? 'the same' : `${hourly > 0 ? 'up' : 'down'} by ${describeAmount(amount, currency)}`;
  return unpriced > 0 ? `${known}, without ${counted(unpriced, 'Machine')} of unknown price` : known;
}

function totalCost(responses: PlanResponse[]): CostChange | undefined {
  const changes = responses.flatMap(({ cost }) => cost ?? []);
  const known = changes.flatMap(({ hourly }) => hourly ?? []);
  const hourly = known.length > 0 ? known.reduce((sum, each) => sum + each) : undefined;
  return (
    changes[0] && { ...changes[0], hourly, unpriced: changes.reduce((sum, each) => sum + each.unpriced, 0) }
  );
}

function costData(cost: CostChange | undefined) {
  return (
    cost && {
      ...cost,
      ...(cost.hourly === undefined ? { hourly: null, monthly: null } : amountOf(cost.hourly)),
    }
  );
}

function totals(responses: PlanResponse[]) {
  const sum = (amountOf: (response: PlanResponse) => number | undefined) =>
    responses.reduce((total, each) => total + (amountOf(each) ?? 0), 0);
  return {
    create: sum(({ machines }) => machines?.create),
    remove: sum(({ machines }) => machines?.remove.length),
    replace: sum(({ machines }) => machines?.replace.length),
    refused: sum(({ outcome }) => Number(outcome === ApplyOutcome.REFUSED)),
    failedChecks: sum(({ checks }) => checks.filter(hasFailed).length),
  };
}

export function totalsOf(responses: PlanResponse[]): string {
  const { create, remove, replace, refused, failedChecks } = totals(responses);
  const cost = totalCost(responses);
  return [
    `Machines: ${create} to create, ${remove} to remove, ${replace} to replace.`,
    ...(cost ? [`Cost: ${describeCost(cost)}.`] : []),
    ...(refused > 0 ? [`${counted(refused, 'object')} would be refused.`] : []),
    ...(failedChecks > 0 ? [`${counted(failedChecks, 'check')} failed.`] : []),
    'Nothing was changed.',
  ].join(' ');
}

export function planData(responses: PlanResponse[]) {
  const findings = (all: Finding[]) => all.map(({ path, message }) => ({ path: formatPath(path), message }));
  const parsed = (json: string): unknown => (json ? JSON.parse(json) : undefined);
  const objects = responses.map(
    ({ object, outcome, differences, machines, checks, notes, cost, warnings, errors }) => ({
      kind: object?.kind,
      namespace: object?.namespace || undefined,
      name: object?.name,
      outcome: lastWord(outcome),
      differences: differences.map(({ path, beforeJson, afterJson }) => ({
        path: formatPath(path),
        before: parsed(beforeJson),
        after: parsed(afterJson),
      })),
      machines,
      cost: costData(cost),
      notes,
      checks: checks.map(checkData),
      warnings: findings(warnings),
      errors: findings(errors),
    }),
  );
  return { objects, totals: { ...totals(responses), cost: costData(totalCost(responses)) } };
}
