import { REMOVALS } from '../../../libs/model/removal/state.js';
import type { ClusterConnection } from '../cluster/connection.js';
import type { Shell } from '../shell/shell.js';
import { decideRemovals } from './grant.js';

/** A watch can be stale without anyone knowing, so the decision is made again on a consistent list (P6). */
export function listNodesAndGrant({ store, tasks, newId }: Shell, cluster: ClusterConnection): void {
  tasks.run(REMOVALS, 'list-nodes', async () => {
    await cluster.refresh();
    await store.change(REMOVALS, { reason: 'reconcile' }, (world) => ({
      object: REMOVALS,
      events: decideRemovals(newId(), true, world).events,
    }));
  });
}
