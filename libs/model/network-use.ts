// Which Machines belong in which Network.
import type { AwsProviderSpec, AwsReference } from '../resources/aws-provider-spec.js';
import { addressNumber, rangeOf } from '../resources/cidr.js';
import { textAt } from '../resources/json.js';
import { placementOf } from '../resources/placement.js';
import { Label } from '../resources/well-known.js';
import { matchesWildcards } from '../util/wildcards.js';
import type { Fleet } from './fleet.js';
import type { Machine } from './machine.js';
import { type Network, networkAccountOf, networksOf, zonesOf } from './network.js';

const subnetNames = (id: string, zone: string) => [`${id}-private-${zone}`, `${id}-public-${zone}`];
const lowerCaseAt = ({ spec }: Machine, field: string) =>
  textAt(spec.providerSpec.value, field).toLowerCase();
const awsSpecOf = ({ spec }: Machine) => spec.providerSpec.value as Partial<AwsProviderSpec>;
const placeOf = ({ spec, ref }: Machine) => placementOf(spec.providerSpec.value, ref.namespace);

/** Whether the Machine's providerSpec points into the Network, by name or by id. */
export function refersTo(machine: Machine, network: Network): boolean {
  const { name } = network.ref;
  const { aws, azure } = network.spec;
  const { provider, region } = placeOf(machine);
  if (azure) {
    const group = (azure.resourceGroup ?? `${name}-rg`).toLowerCase();
    const inGroup = ['', group].includes(lowerCaseAt(machine, 'networkResourceGroup'));
    return provider === 'azure' && inGroup && lowerCaseAt(machine, 'vnet') === `${name}-vnet`;
  }
  if (provider !== 'aws' || region !== aws?.region) return false;
  const { securityGroups = [] } = awsSpecOf(machine);
  return (
    zonesUsedBy(machine, network).length > 0 ||
    securityGroups.some((group) => selects(group, `${name}-worker-sg`, network))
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
  const id = machine.labels[Label.cluster];
  if (placeOf(machine).provider === 'azure') {
    const subnets = [`${id}-worker-subnet`, `${id}-master-subnet`];
    return lowerCaseAt(machine, 'vnet') === `${id}-vnet` && subnets.includes(lowerCaseAt(machine, 'subnet'));
  }
  const prefixes = subnetNames(id ?? '', placeOf(machine).region);
  return (awsSpecOf(machine).subnet?.filters ?? []).some(
    ({ name, values = [] }) =>
      name === 'tag:Name' && values.some((value) => prefixes.some((prefix) => value.startsWith(prefix))),
  );
}

function serves(network: Network, machine: Machine): boolean {
  const { ready, tearingDown } = network;
  return !tearingDown && !!ready && zonesUsedBy(machine, network).every((zone) => ready.zones.includes(zone));
}

function zonesUsedBy(machine: Machine, network: Network): string[] {
  const { subnet, placement } = awsSpecOf(machine);
  const onlyZone = subnet?.id ? '' : placement?.availabilityZone;
  return zonesOf(network)
    .filter((zone) => !onlyZone || zone === onlyZone)
    .filter(
      (zone) => subnet && subnetNames(network.ref.name, zone).some((name) => selects(subnet, name, network)),
    );
}

/** Whether a reference can mean the resource of this name. Filters on anything else are taken to match. */
function selects({ id, filters = [] }: AwsReference, name: string, { ref, parts }: Network): boolean {
  const idsOf = (wanted: string) =>
    parts.filter(({ plan }) => plan.name === wanted).flatMap(({ chosenId }) => chosenId ?? []);
  if (id) return idsOf(name).includes(id);
  const verdicts = filters.flatMap(({ name: filter, values = [] }) => {
    const matchesOneOf = (texts: string[]) =>
      values.some((value) => texts.some((text) => matchesWildcards(value, text)));
    if (filter === 'tag:Name' || filter === 'group-name') return matchesOneOf([name]);
    if (filter === 'subnet-id' || filter === 'group-id') return matchesOneOf(idsOf(name));
    if (filter === 'vpc-id') return matchesOneOf(idsOf(`${ref.name}-vpc`));
    return filter === `tag:kubernetes.io/cluster/${ref.name}` ? true : [];
  });
  return verdicts.length > 0 && verdicts.every(Boolean);
}

/** A VM stays in its subnet, whatever the providerSpec says later. */
function runsIn(machine: Machine, network: Network): boolean {
  const { vm, labels } = machine;
  if (!vm || labels[Label.cluster] !== network.ref.name) return false;
  const { provider, region } = networkAccountOf(network);
  if (placeOf(machine).provider !== provider || (vm.instance.region || vm.region) !== region) return false;
  const { first, last } = rangeOf(network.spec.cidr);
  return vm.instance.addresses.some(
    ({ type, address }) =>
      type === 'InternalIP' && addressNumber(address) >= first && addressNumber(address) <= last,
  );
}
