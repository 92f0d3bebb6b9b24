import { cloudOf } from '../../providers/clouds.js';
import { canonicalProviderId } from '../../providers/provider-id.js';
import { read } from '../../schema/read.js';
import type { Report } from '../../schema/report.js';
import { HOOK_STAGES, Label } from '../../schema/well-known.js';
import {
  isJsonObject,
  type Json,
  type JsonObject,
  jsonEqual,
  textAt,
  valueAt,
  withoutKeys,
} from '../../util/json.js';
import { type MachineSpec, machineSpecSchema } from '../machine.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import { admitProviderSpec, type ProviderSpecFacts } from './provider-spec.js';

/** The number of characters that follow a generateName. */
const GENERATED_SUFFIX_LENGTH = 5;
const LONGEST_GENERATED_NAME = 63;

/** A long prefix is cut. */
export const generatedLength = (prefixLength: number) =>
  Math.min(prefixLength + GENERATED_SUFFIX_LENGTH, LONGEST_GENERATED_NAME);

/** Every Machine says which cluster it belongs to. */
export function withClusterLabel(
  labels: Record<string, string>,
  { infrastructure }: AdmissionContext,
  report: Report,
): Record<string, string> {
  const cluster = labels[Label.cluster] || infrastructure?.infrastructureName;
  if (cluster) return { ...labels, [Label.cluster]: cluster };
  report.error(`needs the label ${Label.cluster}, unless an Infrastructure gives status.infrastructureName`);
  return labels;
}

/** Reads the providerSpec of a Machine's spec, even if the rest of that spec is faulty. */
export function readProviderSpec(
  spec: Json | undefined,
  facts: ProviderSpecFacts,
  report: Report,
): JsonObject | undefined {
  const value = valueAt(spec, 'providerSpec', 'value');
  return isJsonObject(value)
    ? admitProviderSpec(value, facts, report.at('providerSpec', 'value'))
    : undefined;
}

/** The rules that a Machine shares with a set's template. */
export function checkMachineSpec({ lifecycleHooks, taints }: MachineSpec, report: Report): void {
  for (const stage of HOOK_STAGES) {
    report.at('lifecycleHooks', stage).eachRepeat(
      lifecycleHooks?.[stage],
      (hook) => hook.name,
      (at) => at.at('name').error('an earlier hook has the same name'),
    );
  }
  report.at('taints').eachRepeat(
    taints,
    ({ key, effect }) => `${key}:${effect}`,
    (at) => at.error('an earlier taint has the same key and effect'),
  );
}

export function admitMachineSpec(
  given: Json | undefined,
  { name, generateName, namespace, labels }: Manifest['metadata'],
  context: AdmissionContext,
  report: Report,
): JsonObject | undefined {
  const nameLength = name.length || generatedLength(generateName.length);
  const outer = read(machineSpecSchema, given, report);
  const stored = context.current?.spec;
  const facts = {
    nameLength,
    nameStem: name || generateName,
    namespace,
    labels,
    infrastructure: context.infrastructure,
    hasSecret: context.hasSecret,
    storedKind: textAt(stored, 'providerSpec', 'value', 'kind'),
    asksForLaunch: (admitted: JsonObject) =>
      !textAt(stored ?? given, 'providerID') &&
      !jsonEqual(admitted, valueAt(stored, 'providerSpec', 'value')),
  };
  const value = readProviderSpec(given, facts, report);
  if (!outer || !value) return undefined;

  const spec = { ...outer, providerSpec: { value } };
  checkMachineSpec(spec, report);
  const current = context.current?.spec as MachineSpec | undefined;
  if (current && value.kind !== textAt(current.providerSpec.value, 'kind')) {
    report.at('providerSpec', 'value', 'kind').error('cannot change; a Machine stays in its cloud');
  }
  if (current && context.deleting) checkNoNewHooks(spec, current, report.at('lifecycleHooks'));
  checkProviderId(spec, current, report.at('providerID'));

  const providerID = current ? current.providerID : spec.providerID;
  return providerID ? { ...spec, providerID } : withoutKeys(spec, ['providerID']);
}

function checkProviderId(
  { providerID, providerSpec }: MachineSpec,
  current: MachineSpec | undefined,
  report: Report,
) {
  if (!providerID) return;
  if (!current) {
    const { ids } = cloudOf(providerSpec.value);
    if (!ids.parse(providerID)) report.error(`must have the form ${ids.form}`);
  } else if (!current.providerID) {
    report.error('cannot be added to an existing Machine; give it when the Machine is created');
  } else if (canonicalProviderId(providerID) !== canonicalProviderId(current.providerID)) {
    report.error(`cannot change; it is ${current.providerID}`);
  }
}

function checkNoNewHooks(spec: MachineSpec, current: MachineSpec, report: Report): void {
  for (const stage of HOOK_STAGES) {
    const owners = new Map(current.lifecycleHooks?.[stage]?.map(({ name, owner }) => [name, owner]));
    spec.lifecycleHooks?.[stage]?.forEach(({ name, owner }, index) => {
      if (owners.get(name) === owner) return;
      report.at(stage, index).error('a hook cannot be added or changed while the Machine is being deleted');
    });
  }
}
