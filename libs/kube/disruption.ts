// Whether the eviction API would let a pod go, by the API server's own rules.

import { type LabelSelector, matches } from '../resources/selector.js';
import type { KubeObject, ObjectMeta } from './objects.js';
import { isFinished, isPodReady } from './pods.js';
import type { Pod } from './scheduling.js';

export interface PodBudget extends KubeObject {
  metadata: ObjectMeta & { generation?: number };
  spec: { selector?: LabelSelector; unhealthyPodEvictionPolicy?: string };
  status?: {
    observedGeneration?: number;
    disruptionsAllowed?: number;
    currentHealthy?: number;
    desiredHealthy?: number;
  };
}

/** An empty selector selects every pod of the namespace, and a missing one none. */
export function budgetsOn(pod: Pod, budgets: readonly PodBudget[]): PodBudget[] {
  return budgets.filter(
    ({ metadata, spec }) =>
      metadata.namespace === pod.metadata.namespace &&
      spec.selector !== undefined &&
      matches(spec.selector, pod.metadata.labels ?? {}),
  );
}

/** Empty if the pod may go. Several budgets on one pod always hold it, whatever they allow. */
export function budgetsHolding(pod: Pod, budgets: readonly PodBudget[]): PodBudget[] {
  if (isFinished(pod) || pod.status.phase === 'Pending' || pod.metadata.deletionTimestamp) return [];
  const selecting = budgetsOn(pod, budgets);
  return selecting.length > 1 ? selecting : selecting.filter((budget) => !letsGo(budget, pod));
}

function letsGo({ metadata, spec, status = {} }: PodBudget, pod: Pod): boolean {
  const { observedGeneration = 0, disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status;
  if (!isPodReady(pod)) {
    if (spec.unhealthyPodEvictionPolicy === 'AlwaysAllow') return true;
    if (desiredHealthy > 0 && currentHealthy >= desiredHealthy) return true;
  }
  return observedGeneration >= (metadata.generation ?? 0) && disruptionsAllowed > 0;
}

/** Follows the pod's name. */
export function describeHolding(holding: readonly PodBudget[]): string {
  const names = holding.map(({ metadata }) => metadata.name).sort();
  return names.length > 1
    ? `is selected by the disruption budgets ${names.join(' and ')}, and Kubernetes evicts no pod that has more than one`
    : `is held by the disruption budget ${names.join()}`;
}
