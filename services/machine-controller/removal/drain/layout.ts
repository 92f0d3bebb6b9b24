// A direct read of all that decides where pods can run.
import { type KubeApi, KubeError } from '../../../../libs/kube/api.js';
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
import { inTreeDiskOf } from '../../../../libs/scheduler/attachments.js';
import { trimPod } from '../../../../libs/scheduler/shape.js';
import type { Surroundings } from '../../../../libs/scheduler/simulation.js';
import { surroundingsIn } from '../../../../libs/scheduler/surroundings.js';
import { claimNamesOf } from '../../../../libs/scheduler/volumes.js';

export interface Layout {
  nodes: Node[];
  pods: Pod[];
  surroundings: Surroundings;
  /** Why part of `surroundings` is missing. */
  forbidden?: KubeError;
}

/** Whether the pod's place depends on more than Nodes and pods. */
export function needsSurroundings(pod: Pod): boolean {
  const { volumes = [], affinity } = pod.spec;
  const terms = [affinity?.podAffinity, affinity?.podAntiAffinity].flatMap(
    (rules) => rules?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
  );
  return (
    claimNamesOf(pod).length > 0 || volumes.some(inTreeDiskOf) || terms.some((term) => term.namespaceSelector)
  );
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
  let forbidden: KubeError | undefined;
  const byName = async <T extends KubeObject>(path: string) => {
    const list = await listAll<T>(api, path).catch((error: unknown) => {
      if (!(error instanceof KubeError && error.code === 403)) throw error;
      forbidden ??= error;
      return undefined;
    });
    return new Map(list?.items.map((each) => [qualifiedName(each), each]));
  };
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
    forbidden,
    surroundings: surroundingsIn({ namespaces, claims, volumes, classes, csiNodes }),
  };
}
