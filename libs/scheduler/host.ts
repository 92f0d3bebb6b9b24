import type {
  Container,
  DaemonSet,
  Node,
  Pod,
  ResourceRequirements,
  Taint,
  Toleration,
} from '../kube/scheduling.js';
import { oncePerObject } from './memo.js';
import { isChosen, nodeChoiceOf, untoleratedTaint } from './node-rules.js';
import { containerRequestsOf, isPodLevelResource, type Resources, resourcesOf } from './resources.js';

/** A node as the scheduler sees it, whether it exists or not. */
export interface Host {
  name: string;
  labels: Record<string, string>;
  taints: Taint[];
  unschedulable: boolean;
  allocatable: Resources;
  /** Unset for a node that exists, whose CSINode has them. */
  volumeLimits?: Record<string, number>;
}

/** The result is shared: copy it to change it. */
export const hostOf: (node: Node) => Host = oncePerObject(({ metadata, spec, status }: Node) => ({
  name: metadata.name,
  labels: metadata.labels ?? {},
  taints: spec.taints ?? [],
  unschedulable: spec.unschedulable ?? false,
  allocatable: resourcesOf(status.allocatable ?? status.capacity),
}));

/** The pods that the DaemonSet controller would create for the host. They name no node. */
export function daemonPodsFor(host: Host, daemonSets: DaemonSet[]): Pod[] {
  return daemonSets
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .filter(({ spec }) => (spec.template.spec.nodeName || host.name) === host.name)
    .map(daemonPodOf)
    .filter(
      ({ spec }) => isChosen(nodeChoiceOf(spec), host) && !untoleratedTaint(spec.tolerations ?? [], host),
    );
}

const tolerate = (effect: string, ...conditions: string[]): Toleration[] =>
  conditions.map((condition) => ({ key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect }));

const DAEMON_TOLERATIONS = [
  ...tolerate('NoExecute', 'not-ready', 'unreachable'),
  ...tolerate('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
];

const daemonPodOf = oncePerObject(({ metadata, spec: { template } }: DaemonSet): Pod => {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = metadata;
  const { containers, initContainers, tolerations = [], hostNetwork = false } = template.spec;
  const pod: Pod = {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      labels: template.metadata?.labels,
      ownerReferences: [{ kind: 'DaemonSet', name, controller: true }],
    },
    spec: {
      ...template.spec,
      containers: containers?.map((container) => withDefaults(container, hostNetwork)),
      initContainers: initContainers?.map((container) => withDefaults(container, hostNetwork)),
      tolerations: [
        ...tolerations,
        ...DAEMON_TOLERATIONS,
        ...(hostNetwork ? tolerate('NoSchedule', 'network-unavailable') : []),
      ],
    },
    status: { phase: 'Running' },
  };
  return { ...pod, spec: { ...pod.spec, resources: podLevelDefaults(pod) } };
});

/** The API server fills these in on a pod, but not on a template. */
function withDefaults(container: Container, hostNetwork: boolean): Container {
  const { resources, ports } = container;
  return {
    ...container,
    resources: { ...resources, requests: { ...resources?.limits, ...resources?.requests } },
    ports: hostNetwork ? ports?.map((port) => ({ ...port, hostPort: port.containerPort })) : ports,
  };
}

/** A pod-level limit stands in for the request, unless containers request that CPU or memory. */
function podLevelDefaults(pod: Pod): ResourceRequirements | undefined {
  const { resources } = pod.spec;
  if (!resources?.limits) return resources;
  const requested = containerRequestsOf(pod);
  const implied = Object.entries(resources.limits).filter(
    ([name]) => isPodLevelResource(name) && (name.startsWith('hugepages-') || !(name in requested)),
  );
  return { ...resources, requests: { ...Object.fromEntries(implied), ...resources.requests } };
}
