import { StoredCluster } from '../../gen/cluster/stored.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind, itself } from '../common/kind.js';
import { type Cluster, evolveCluster, NO_CLUSTER } from './state.js';

export const clusterKind = internalKind({
  type: 'cluster',
  begin: (event, { time }) => evolveCluster(NO_CLUSTER, event, time),
  evolve: (cluster: Cluster, event: DomainEvent, { time }: Occasion) => evolveCluster(cluster, event, time),
  stored: StoredCluster,
  references: { controlPlaneDrain: itself },
  times: { reachedAt: 'timer' },
});
