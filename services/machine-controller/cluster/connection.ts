import { type KubeApi, nodePath } from '../../../libs/kube/api.js';
import { Informer, listAll } from '../../../libs/kube/informer.js';
import { type KubeNode, type KubeObject, sameButForVersion } from '../../../libs/kube/objects.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { type Clock, type MonotonicClock, sleepOn } from '../../../libs/util/clock.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterView } from '../shell/cluster-view.js';
import { type Contact, isAnotherCluster } from './decide.js';
import { NodeIndex } from './node-index.js';
import { Transitions } from './transitions.js';

const NODES = '/api/v1/nodes';

interface ClusterListener {
  nodeChanged(before: KubeNode | undefined, after: KubeNode | undefined): void;
  contact(contact: Contact): void;
}

/** The attached cluster: its API, and a watched copy of its Nodes. */
export interface ClusterConnection {
  api: KubeApi;
  view: ClusterView;
  timers: MonotonicClock;
  /** Of the cluster that the view shows, while it is fresh. */
  freshUid(): string | undefined;
  /** Brings every Node of the view up to date. */
  refresh(): Promise<void>;
  /** Brings one Node of the view up to date. */
  reread(name: string): Promise<KubeNode | undefined>;
  /** Takes in a Node that a write returned. */
  take(node: KubeNode): void;
  watch(listener: ClusterListener, stop: AbortSignal): void;
}

export function connectCluster(
  api: KubeApi,
  fleet: Fleet,
  clock: Pick<Clock, 'now'>,
  probeEveryMs: number,
  timers: MonotonicClock,
): ClusterConnection {
  let listener: ClusterListener | undefined;
  let uid = '';
  const readUid = async () =>
    (await api.request<KubeObject>('GET', '/api/v1/namespaces/kube-system')).metadata.uid;

  const transitions = new Transitions(fleet, clock);
  const view: NodeIndex = new NodeIndex(() => nodes.fresh);
  const nodes: Informer<KubeNode> = new Informer<KubeNode>(api, {
    path: NODES,
    timers,
    trim: (node) => transitions.redate(trim(node)),
    async beforeList() {
      uid = await readUid();
      if (
        uid !== fleet.cluster().uid &&
        isAnotherCluster(uid, (await listAll<KubeNode>(api, NODES)).items, fleet)
      ) {
        throw new Error("this is not the cluster that the Machines' Nodes joined; check the kubeconfig");
      }
    },
    onChange(before, after) {
      view.replace(before, after);
      if (before && before.metadata.uid !== after?.metadata.uid) transitions.forget(before);
      if (!sameButForVersion(before, after)) listener?.nodeChanged(before, after);
    },
    onFresh() {
      view.watchingSince ||= clock.now();
      listener?.contact({ type: 'reached', uid });
    },
    onFailure: (error) => listener?.contact({ type: 'lost', message: messageOf(error) }),
  });

  /** A server that hangs leaves its watches open and silent. */
  async function probe(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      await sleepOn(timers, probeEveryMs);
      if (!nodes.fresh) continue;
      try {
        if ((await readUid()) !== uid) nodes.doubt();
      } catch (error) {
        nodes.doubt();
        listener?.contact({ type: 'lost', message: messageOf(error) });
      }
    }
  }

  return {
    api,
    view,
    timers,
    freshUid: () => (nodes.fresh ? uid : undefined),
    refresh: () => nodes.refresh(),
    reread: (name) => nodes.reread(name, nodePath(name)),
    take: (node) => nodes.take(node),
    watch(given, stop) {
      listener = given;
      void nodes.run(stop);
      void probe(stop);
    },
  };
}

/** A Node's image list and managed fields are most of its size. */
function trim({ metadata, spec, status }: KubeNode): KubeNode {
  const { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations } = metadata;
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations },
    spec,
    status: {
      addresses: status.addresses,
      volumesAttached: status.volumesAttached,
      conditions: status.conditions?.map(({ type, status, lastTransitionTime }) => ({
        type,
        status,
        lastTransitionTime,
      })),
    },
  };
}
