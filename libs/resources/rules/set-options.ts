// The rules for Drover's own annotations on objects.

import { distance } from 'fastest-levenshtein';
import { cloudOf, providerOfKind } from '../../providers/clouds.js';
import { parseDuration } from '../../schema/duration.js';
import { quote } from '../../schema/messages.js';
import type { Report } from '../../schema/report.js';
import { type JsonObject, objectAt } from '../../util/json.js';
import { OPTIMIZE_COST } from '../autoscalers.js';
import { Guard, isProtected } from '../guards.js';
import { faultsInPatterns } from '../instance-types.js';
import { MAX_REPLICAS } from '../limits.js';
import type { Manifest } from '../manifest.js';
import { readNodeGroup } from '../node-group.js';
import {
  asksForRelease,
  DEFAULT_MAX_SURGE,
  DEFAULT_MAX_UNAVAILABLE,
  MOVES,
  ROLLING_UPDATE,
  rollsOut,
  SetOption,
} from '../set-options.js';
import { checkGuardPlacement } from './guards.js';

interface Rule {
  expected: string;
  accepts(value: string): boolean;
}

const LONGEST_DEADLINE_MS = 30 * 24 * 3_600_000;
const TYPO_DISTANCE = 2;

const oneOf = (...values: string[]): Rule => ({
  expected: values.map(quote).join(' or '),
  accepts: (value) => values.includes(value),
});

const amount: Rule = {
  expected: `a whole number up to ${MAX_REPLICAS}, or a percentage from 0% to 100%`,
  accepts: (value) =>
    /^\d+%?$/.test(value) && Number.parseInt(value, 10) <= (value.endsWith('%') ? 100 : MAX_REPLICAS),
};

const timeLimit: Rule = {
  expected: 'a duration from 1s to 720h, such as 20m',
  accepts: (value) => {
    const ms = parseDuration(value) ?? 0;
    return ms >= 1000 && ms <= LONGEST_DEADLINE_MS;
  },
};

const onOrOff = oneOf('true', 'false');

const GUARDS = Object.fromEntries(Object.values(Guard).map((name) => [name, onOrOff]));

const ON_MACHINES: Record<string, Rule> = {
  [SetOption.release]: onOrOff,
  [SetOption.trial]: {
    expected: 'a duration such as 15m',
    accepts: (value) => (parseDuration(value) ?? 0) > 0,
  },
  [SetOption.drainTimeout]: timeLimit,
};

const LIMITS: Record<string, Rule> = {
  [SetOption.maxSurge]: amount,
  [SetOption.maxUnavailable]: amount,
  [SetOption.deadline]: timeLimit,
};

const ON_SETS: Record<string, Rule> = {
  ...ON_MACHINES,
  ...LIMITS,
  [SetOption.strategy]: oneOf(ROLLING_UPDATE, 'OnDelete'),
  [SetOption.paused]: onOrOff,
  [SetOption.followImage]: onOrOff,
  [SetOption.maxAge]: {
    expected: 'a duration of at least 1m, such as 720h',
    accepts: (value) => (parseDuration(value) ?? 0) >= 60_000,
  },
  // Its faults have their own words.
  [SetOption.instanceTypes]: { expected: '', accepts: () => true },
  [SetOption.takeOver]: oneOf('wait', 'skip'),
  [SetOption.move]: oneOf(...MOVES),
};

const HOMES = [
  [SetOption.instanceTypes, 'MachineSet'],
  [OPTIMIZE_COST, 'ClusterAutoscaler'],
] as const;

export function checkOptions(manifest: Manifest, report: Report): void {
  const { kind, spec } = manifest;
  const { annotations } = manifest.metadata;
  const at = report.at('metadata', 'annotations');
  checkValues(annotations, GUARDS, at);
  checkGuardPlacement(manifest, report);
  if (kind === 'ClusterAutoscaler') checkValues(annotations, { [OPTIMIZE_COST]: onOrOff }, at);
  for (const [key, home] of HOMES)
    if (kind !== home && Object.hasOwn(annotations, key))
      at.at(key).error(`belongs on ${home === 'MachineSet' ? 'a' : 'the'} ${home}`);
  if (kind !== 'Machine' && kind !== 'MachineSet') return;
  checkValues(annotations, kind === 'Machine' ? ON_MACHINES : ON_SETS, at);
  if (asksForRelease(annotations)) {
    at.at(SetOption.release).warn(
      kind === 'Machine'
        ? 'when this Machine is deleted, its VM is left running'
        : 'the set now creates and deletes no Machine, and when it or one of them is deleted, the VMs are left running',
    );
  }
  if (kind === 'Machine') return;

  checkLimits(annotations, at);
  for (const fault of faultsInPatterns(annotations)) at.at(SetOption.instanceTypes).error(fault);
  checkSwitches(annotations, objectAt(spec, 'template', 'spec', 'providerSpec', 'value'), at);
  for (const { annotation, message } of readNodeGroup(annotations).faults)
    at.at(annotation).warn(`has no effect, since it ${message}`);
  const inTemplate = ['template', 'metadata', 'annotations'];
  const inherited = objectAt(spec, ...inTemplate) as Record<string, string>;
  checkValues(inherited, GUARDS, report.at('spec', ...inTemplate));
  if (isProtected(inherited))
    report
      .at('spec', ...inTemplate, Guard.protect)
      .warn('protects each new Machine, so no scale-down, rollout or health check removes one');
  for (const key of Object.keys(inherited).filter((key) => Object.hasOwn(ON_SETS, key)))
    report.at('spec', ...inTemplate, key).error("belongs in the set's own metadata.annotations");
  if (Object.hasOwn(inherited, SetOption.chosenType))
    report.at('spec', ...inTemplate, SetOption.chosenType).error('is written by Drover, on Machines');
  if (Object.hasOwn(inherited, SetOption.trial))
    report.at('spec', ...inTemplate, SetOption.trial).error('is only for a Machine that has no set');
  if (Object.hasOwn(annotations, SetOption.revision))
    at.at(SetOption.revision).warn('has no effect here; it belongs in spec.template.metadata.annotations');
}

/** For a deleting object. A file that is applied a moment too soon must not end the VMs. */
export function checkReleaseStands(current: Manifest, next: Manifest, report: Report): void {
  if (!asksForRelease(current.metadata.annotations) || asksForRelease(next.metadata.annotations)) return;
  report
    .at('metadata', 'annotations', SetOption.release)
    .error('cannot be taken back while the object is being deleted; apply it once it has gone');
}

function checkValues(annotations: Record<string, string>, rules: Record<string, Rule>, report: Report): void {
  for (const [key, value] of Object.entries(annotations)) {
    const meant = Object.entries(rules).find(([name]) => resembles(key, name));
    if (!meant) continue;
    const [name, { accepts, expected }] = meant;
    // A misspelt release would end the VMs that it was to save.
    if (name !== key) report.at(key).error(`is not an option of Drover's; did you mean ${name}?`);
    else if (!accepts(value)) report.at(key).error(`must be ${expected}, not ${quote(value)}`);
  }
}

function resembles(key: string, name: string): boolean {
  return key === name.replace('rollout-', '') || distance(key.toLowerCase(), name) <= TYPO_DISTANCE;
}

function checkLimits(annotations: Record<string, string>, report: Report): void {
  const surge = annotations[SetOption.maxSurge] ?? DEFAULT_MAX_SURGE;
  const unavailable = annotations[SetOption.maxUnavailable] ?? DEFAULT_MAX_UNAVAILABLE;
  if ([surge, unavailable].every((limit) => /^0+%?$/.test(limit)))
    report.at(SetOption.maxSurge).error(`cannot be 0 while ${SetOption.maxUnavailable} is 0`);
  const idle = Object.keys(LIMITS).find((key) => Object.hasOwn(annotations, key));
  if (idle && !Object.hasOwn(annotations, SetOption.strategy))
    report.at(idle).warn(`has no effect without ${SetOption.strategy}: ${ROLLING_UPDATE}`);
}

function checkSwitches(annotations: Record<string, string>, providerSpec: JsonObject, report: Report): void {
  const on = [SetOption.paused, SetOption.followImage].filter((key) => annotations[key] === 'true');
  if (!rollsOut(annotations))
    for (const key of on)
      report.at(key).warn(`has no effect without ${SetOption.strategy}: ${ROLLING_UPDATE}`);
  // A providerSpec of an unknown kind has its own error.
  if (
    on.includes(SetOption.followImage) &&
    providerOfKind(providerSpec.kind) &&
    !cloudOf(providerSpec).machine.imageQueryOf(providerSpec)
  )
    report
      .at(SetOption.followImage)
      .warn(
        'has no effect, since the template names one fixed image; use ami.filters, or on Azure the version latest',
      );
}
