// A Machine whose size was chosen has its set's template, but for the instance type.
import { cloudOf } from '../../providers/clouds.js';
import type { MachineSetSpec } from '../../resources/machine-set.js';
import { SetOption } from '../../resources/set-options.js';
import type { JsonObject } from '../../util/json.js';

type Template = MachineSetSpec['template'];

interface Sized {
  annotations: Record<string, string>;
  spec: { providerSpec: { value: JsonObject } };
}

export const instanceTypeIn = (value: JsonObject) => cloudOf(value).machine.instanceTypeOf(value);

export const isSameType = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

/** Undefined also once a user has given the Machine another type. */
export function chosenTypeOf({ annotations, spec }: Sized): string | undefined {
  const chosen = annotations[SetOption.chosenType];
  return chosen && isSameType(chosen, instanceTypeIn(spec.providerSpec.value)) ? chosen : undefined;
}

/** One object for each value and type, so that what is memoized by object stays so. */
const variants = new WeakMap<JsonObject, Map<string, JsonObject>>();

export function withInstanceType(value: JsonObject, instanceType: string): JsonObject {
  const known = variants.get(value) ?? new Map<string, JsonObject>();
  const variant = known.get(instanceType) ?? {
    ...value,
    [cloudOf(value).machine.instanceTypeField]: instanceType,
  };
  variants.set(value, known.set(instanceType, variant));
  return variant;
}

/** The template itself, for an empty type. */
export function sizedTemplate(template: Template, instanceType: string): Template {
  if (!instanceType) return template;
  const { metadata, spec } = template;
  return {
    metadata: {
      ...metadata,
      annotations: { ...metadata?.annotations, [SetOption.chosenType]: instanceType },
    },
    spec: { ...spec, providerSpec: { value: withInstanceType(spec.providerSpec.value, instanceType) } },
  };
}
