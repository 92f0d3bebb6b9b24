import type { Pod, Toleration } from '../kube/scheduling.js';
import { allHold } from '../resources/selector.js';
import { type Footprint, footprintOf } from './footprint.js';
import { oncePerObject } from './memo.js';
import { type NodeChoice, nodeChoiceOf } from './node-rules.js';
import { namespaceOf, type Spread, spreadsOf, type Term, termsOf } from './pod-terms.js';

/** What a pod asks of a node, apart from its volumes. */
export interface Needs {
  /** Equal for equal needs. */
  key: string;
  footprint: Footprint;
  choice: NodeChoice;
  tolerations: Toleration[];
  affinity: Term[];
  spreads: Spread[];
}

export const needsOf = oncePerObject((pod: Pod): Needs => {
  const footprint = footprintOf(pod);
  const choice = nodeChoiceOf(pod.spec);
  const tolerations = pod.spec.tolerations ?? [];
  const affinity = termsOf(pod, 'podAffinity');
  const spreads = spreadsOf(pod);
  const key = JSON.stringify([
    namespaceOf(pod),
    footprint.cpu,
    footprint.memory,
    footprint.otherResources,
    footprint.ports,
    footprint.antiAffinity.map((term) => term.key),
    choice,
    tolerations,
    affinity,
    affinity.map(({ filter }) => allHold(filter.labels, pod.metadata.labels)),
    spreads,
  ]);
  return { key, footprint, choice, tolerations, affinity, spreads };
});
