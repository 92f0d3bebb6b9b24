// Keeps the templates of a set's unseen sizes from one decision to the next. There can be hundreds.
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { NodeTemplate } from './template.js';

export type Templates = Map<string, NodeTemplate | undefined>;

const kept = new WeakMap<object, { inputs: unknown[]; templates: Templates }>();

/** `inputs` is all that the templates are made from. They start anew once one of them is not identical. */
export function estimatesFor({ ref }: MachineSet, inputs: unknown[]): Templates {
  const known = kept.get(ref);
  if (known?.inputs.length === inputs.length && known.inputs.every((each, index) => each === inputs[index]))
    return known.templates;
  const templates: Templates = new Map();
  kept.set(ref, { inputs, templates });
  return templates;
}
