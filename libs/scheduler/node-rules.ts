// The filters that look only at the node itself: cordon, taints, selector and affinity.
import type { NodeSelectorTerm, PodSpec, Taint, Toleration } from '../kube/scheduling.js';
import type { Requirement } from '../resources/selector.js';
import { allHold, holds, requirementsOf } from '../resources/selector.js';
import type { Host } from './host.js';

export interface NodeChoice {
  selector: Requirement[];
  /** Any one must hold. */
  terms: NodeSelectorTerm[] | undefined;
}

export const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function nodeChoiceOf({ nodeSelector, affinity }: PodSpec): NodeChoice {
  return {
    selector: requirementsOf({ matchLabels: nodeSelector }),
    terms: affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
  };
}

export function isChosen({ selector, terms }: NodeChoice, host: Host): boolean {
  return allHold(selector, host.labels) && (terms?.some((term) => termHolds(term, host)) ?? true);
}

function termHolds({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, host: Host): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    allHold(matchExpressions, host.labels) &&
    // The only field that the API server allows is metadata.name.
    matchFields.every((requirement) => holds(requirement, host.name))
  );
}

export function untoleratedTaint(tolerations: readonly Toleration[], host: Host): Taint | undefined {
  for (const taint of host.taints) {
    if (taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint)) return taint;
  }
  return undefined;
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

export function whyNotNode(
  choice: NodeChoice,
  tolerations: readonly Toleration[],
  host: Host,
): string | undefined {
  if (host.unschedulable && !tolerates(tolerations, CORDON)) return 'node(s) were unschedulable';
  const taint = untoleratedTaint(tolerations, host);
  if (taint) return `node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`;
  return isChosen(choice, host) ? undefined : "node(s) didn't match Pod's node affinity/selector";
}
