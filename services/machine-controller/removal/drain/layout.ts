// A direct read of all that decides where pods can run.
import type { KubeApi } from '../../../../libs/kube/api.js';
import { listAll } from '../../../../libs/kube/informer.js';
import { type KubeObject, qualifiedName } from '../../../../libs/kube/objects.js';
import { UNFINISHED } from '../../../../libs/kube/pods.js';
import type {
  CsiNode,
  Node,
  PersistentVolume,
  Pod,
  StorageClass,
  VolumeClaim,
} from '../../../../libs/kube/scheduling.js';
import { volumeLimitsOf } from '../../../../libs/scheduler/attachments.js';
import { trimPod } from '../../../../libs/scheduler/shape.js';
import type { Surroundings } from '../../../../libs/scheduler/simulation.js';

export interface Layout {
  nodes: Node[];
  pods: Pod[];
  surroundings: Surroundings;
}

/** A cluster's pods take much memory, so the controller reads them only when a drain asks, and keeps no copy. */
export class LayoutReader {
  readonly #api: KubeApi;
  #reading: Promise<unknown> = Promise.resolve();
  #next: Promise<Layout> | undefined;

  constructor(api: KubeApi) {
    this.#api = api;
  }

  /** The read begins after this call. Callers share one where they can. */
  read(): Promise<Layout> {
    this.#next ??= this.#reading.then(() => {
      this.#next = undefined;
      return readLayout(this.#api);
    });
    const done = () => undefined;
    this.#reading = this.#next.then(done, done);
    return this.#next;
  }
}

async function readLayout(api: KubeApi): Promise<Layout> {
  const byName = async <T extends KubeObject>(path: string) =>
    new Map((await listAll<T>(api, path)).items.map((each) => [qualifiedName(each), each]));
  const [nodes, pods, namespaces, claims, volumes, classes, csiNodes] = await Promise.all([
    listAll<Node>(
      api,
      '/api/v1/nodes',
      {},
      ({ metadata, spec, status: { capacity, allocatable, conditions } }) => ({
        metadata,
        spec,
        status: { capacity, allocatable, conditions },
      }),
    ),
    listAll<Pod>(api, '/api/v1/pods', { fieldSelector: UNFINISHED }, trimPod),
    byName('/api/v1/namespaces'),
    byName<VolumeClaim>('/api/v1/persistentvolumeclaims'),
    byName<PersistentVolume>('/api/v1/persistentvolumes'),
    byName<StorageClass>('/apis/storage.k8s.io/v1/storageclasses'),
    byName<CsiNode>('/apis/storage.k8s.io/v1/csinodes'),
  ]);
  return {
    nodes: nodes.items,
    pods: pods.items,
    surroundings: {
      namespaceLabels: (name) => namespaces.get(name)?.metadata.labels,
      claim: (namespace, name) => claims.get(`${namespace}/${name}`),
      volume: (name) => volumes.get(name),
      storageClass: (name) => classes.get(name),
      volumeLimits: (name) => volumeLimitsOf(csiNodes.get(name)),
    },
  };
}
