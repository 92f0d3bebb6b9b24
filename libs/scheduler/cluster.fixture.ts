// A large, nearly full cluster for benchmarks, as wire objects.
import type { DaemonSet, Node, Pod, PodSpec, Taint } from '../kube/scheduling.js';
import type { Template } from './estimate.js';
import { daemonPodsFor, hostOf } from './host.js';
import {
  awayFrom,
  HOSTNAME,
  meta,
  near,
  pod,
  requesting,
  spread,
  surroundingsOf,
  ZONE,
} from './objects.fixture.js';

export const GROUP_LABEL = 'example.com/group';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const BATCH: Taint = { key: 'example.com/batch', effect: 'NoSchedule' };
const RUNNING_APPS = 600;

export function largeCluster({
  nodes = 1000,
  running = 30_000,
  pending = 5000,
  groups = 20,
  shapes = 40,
} = {}) {
  const daemonSets = ['logs', 'network'].map(
    (name): DaemonSet => ({
      metadata: meta(name, 'system'),
      spec: {
        template: {
          metadata: { labels: { app: name } },
          spec: { ...requesting({ cpu: '100m', memory: '128Mi' }), tolerations: [{ operator: 'Exists' }] },
        },
      },
    }),
  );
  const templates = times(groups, (group): Template => {
    const host = hostOf(nodeOf(`group-${group}`, group));
    return { host, pods: daemonPodsFor(host, daemonSets) };
  });
  return {
    /** Node `i` is in group `i % groups`, which its GROUP_LABEL names. */
    nodes: times(nodes, (index) => nodeOf(`node-${index}`, index % groups)),
    running: times(running, (index) => runningPod(index, nodes, groups, running / nodes)),
    pending: times(pending, (index) => pendingPod(index, index % shapes)),
    daemonSets,
    templates,
    surroundings: surroundingsOf(),
  };
}

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));

const coresOf = (group: number) => 8 << (group % 4);

function nodeOf(name: string, group: number): Node {
  const size = { cpu: `${coresOf(group)}`, memory: `${coresOf(group) * 4}Gi`, pods: '110' };
  const labels = {
    [HOSTNAME]: name,
    [ZONE]: ZONES[group % ZONES.length] ?? '',
    [GROUP_LABEL]: `group-${group}`,
    'kubernetes.io/os': 'linux',
  };
  return {
    metadata: { ...meta(name), labels },
    spec: { taints: group % 10 === 9 ? [BATCH] : [] },
    status: { capacity: size, allocatable: size, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

function ownedPod(name: string, app: string, number: number, spec: PodSpec): Pod {
  const tolerations = ['not-ready', 'unreachable'].map((condition) => ({
    key: `node.kubernetes.io/${condition}`,
    operator: 'Exists',
    effect: 'NoExecute',
  }));
  return pod(
    { priority: 0, ...spec, tolerations: [...tolerations, ...(spec.tolerations ?? [])] },
    {
      name,
      namespace: `team-${number % 25}`,
      labels: { app, 'pod-template-hash': `hash-${number}` },
      ownerReferences: [{ kind: 'ReplicaSet', name: app, controller: true }],
    },
  );
}

/** Together, a node's pods take 97% of its CPU. */
function runningPod(index: number, nodes: number, groups: number, perNode: number): Pod {
  const node = index % nodes;
  const number = Math.floor(index / 50) % RUNNING_APPS;
  const app = `running-${number}`;
  const cpu = `${Math.floor((coresOf(node % groups) * 970) / perNode)}m`;
  const spec = {
    nodeName: `node-${node}`,
    ...requesting({ cpu, memory: '512Mi' }),
    ...(number % 10 === 0 && awayFrom(app, HOSTNAME)),
    ...(number % 10 === 1 && spread(app, ZONE)),
  };
  return { ...ownedPod(`${app}-${index}`, app, number, spec), status: { phase: 'Running' } };
}

function pendingPod(index: number, shape: number): Pod {
  const app = `pending-${shape}`;
  const rules: PodSpec[] = [
    awayFrom(app, HOSTNAME),
    spread(app, ZONE),
    spread(app, HOSTNAME),
    { nodeSelector: { [ZONE]: ZONES[shape % ZONES.length] ?? '' } },
    { tolerations: [{ key: BATCH.key, operator: 'Exists' }] },
    near(app, ZONE),
  ];
  const spec = {
    ...requesting({ cpu: `${500 + (shape % 7) * 400}m`, memory: `${512 + shape * 64}Mi` }),
    ...rules[shape % 10],
  };
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
  return { ...ownedPod(`${app}-${index}`, app, shape, spec), status: { phase: 'Pending', conditions } };
}
