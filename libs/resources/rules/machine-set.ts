import { read } from '../../schema/read.js';
import type { Report } from '../../schema/report.js';
import { type Json, type JsonObject, jsonEqual, objectAt, textAt, valueAt } from '../../util/json.js';
import { type MachineSetSpec, machineSetSpecSchema } from '../machine-set.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import { formatSelector, matches } from '../selector.js';
import { checkMachineSpec, generatedLength, readProviderSpec, withClusterLabel } from './machine.js';

export function admitMachineSetSpec(
  given: Json | undefined,
  { name, generateName, namespace }: Manifest['metadata'],
  context: AdmissionContext,
  report: Report,
): JsonObject | undefined {
  const outer = read(machineSetSpecSchema, given, report);
  const atLabels = report.at('template', 'metadata', 'labels');
  const atSpec = report.at('template', 'spec');
  const labels = outer && withClusterLabel(outer.template.metadata?.labels ?? {}, context, atLabels);
  const ownLength = name.length || generatedLength(generateName.length);
  const facts = {
    nameLength: generatedLength(ownLength + 1),
    nameStem: name || generateName,
    namespace,
    asksForLaunch: (admitted: JsonObject) =>
      !jsonEqual(admitted, valueAt(context.current?.spec, 'template', 'spec', 'providerSpec', 'value')),
    labels: labels ?? objectAt(given, 'template', 'metadata', 'labels'),
    infrastructure: context.infrastructure,
    hasSecret: context.hasSecret,
    storedKind: textAt(context.current?.spec, 'template', 'spec', 'providerSpec', 'value', 'kind'),
  };
  const value = readProviderSpec(valueAt(given, 'template', 'spec'), facts, atSpec);
  if (!outer || !labels) return undefined;

  checkSelector(outer, labels, context.current?.spec as MachineSetSpec | undefined, report);
  const { providerID, ...machine } = outer.template.spec;
  if (providerID) atSpec.at('providerID').error('must not be in a template, since it names one VM');
  checkMachineSpec(machine, atSpec);
  if (!value) return undefined;

  const template = {
    metadata: { ...outer.template.metadata, labels },
    spec: { ...machine, providerSpec: { value } },
  };
  return { ...outer, template } as JsonObject;
}

function checkSelector(
  { selector }: MachineSetSpec,
  labels: Record<string, string>,
  current: MachineSetSpec | undefined,
  report: Report,
): void {
  const text = formatSelector(selector);
  if (text === '') {
    report.at('selector').error('must not be empty, or the set would claim every Machine');
  } else if (current && text !== formatSelector(current.selector)) {
    report.at('selector').error(`cannot change; it is ${formatSelector(current.selector)}`);
  } else if (!matches(selector, labels)) {
    const unmet = {
      matchLabels: Object.fromEntries(
        Object.entries(selector.matchLabels ?? {}).filter(([key, value]) => labels[key] !== value),
      ),
      matchExpressions: selector.matchExpressions?.filter(
        (part) => !matches({ matchExpressions: [part] }, labels),
      ),
    };
    report
      .at('template', 'metadata', 'labels')
      .error(`must match spec.selector, which needs ${formatSelector(unmet)}`);
  }
}
