import { z } from 'zod';
import { objectName } from '../../schema/fields.js';
import { matchesWildcards } from '../../util/wildcards.js';
import type { NetworkRules, NetworkView } from '../cloud.js';
import { machine } from './machine.js';
import { type AwsProviderSpec, type AwsReference, regionName } from './provider-spec.js';

/** The range is cut into sixteenths, and a zone takes two. */
export const MAX_ZONES = 7;

const zoneName = z
  .string()
  .regex(
    /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/,
    'must be a zone name of lower-case letters, digits and "-", such as us-east-2a',
  );

export const networkSchema = z.object({
  region: regionName,
  zones: z
    .array(zoneName)
    .min(1)
    .refine((zones) => zones.length <= MAX_ZONES, `must name at most ${MAX_ZONES} zones`)
    .refine((zones) => new Set(zones).size === zones.length, 'must not name a zone twice'),
  privateDomain: objectName.optional(),
});

type Own = z.infer<typeof networkSchema>;
type Network = NetworkView<Own>;
/** Any optional field may also be null, since a providerSpec is stored as it was written. */
type Spec = Partial<AwsProviderSpec>;

const subnetNames = (id: string, zone: string) => [`${id}-private-${zone}`, `${id}-public-${zone}`];

export const network: NetworkRules<Own> = {
  shortestPrefix: 16,
  reservedRanges: [],
  fixedFields: ['region', 'privateDomain'],
  // Not the VPC, nor what has an address, a DNS name, targets or records that others rely on.
  remadeKinds: [
    'VpcDnsHostnames',
    'InternetGateway',
    'GatewayAttachment',
    'Subnet',
    'NatGateway',
    'RouteTable',
    'Route',
    'RouteTableAssociation',
    'SecurityGroup',
    'SecurityGroupRule',
    'Listener',
    'HostedZoneTags',
    'DnsRecord',
  ],
  openingKinds: ['SecurityGroupRule'],
  faultInName(name, { privateDomain }) {
    if (`${name}-`.startsWith('sg-'))
      return 'must not start with "sg-", which AWS forbids for a security group';
    return privateDomain && `${name}-`.startsWith('internal-')
      ? 'must not start with "internal-", which AWS forbids for a load balancer'
      : undefined;
  },
  regionOf: ({ region }) => region,
  refersTo: (value, network) =>
    machine.regionOf(value) === network.own.region &&
    (zonesUsedBy(value, network).length > 0 || usesGroup(value, network)),
  zonesUsedBy,
  expects(value, name) {
    const prefixes = subnetNames(name, machine.regionOf(value));
    return ((value as Spec).subnet?.filters ?? []).some(
      ({ name, values }) =>
        name === 'tag:Name' && values?.some((text) => prefixes.some((prefix) => text.startsWith(prefix))),
    );
  },
  makes(value, network) {
    // An id names what exists already, and a Network that only gains a zone has its group.
    const groupsMayExist = network.wasReady || (value as Spec).securityGroups?.some(({ id }) => id);
    return {
      subnet: zonesUsedBy(value, network).length > 0,
      'security groups': !groupsMayExist && usesGroup(value, network),
    };
  },
};

function usesGroup({ securityGroups }: Spec, network: Network): boolean {
  return (securityGroups ?? []).some((group) => selects(group, `${network.name}-worker-sg`, network));
}

function zonesUsedBy({ subnet, placement }: Spec, network: Network): string[] {
  const onlyZone = subnet?.id ? '' : placement?.availabilityZone;
  return network.own.zones
    .filter((zone) => !onlyZone || zone === onlyZone)
    .filter(
      (zone) => subnet && subnetNames(network.name, zone).some((name) => selects(subnet, name, network)),
    );
}

/** Whether a reference can mean the resource of this name. Filters on anything else are taken to match. */
function selects({ id, filters }: AwsReference, name: string, network: Network): boolean {
  const { idsOf } = network;
  if (id) return idsOf(name).includes(id);
  const verdicts = (filters ?? []).flatMap(({ name: filter, values }) => {
    const matchesOneOf = (texts: string[]) =>
      (values ?? []).some((value) => texts.some((text) => matchesWildcards(value, text)));
    if (filter === 'tag:Name' || filter === 'group-name') return matchesOneOf([name]);
    if (filter === 'subnet-id' || filter === 'group-id') return matchesOneOf(idsOf(name));
    if (filter === 'vpc-id') return matchesOneOf(idsOf(`${network.name}-vpc`));
    return filter === `tag:kubernetes.io/cluster/${network.name}` ? true : [];
  });
  return verdicts.length > 0 && verdicts.every(Boolean);
}
