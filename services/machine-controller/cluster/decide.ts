// Decisions on the subject that stands for the whole cluster.
import type { KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';

/**
 * In another cluster every Node would seem to be missing, and a health check would delete the fleet.
 * A new identity is believed only if no Machine has a Node, or one of their Nodes is there.
 */
export function isAnotherCluster(uid: string, nodes: KubeNode[], fleet: Fleet): boolean {
  const known = fleet.cluster().uid;
  if (known === '' || known === uid || !fleet.machines().some(({ node }) => node?.exists)) return false;
  return !nodes.some(({ spec }) => spec.providerID && fleet.holderOf(spec.providerID));
}

export type Contact =
  { type: 'reached'; uid: string } | { type: 'lost'; message: string } | { type: 'detached' };

export function onContact(contact: Contact, fleet: Fleet): DomainEvent[] {
  const { attached, outage, uid } = fleet.cluster();
  switch (contact.type) {
    case 'reached':
      return attached && !outage && uid === contact.uid
        ? []
        : [event('clusterReached', { clusterUid: contact.uid })];
    case 'lost':
      return outage?.message === contact.message ? [] : [event('clusterLost', { message: contact.message })];
    case 'detached':
      return attached ? [event('clusterDetached', {})] : [];
  }
}
