// A Network's spec as Azure resources, under the names that installer-made MachineSets look for.
import { z } from 'zod';
import { fault } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { PlannedResource } from '../../../libs/gen/drover/v1/network_actuator.js';
import { addressText, rangeOf } from '../../../libs/resources/cidr.js';
import { networkSpecSchema } from '../../../libs/resources/network.js';

export const GROUP_KEY = 'resource-group';
/** Azure's smallest subnet is a /29. */
const LONGEST_PREFIX = 28;

const place = { group: z.string(), location: z.string() };

/** A PlannedResource's `requestJson`, which is stored in the log. Links are names in the same group. */
export const requestSchema = z.discriminatedUnion('kind', [
  z.object({ ...place, kind: z.enum(['ResourceGroup', 'SecurityGroup', 'PublicIp']) }),
  z.object({ ...place, kind: z.literal('VirtualNetwork'), cidr: z.string() }),
  z.object({ ...place, kind: z.literal('NatGateway'), publicIp: z.string() }),
  z.object({
    ...place,
    kind: z.literal('Subnet'),
    cidr: z.string(),
    vnet: z.string(),
    securityGroup: z.string(),
    natGateway: z.string(),
  }),
]);

export type Request = z.infer<typeof requestSchema>;

const invalid = (why: string) => fault(ErrorClass.INVALID, 'InvalidNetworkSpec', why);

export function planNetwork(id: string, specJson: string): PlannedResource[] {
  const spec = networkSpecSchema.safeParse(JSON.parse(specJson)).data;
  if (!spec?.azure) throw invalid('the spec is not a valid one for Azure');
  const at = { group: spec.azure.resourceGroup ?? `${id}-rg`, location: spec.azure.location.toLowerCase() };
  const names = { vnet: `${id}-vnet`, securityGroup: `${id}-nsg`, natGateway: `${id}-natgw` };
  const publicIp = `${id}-natgw-ip`;

  const [masters, workers] = halvesOf(spec.cidr);
  const subnet = (cidr: string): Request => ({ ...at, kind: 'Subnet', cidr, ...names });
  return [
    planned(GROUP_KEY, at.group, { ...at, kind: 'ResourceGroup' }, []),
    planned('virtual-network', names.vnet, { ...at, kind: 'VirtualNetwork', cidr: spec.cidr }),
    planned('security-group', names.securityGroup, { ...at, kind: 'SecurityGroup' }),
    planned('public-ip', publicIp, { ...at, kind: 'PublicIp' }),
    planned('nat-gateway', names.natGateway, { ...at, kind: 'NatGateway', publicIp }, ['public-ip']),
    planned('subnet/master', `${id}-master-subnet`, subnet(masters), [
      'virtual-network',
      'security-group',
      'nat-gateway',
    ]),
    // A virtual network takes one write at a time.
    planned('subnet/worker', `${id}-worker-subnet`, subnet(workers), ['subnet/master']),
  ];
}

function planned(key: string, name: string, request: Request, dependsOn = [GROUP_KEY]): PlannedResource {
  return {
    key,
    kind: request.kind,
    name,
    dependsOn,
    requestJson: JSON.stringify(request),
    mayDuplicate: false,
  };
}

function halvesOf(cidr: string): [string, string] {
  const { first, prefix } = rangeOf(cidr);
  if (prefix > LONGEST_PREFIX) throw invalid(`${cidr} is too small for two subnets`);
  const half = (index: number) => `${addressText(first + index * 2 ** (31 - prefix))}/${prefix + 1}`;
  return [half(0), half(1)];
}
