// What pending pods ask a Node to have.
import type { NodeSelectorTerm, Pod } from '../../../libs/kube/scheduling.js';
import { nodeChoiceOf } from '../../../libs/scheduler/node-rules.js';
import { requestsOf } from '../../../libs/scheduler/resources.js';
import { type Storage, volumeNeedsOf } from '../../../libs/scheduler/volumes.js';

/** Tells whether one of the pods names a label's key or a resource. They are read only once that is asked. */
export function wantedBy(pods: readonly Pod[], storage: Storage): (key: string) => boolean {
  let keys: Set<string> | undefined;
  return (key) => {
    keys ??= new Set(pods.flatMap((pod) => keysWantedBy(pod, storage)));
    return keys.has(key);
  };
}

function keysWantedBy(pod: Pod, storage: Storage): string[] {
  const { selector, terms = [] } = nodeChoiceOf(pod.spec);
  const { affinities = [], provisioning = [] } = volumeNeedsOf(pod, storage) ?? {};
  const all: NodeSelectorTerm[] = [
    { matchExpressions: selector },
    ...terms,
    ...affinities.flat(),
    ...provisioning.flatMap((choice) => choice.terms ?? []),
  ];
  return [
    ...Object.keys(requestsOf(pod)),
    ...all.flatMap(({ matchExpressions = [] }) => matchExpressions.map(({ key }) => key)),
  ];
}
