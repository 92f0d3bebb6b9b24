// Which Machines belong in which Network.

import type { NetworkView } from '../../providers/cloud.js';
import { cloudOf, providerOf } from '../../providers/clouds.js';
import { addressNumber, rangeOf } from '../../resources/cidr.js';
import { cloudPartOf } from '../../resources/network.js';
import { Label } from '../../schema/well-known.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import { type Network, networkAccountOf } from '../network/state.js';
import { networksOf } from './networks.js';

const providerSpecOf = ({ spec }: Machine) => spec.providerSpec.value;

/** The Network as its cloud's rules see it. */
export function viewOf({ ref, spec, ready, parts }: Network): NetworkView {
  return {
    name: ref.name,
    own: cloudPartOf(spec).own,
    wasReady: ready !== undefined,
    idsOf: (name) => parts.filter(({ plan }) => plan.name === name).flatMap(({ chosenId }) => chosenId ?? []),
  };
}

/** Whether the Machine's providerSpec points into the Network, by name or by id. */
export function refersTo(machine: Machine, network: Network): boolean {
  const { provider, rules } = cloudPartOf(network.spec);
  return (
    providerOf(providerSpecOf(machine)) === provider &&
    rules.refersTo(providerSpecOf(machine), viewOf(network))
  );
}

/** The Network that the Machine may not launch into now. */
export function networkHoldingBack(machine: Machine, fleet: Fleet): Network | undefined {
  return networksOf(fleet).find((network) => refersTo(machine, network) && !serves(network, machine));
}

/** The Machines that keep a deleted Network as it is. */
export function machinesHolding(network: Network, fleet: Fleet): Machine[] {
  // Once the teardown has begun a new Machine only waits, but one may have claimed a launch just before.
  const counts = ({ vm, claim, leftovers }: Machine) => !network.tearingDown || vm || claim || leftovers;
  return fleet
    .machines()
    .filter((machine) => counts(machine) && (refersTo(machine, network) || runsIn(machine, network)));
}

/** Whether its subnet has a name that a Network called after its cluster would give it. */
export function expectsNetwork(machine: Machine): boolean {
  return cloudOf(providerSpecOf(machine)).network.expects(
    providerSpecOf(machine),
    machine.labels[Label.cluster] ?? '',
  );
}

function serves(network: Network, machine: Machine): boolean {
  const { ready, tearingDown, spec } = network;
  if (tearingDown || !ready) return false;
  const zones = cloudPartOf(spec).rules.zonesUsedBy(providerSpecOf(machine), viewOf(network));
  return zones.every((zone) => ready.zones.includes(zone));
}

/** A VM stays in its subnet, whatever the providerSpec says later. */
function runsIn(machine: Machine, network: Network): boolean {
  const { vm, labels } = machine;
  if (!vm || labels[Label.cluster] !== network.ref.name) return false;
  const { provider, region } = networkAccountOf(network);
  if (providerOf(providerSpecOf(machine)) !== provider || (vm.instance.region || vm.region) !== region)
    return false;
  const { first, last } = rangeOf(network.spec.cidr);
  return vm.instance.addresses.some(
    ({ type, address }) =>
      type === 'InternalIP' && addressNumber(address) >= first && addressNumber(address) <= last,
  );
}
