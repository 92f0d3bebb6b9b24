// A Machine's side of a Network: it waits for one that is not ready, and does not fail meanwhile.
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { chosenOf, isMissing, type Part } from '../../../libs/model/network/part.js';
import { networkEvent, networkPhaseOf } from '../../../libs/model/network/state.js';
import { expectsNetwork, networkHoldingBack, refersTo } from '../../../libs/model/queries/network-use.js';
import { networksOf } from '../../../libs/model/queries/networks.js';
import { goneAt, type World } from '../shell/decision.js';

/** Long enough for the rest of a file, or of a folder, to be applied or deleted. */
export const APPLY_GRACE_MS = 10_000;

export function followNetwork(machine: Machine, fleet: Fleet): DomainEvent[] {
  const { vm, deletion, failed, networkWait } = machine;
  const network = vm || deletion || failed ? undefined : networkHoldingBack(machine, fleet);
  if (!network) return networkWait ? [networkEvent('networkWaitEnded', {})] : [];
  const phase = networkPhaseOf(network);
  const known = networkWait?.network?.uid === network.ref.uid && networkWait.phase === phase;
  return known ? [] : [networkEvent('networkAwaited', { network: network.ref, phase })];
}

/** Whether a subnet that the cloud does not know may only mean "not yet" (P6). */
export function networkMayYetAppear(
  machine: Machine,
  world: Pick<World, 'fleet' | 'policy' | 'now' | 'startedAt'>,
): boolean {
  const { fleet, now } = world;
  if (now - machine.createdAt < APPLY_GRACE_MS && expectsNetwork(machine)) return true;
  if (networkHoldingBack(machine, fleet)) return true;
  const isNew = (time = 0) => now < goneAt(time, world);
  const isBeingRemade = (part: Part) =>
    isMissing(part) ||
    part.failure?.final === false ||
    (part.replacements > 0 && isNew(chosenOf(part)?.since));
  return networksOf(fleet).some(
    (network) =>
      network.ready &&
      (isNew(network.ready.at) || network.parts.some(isBeingRemade)) &&
      refersTo(machine, network),
  );
}
