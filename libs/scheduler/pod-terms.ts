// Rules that select other pods, with the scheduler's defaults filled in.
import type { Pod, PodAffinityTerm, SpreadConstraint, Toleration } from '../kube/scheduling.js';
import type { LabelSelector, Requirement } from '../resources/selector.js';
import { allHold, type Labels, labelOf, requirementsOf } from '../resources/selector.js';
import { type NodeChoice, nodeChoiceOf } from './node-rules.js';

export type NamespaceLabels = (name: string) => Labels | undefined;

/** Selects pods in the listed namespaces and in those that `namespaceLabels` selects. */
export interface PodFilter {
  labels: Requirement[];
  namespaces: string[];
  namespaceLabels?: Requirement[];
}

export interface Term {
  topologyKey: string;
  filter: PodFilter;
}

/** Which nodes take part in a spread. */
export interface Scope {
  topologyKey: string;
  requiredKeys: string[];
  choice?: NodeChoice;
  tolerations?: Toleration[];
}

export interface Spread {
  scope: Scope;
  filter: PodFilter;
  maxSkew: number;
  minDomains: number;
  selectsItself: boolean;
}

const NO_PODS: PodFilter = { labels: [], namespaces: [] };

export const namespaceOf = (pod: Pod): string => pod.metadata.namespace ?? 'default';

export function selects(filter: PodFilter, pod: Pod, labelsOfNamespace: NamespaceLabels): boolean {
  if (!allHold(filter.labels, pod.metadata.labels)) return false;
  const namespace = namespaceOf(pod);
  if (filter.namespaces.includes(namespace)) return true;
  return (
    filter.namespaceLabels !== undefined && allHold(filter.namespaceLabels, labelsOfNamespace(namespace))
  );
}

export function termsOf(pod: Pod, kind: 'podAffinity' | 'podAntiAffinity'): Term[] {
  const terms = pod.spec.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.map((term) => ({ topologyKey: term.topologyKey, filter: filterOf(term, pod) }));
}

/** A term's `matchLabelKeys` are not read: the API server has merged them into the selector. */
function filterOf(
  { labelSelector, namespaces = [], namespaceSelector }: PodAffinityTerm,
  pod: Pod,
): PodFilter {
  if (!labelSelector) return NO_PODS;
  return {
    labels: requirementsOf(labelSelector),
    namespaces: namespaces.length > 0 || namespaceSelector ? namespaces : [namespaceOf(pod)],
    namespaceLabels: namespaceSelector && requirementsOf(namespaceSelector),
  };
}

export const isHard = ({ whenUnsatisfiable }: SpreadConstraint): boolean =>
  whenUnsatisfiable === 'DoNotSchedule';

export function spreadsOf(pod: Pod): Spread[] {
  const constraints = pod.spec.topologySpreadConstraints?.filter(isHard) ?? [];
  const requiredKeys = constraints.map(({ topologyKey }) => topologyKey);
  return constraints.map(({ topologyKey, labelSelector, matchLabelKeys = [], ...constraint }) => {
    const labels = labelSelector && withOwnLabels(labelSelector, matchLabelKeys, pod);
    return {
      scope: {
        topologyKey,
        requiredKeys,
        choice: constraint.nodeAffinityPolicy === 'Ignore' ? undefined : nodeChoiceOf(pod.spec),
        tolerations: constraint.nodeTaintsPolicy === 'Honor' ? (pod.spec.tolerations ?? []) : undefined,
      },
      // The scheduler counts no pod for an empty selector.
      filter: labels?.length ? { labels, namespaces: [namespaceOf(pod)] } : NO_PODS,
      maxSkew: constraint.maxSkew,
      minDomains: constraint.minDomains ?? 1,
      selectsItself: labels !== undefined && allHold(labels, pod.metadata.labels),
    };
  });
}

function withOwnLabels(selector: LabelSelector, keys: string[], pod: Pod): Requirement[] {
  const own = keys.flatMap((key) => {
    const value = labelOf(pod.metadata.labels, key);
    return value === undefined ? [] : [{ key, operator: 'In', values: [value] }];
  });
  return [...requirementsOf(selector), ...own];
}
