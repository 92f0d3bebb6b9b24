// A watched copy of all that decides where pods can run.
import { setMaxListeners } from 'node:events';
import type { KubeApi } from '../../../libs/kube/api.js';
import type { PodBudget } from '../../../libs/kube/disruption.js';
import { Informer, type InformerOptions } from '../../../libs/kube/informer.js';
import { type KubeObject, sameButForVersion } from '../../../libs/kube/objects.js';
import { UNFINISHED } from '../../../libs/kube/pods.js';
import type {
  CsiDriver,
  CsiNode,
  DaemonSet,
  Node,
  PersistentVolume,
  Pod,
  StorageClass,
  VolumeClaim,
} from '../../../libs/kube/scheduling.js';
import { footprintOf } from '../../../libs/scheduler/footprint.js';
import { shapeOf, trimPod } from '../../../libs/scheduler/shape.js';
import { surroundingsIn } from '../../../libs/scheduler/surroundings.js';
import { DEFAULT_NAMESPACE, PRIORITIES } from '../../../libs/schema/well-known.js';
import type { MonotonicClock } from '../../../libs/util/clock.js';
import { readPriorities } from '../priorities.js';
import type { ClusterSnapshot } from '../world.js';

const CONTROLLERS = {
  ReplicationController: '/api/v1/replicationcontrollers',
  ReplicaSet: '/apis/apps/v1/replicasets',
  StatefulSet: '/apis/apps/v1/statefulsets',
  Job: '/apis/batch/v1/jobs',
};

interface Controller extends KubeObject {
  spec?: { replicas?: number };
  status?: { replicas?: number };
  owes?: boolean;
}

interface WatchListener {
  podChanged(before: Pod | undefined, after: Pod | undefined): void;
  /** Whether a ReplicaSet has yet to make some of its pods. */
  podsOwed?(uid: string, owes: boolean): void;
  changed(): void;
  failed(path: string, error: unknown): void;
}

export interface ClusterWatch {
  /** Undefined unless every watch is fresh, or optional and forbidden. */
  snapshot(inspections: ClusterSnapshot['inspections']): ClusterSnapshot | undefined;
  relistNodes(): Promise<void>;
}

export function watchCluster(
  api: KubeApi,
  listener: WatchListener,
  now: () => number,
  stop: AbortSignal,
  timers: MonotonicClock,
): ClusterWatch {
  // Each watch listens for the end, and there are more than Node warns about.
  setMaxListeners(0, stop);
  const all: { fresh: boolean; forbidden: boolean }[] = [];
  function watch<T extends KubeObject>(path: string, options: Partial<InformerOptions<T>> = {}): Informer<T> {
    const informer = new Informer<T>(api, {
      timers,
      path,
      trim: withoutBookkeeping,
      onFresh: listener.changed,
      onFailure: (error) => listener.failed(path, error),
      ...options,
    });
    all.push(informer);
    void informer.run(stop);
    return informer;
  }

  let priorityTable: ClusterSnapshot['priorityTable'];
  let nodesListedAt = 0;
  const nodes = watch<Node>('/api/v1/nodes', {
    trim: trimNode,
    onChange: (before, after) => sameButForVersion(before, after) || listener.changed(),
  });
  const pods = watch<Pod>('/api/v1/pods', {
    query: { fieldSelector: UNFINISHED },
    trim: prepared,
    onChange: listener.podChanged,
  });
  const namespaces = watch('/api/v1/namespaces');
  const claims = watch<VolumeClaim>('/api/v1/persistentvolumeclaims');
  const volumes = watch<PersistentVolume>('/api/v1/persistentvolumes');
  const classes = watch<StorageClass>('/apis/storage.k8s.io/v1/storageclasses');
  const csiNodes = watch<CsiNode>('/apis/storage.k8s.io/v1/csinodes', {
    optional: true,
    onChange: listener.changed,
  });
  const csiDrivers = watch<CsiDriver>('/apis/storage.k8s.io/v1/csidrivers', { optional: true });
  const budgets = watch<PodBudget>('/apis/policy/v1/poddisruptionbudgets');
  const daemonSets = watch<DaemonSet>('/apis/apps/v1/daemonsets');
  const replicaSets: Partial<InformerOptions<Controller>> = {
    trim: (each) => ({
      ...identityOf(each),
      owes: (each.spec?.replicas ?? 0) > (each.status?.replicas ?? 0),
    }),
    onChange: (before, after) =>
      listener.podsOwed?.((after ?? before)?.metadata.uid ?? '', after?.owes ?? false),
  };
  const controllers = new Map<string, { get(key: string): unknown }>([
    ['DaemonSet', daemonSets],
    ...Object.entries(CONTROLLERS).map(
      ([kind, path]) =>
        [kind, watch<Controller>(path, kind === 'ReplicaSet' ? replicaSets : { trim: identityOf })] as const,
    ),
  ]);
  watch<KubeObject & { data?: { priorities?: string } }>(
    `/api/v1/namespaces/${DEFAULT_NAMESPACE}/configmaps`,
    {
      query: { fieldSelector: `metadata.name=${PRIORITIES}` },
      onChange(_, after) {
        priorityTable = after && readPriorities(after.data?.priorities ?? '');
        listener.changed();
      },
    },
  );

  return {
    snapshot(inspections) {
      if (!all.every(({ fresh, forbidden }) => fresh || forbidden)) return undefined;
      return {
        uid: namespaces.get('kube-system')?.metadata.uid ?? '',
        nodes: nodes.all(),
        nodesListedAt,
        pods: pods.all(),
        daemonSets: daemonSets.all(),
        budgets: budgets.all(),
        priorityTable,
        inspections,
        hasController: (kind, namespace, name) =>
          controllers.get(kind)?.get(`${namespace}/${name}`) !== undefined,
        blindToDrivers: csiNodes.forbidden || csiDrivers.forbidden,
        tracksCapacity: (driver) => csiDrivers.get(driver)?.spec.storageCapacity ?? false,
        surroundings: surroundingsIn({ namespaces, claims, volumes, classes, csiNodes }),
      };
    },
    async relistNodes() {
      const began = now();
      await nodes.refresh();
      nodesListedAt = began;
    },
  };
}

function withoutBookkeeping<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** Works out now what a decision will ask of the pod, so that the first one is as quick as the rest. */
export function prepared(whole: Pod): Pod {
  const pod = trimPod(whole);
  footprintOf(pod);
  if (!pod.spec.nodeName) shapeOf(pod);
  return pod;
}

function identityOf({
  metadata: { namespace, name, uid, resourceVersion, creationTimestamp },
}: KubeObject): KubeObject {
  return { metadata: { namespace, name, uid, resourceVersion, creationTimestamp } };
}

function trimNode(node: Node): Node {
  const { capacity, allocatable, conditions } = node.status;
  const status = {
    capacity,
    allocatable,
    conditions: conditions?.map(({ type, status }) => ({ type, status })),
  };
  return { ...withoutBookkeeping(node), status };
}
