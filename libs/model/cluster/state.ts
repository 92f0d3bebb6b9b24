import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { CertificateBacklogChanged } from '../../gen/drover/v1/log.js';
import type { DomainEvent } from '../common/events.js';

/** The subject for what concerns the attached Kubernetes cluster as a whole. */
export const CLUSTER: ObjectRef = { kind: 'Cluster', namespace: '', name: 'cluster', uid: 'cluster' };

export interface Cluster {
  ref: ObjectRef;
  attached: boolean;
  /** Of the cluster that was last reached. */
  uid: string;
  /** When the API came within reach, at first or after an outage. */
  reachedAt: number;
  outage?: { message: string; since: number };
  /** The one Machine that may drain a control plane Node, for as long as it exists. */
  controlPlaneDrain?: ObjectRef;
  certificates?: CertificateBacklogChanged;
  /** It has a Machine API of its own. */
  servesMachines?: boolean;
}

export const NO_CLUSTER: Cluster = { ref: CLUSTER, attached: false, uid: '', reachedAt: 0 };

export function evolveCluster(cluster: Cluster, event: DomainEvent, time: number): Cluster {
  switch (event.$case) {
    case 'clusterReached':
      return { ...cluster, attached: true, uid: event.value.clusterUid, reachedAt: time, outage: undefined };
    case 'clusterLost':
      return { ...cluster, attached: true, outage: { ...event.value, since: time } };
    case 'clusterDetached':
      return { ...cluster, attached: false, outage: undefined, certificates: undefined };
    case 'clusterMachinesChanged':
      return { ...cluster, servesMachines: event.value.served };
    case 'controlPlaneDrainGranted':
      return { ...cluster, controlPlaneDrain: event.value.machine };
    case 'certificateBacklogChanged':
      return { ...cluster, certificates: event.value.limit > 0 ? event.value : undefined };
    default:
      return cluster;
  }
}
