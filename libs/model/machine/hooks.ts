import type { LifecycleHook } from '../../resources/machine.js';
import { Annotation } from '../../schema/well-known.js';
import type { Machine } from './state.js';

export function hooksOf(machine: Machine, stage: 'preDrain' | 'preTerminate'): LifecycleHook[] {
  return machine.spec.lifecycleHooks?.[stage] ?? [];
}

export function isExcludedFromDrain(machine: Machine): boolean {
  return Object.hasOwn(machine.annotations, Annotation.excludeNodeDraining);
}

/**
 * A Machine with no Node skips the drain, and its pre-drain hooks with it. One that was taken over
 * may well run a Node that Drover has not seen, such as an etcd member, so its hooks hold.
 */
export function drainIsHeld(machine: Machine): boolean {
  const mayHaveNode = machine.node !== undefined || machine.vm?.takenOver === true;
  return mayHaveNode && !isExcludedFromDrain(machine) && hooksOf(machine, 'preDrain').length > 0;
}

export function terminationIsHeld(machine: Machine): boolean {
  return hooksOf(machine, 'preTerminate').length > 0;
}
