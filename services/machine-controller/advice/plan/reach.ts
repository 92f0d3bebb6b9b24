// The changes to a template that start no rollout, and so reach only new Machines.

import type { FieldDifference } from '../../../../libs/gen/drover/v1/controller.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { ROLLING_UPDATE, rollsOut, SetOption } from '../../../../libs/resources/set-options.js';
import { isJsonObject, jsonEqual, valueAt } from '../../../../libs/util/json.js';
import { counted } from '../../../../libs/util/text.js';

const PROVIDER_SPEC = ['spec', 'providerSpec', 'value'];

/** By their path, which is the same in a template and in a Machine. */
const FIELDS: Record<string, string[]> = {
  labels: ['metadata', 'labels'],
  annotations: ['metadata', 'annotations'],
  'Node labels': ['spec', 'metadata', 'labels'],
  'Node annotations': ['spec', 'metadata', 'annotations'],
  taints: ['spec', 'taints'],
  'lifecycle hooks': ['spec', 'lifecycleHooks'],
  tags: [...PROVIDER_SPEC, 'tags'],
  credentialsSecret: [...PROVIDER_SPEC, 'credentialsSecret'],
};

/** `staying` are the members that are neither replaced nor removed. */
export function noteOnReach(
  set: MachineSet,
  staying: Machine[],
  differences: FieldDifference[],
): string | undefined {
  const changes = differences.flatMap(leavesOfChange).filter((path) => path.at(-1) !== SetOption.revision);
  const lacks = ({ labels, annotations, spec }: Machine, path: string[]) =>
    !jsonEqual(
      valueAt({ metadata: { labels, annotations }, spec }, ...path),
      valueAt(set.spec.template, ...path),
    );
  const missed = Object.entries(FIELDS).flatMap(([name, field]) => {
    const paths = changes.filter((path) => field.every((key, index) => path[index] === key));
    const machines = staying.filter((each) => paths.some((path) => lacks(each, path)));
    return machines.length > 0 ? { name, machines } : [];
  });
  if (missed.length === 0) return undefined;
  const { size } = new Set(missed.flatMap(({ machines }) => machines));
  const optIn = rollsOut(set.annotations) ? '' : `set ${SetOption.strategy}: ${ROLLING_UPDATE} and `;
  return `the change to the template's ${missed.map(({ name }) => name).join(', ')} does not reach ${counted(size, 'existing Machine')}. To replace them, ${optIn}run "drover rollout restart machineset/${set.ref.name} -n ${set.ref.namespace}"`;
}

/** The paths within the template. A map that comes or goes as a whole is one difference, but many changes. */
function leavesOfChange({
  path: [spec, template, ...path],
  beforeJson,
  afterJson,
}: FieldDifference): string[][] {
  if (spec !== 'spec' || template !== 'template') return [];
  const under = (value: unknown, at: string[]): string[][] =>
    isJsonObject(value) ? Object.entries(value).flatMap(([key, child]) => under(child, [...at, key])) : [at];
  return [beforeJson, afterJson].filter(Boolean).flatMap((json) => under(JSON.parse(json), path));
}
