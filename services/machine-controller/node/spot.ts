import { conditionOf, type KubeNode } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/events.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import type { Machine } from '../../../libs/model/machine.js';
import { requestDeletion } from '../machine/deletion.js';
import { liveSetOf } from '../machine/ownership.js';

/**
 * Deletes a set's spot Machine whose instance the cloud is taking back, which starts its drain and its
 * replacement together. No budget applies: the instance goes either way.
 */
export function interruptionOf(machine: Machine, node: KubeNode | undefined, fleet: Fleet): DomainEvent[] {
  const instance = machine.vm?.instance;
  if (!instance?.interruptible || machine.deletion || !liveSetOf(machine, fleet)) return [];
  const noticed = node !== undefined && conditionOf(node, 'Terminating')?.status === 'True';
  if (!noticed && !instance.reclaimed) return [];
  const evidence = noticed
    ? 'the Node has the condition Terminating'
    : `the cloud took the instance back: ${instance.stateReason}`;
  return [event('interruptionNoticed', { evidence }), ...requestDeletion(machine, { fleet })];
}
