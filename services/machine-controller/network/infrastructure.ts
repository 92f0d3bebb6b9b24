import { type DomainEvent, event } from '../../../libs/model/events.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import type { Resource } from '../../../libs/model/resource.js';
import { removeIfFinalized } from '../core/finalizers.js';

const USED_BY_NETWORKS = 'drover.dev/used-by-networks';

/**
 * A deleted Infrastructure stays until the last Network has gone. Without its endpoints a teardown
 * would ask another cloud, and take that one's NotFound for a deletion.
 */
export function decideInfrastructure(infrastructure: Resource, fleet: Fleet): DomainEvent[] {
  const { finalizers, deletion } = infrastructure;
  const needed = fleet.count('Network') > 0;
  const held = finalizers.includes(USED_BY_NETWORKS);
  if (needed && !held && !deletion)
    return [event('finalizersChanged', { finalizers: [...finalizers, USED_BY_NETWORKS] })];
  if (!needed && held)
    return [
      event('finalizersChanged', { finalizers: finalizers.filter((each) => each !== USED_BY_NETWORKS) }),
    ];
  return removeIfFinalized(infrastructure);
}
