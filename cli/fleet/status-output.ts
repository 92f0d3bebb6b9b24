import {
  type FleetCost,
  Severity,
  type StatusResponse,
  type Trouble,
} from '../../libs/gen/drover/v1/advice.js';
import { formatAge } from '../../libs/resources/columns.js';
import { lastWord } from '../../libs/util/enums.js';
import { counted } from '../../libs/util/text.js';
import { timestamp } from '../../libs/views/metadata.js';
import { errorData, oneLine } from '../advice/explain.js';
import { removalData } from '../commands/removals.js';
import { tableLines } from '../output/table.js';
import { type Line, toned, toneOfPhase } from '../style.js';

/** Of removals, and of each trouble's objects. */
export const MOST_LISTED = 5;
const MOST_TROUBLES = 10;

const heading = (text: string) => toned('strong', text.padEnd(10));
const UNDER = heading('');

export function statusLines(status: StatusResponse): Line[] {
  const { observing, troubles, time } = status;
  const untold = troubles.length - MOST_TROUBLES;
  return [
    ...(observing ? [[heading('Mode'), toned('caution', 'observe-only')]] : []),
    ...fleetLines(status),
    [heading('Cost'), describeCost(status.cost)],
    ...removalLines(status),
    [heading('Troubles'), troubles.length > 0 ? String(troubles.length) : toned('good', 'none')],
    ...troubles.slice(0, MOST_TROUBLES).flatMap((trouble) => [[], ...troubleLines(trouble, time)]),
    ...(untold > 0 ? [[], [`"drover status -o yaml" also has the other ${untold}.`]] : []),
  ];
}

function fleetLines({ machines, machineSets, desired, ready, phases }: StatusResponse): Line[] {
  if (machines + machineSets === 0)
    return [[heading('Fleet'), 'empty; add a MachineSet with "drover apply -f FILE"']];
  const nodes = ready === undefined ? 'no cluster is attached' : `${counted(ready, 'Node')} ready`;
  const counts = phases
    .filter((each) => each.machines > 0)
    .flatMap((each) => [', ', toned(toneOfPhase(each.phase), `${each.machines} ${each.phase}`)]);
  const sets = `${counted(machineSets, 'MachineSet')} with ${counted(desired, 'replica')}`;
  return [
    [heading('Fleet'), `${counted(machines, 'Machine')}, ${sets}, ${nodes}`],
    ...(machines > 0 ? [[heading('Phases'), ...counts.slice(1)]] : []),
  ];
}

function describeCost(cost: FleetCost | undefined): string {
  const { hourly = 0, monthly = 0, priced = 0, unpriced = 0, currency = '' } = cost ?? {};
  if (priced === 0)
    return unpriced > 0 ? 'unknown, since no Machine has a price; see "drover cost"' : 'nothing runs';
  const money = (amount: number, digits: number) =>
    `${amount.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits })} ${currency}`;
  const without = unpriced > 0 ? `, without ${counted(unpriced, 'Machine')} of unknown price` : '';
  return `${money(hourly, hourly < 1 ? 3 : 2)} an hour, ${money(monthly, 0)} a month${without}`;
}

function removalLines({ removals, removalCount, time }: StatusResponse): Line[] {
  const rows = removals.map(({ machine, reason, state, since, waitsFor }) => [
    machine?.name ?? '',
    reason,
    state,
    since > 0 ? formatAge(time - since) : '-',
    waitsFor,
  ]);
  const more = removalCount > removals.length ? '; "drover get removals -A" lists them all' : '';
  return [
    [heading('Removals'), `${removalCount || 'none'}${more}`],
    ...tableLines(rows).map((row) => [UNDER, ...row]),
  ];
}

function troubleLines(trouble: Trouble, now: number): Line[] {
  const { severity, about, text, also, error, nextAttemptAt, advice, objects, objectCount } = trouble;
  const level = toned(
    severity === Severity.WARNING ? 'caution' : 'bad',
    lastWord(severity).toUpperCase().padEnd(10),
  );
  const detail = (label: string, value: string): Line => [
    `${' '.repeat(10)}${`${label}:`.padEnd(14)}`,
    value,
  ];
  const names = objects.slice(0, 3).map(({ name }) => name);
  const more = objectCount > names.length ? ` and ${objectCount - names.length} more` : '';
  const wait = nextAttemptAt - now;
  return [
    [level, toned('strong', about && `${about}${objectCount > 1 ? `, such as ${names[0]}` : ''}: `), text],
    ...also.map((sentence) => detail('Also', sentence)),
    ...(objectCount > 1 ? [detail('Affects', `${names.join(', ')}${more}`)] : []),
    ...(error ? [detail('Last error', oneLine(error))] : []),
    ...(nextAttemptAt > 0
      ? [detail('Next attempt', wait >= 1000 ? `in ${formatAge(wait)}` : 'due now')]
      : []),
    ...(advice ? [detail('What to do', advice)] : []),
  ];
}

export function statusData(status: StatusResponse) {
  const { time, observing, machineSets, desired, machines, ready, phases, cost, removals, troubles } = status;
  const isKnown = cost && (cost.priced > 0 || cost.unpriced === 0);
  return {
    time: timestamp(time),
    observeOnly: observing !== '',
    machineSets,
    desired,
    machines,
    ready,
    phases: Object.fromEntries(phases.map((each) => [each.phase, each.machines])),
    cost: isKnown ? cost : { ...cost, hourly: null, monthly: null },
    removals: removals.map(removalData),
    troubles: troubles.map(({ severity, text, also, error, nextAttemptAt, advice, objects }) => ({
      severity: lastWord(severity),
      text,
      also: also.length > 0 ? also : undefined,
      error: error && errorData(error),
      nextAttemptAt: nextAttemptAt > 0 ? new Date(nextAttemptAt).toISOString() : undefined,
      advice: advice || undefined,
      objects: objects.map(({ kind, namespace, name }) => ({
        kind,
        namespace: namespace || undefined,
        name,
      })),
    })),
  };
}
