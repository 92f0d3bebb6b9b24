import { z } from 'zod';
import { UserError } from '../../../libs/util/errors.js';
import { nicBody, parseBody, tagsSchema, vmBody } from './model/bodies.js';
import type { AzureCloud } from './model/cloud.js';
import { canonicalLocation, idOf, type Ref, TYPES } from './model/ids.js';
import { putNic, removeNic } from './model/nics.js';
import { sizeNamed } from './model/sizes.js';
import type { Vm } from './model/vm.js';
import { createVm } from './model/vm-writes.js';

const name = z.string().regex(/^[^/]+$/, 'must be a name, with no slash');
const group = { subscription: name, resourceGroup: name };
const region = name.transform(canonicalLocation);
const place = { ...group, name };

export const groupSeed = z.strictObject({
  ...group,
  region: region.optional(),
  /** No network in it is supplied. */
  exact: z.boolean().optional(),
});
export const namedSeed = z.strictObject(place);
export const imageSeed = z.strictObject({
  /** A resource id, or publisher:offer:sku:version. */
  id: z.string().min(1),
});
export const subnetSeed = z.strictObject({
  ...place,
  network: name,
  cidr: z
    .cidrv4()
    .regex(/\/(?:1[6-9]|2\d)$/, 'must be an IPv4 range from /16 to /29')
    .optional(),
  ipv6Cidr: z
    .string()
    .regex(/^[0-9a-f:]+::\/64$/, 'must be a /64, as in fd00:1::/64')
    .optional(),
});
export const loadBalancerSeed = z.strictObject({
  ...place,
  internal: z.boolean().optional(),
  pools: z.array(name).optional(),
  natRules: z.array(name).optional(),
});
export const sizeSeed = z.strictObject({
  name: z.string().refine(sizeNamed, 'must have the form of Standard_D4s_v3'),
  vCpus: z.int().min(1).optional(),
  memoryGb: z.number().positive().optional(),
  gpus: z.int().min(0).optional(),
  acceleratedNetworking: z.boolean().optional(),
});
export const restrictionSeed = z.strictObject({
  size: name,
  region,
  /** The whole location if absent. */
  zones: z.array(name).min(1).optional(),
});
const patterns = z.array(z.string().min(1)).default([]);
export const roleSeed = z.strictObject({
  clientId: z.string().min(1),
  roles: z.array(z.strictObject({ actions: patterns, notActions: patterns })),
});
export const instanceSeed = z.strictObject({
  ...place,
  region,
  zone: name.optional(),
  state: z.enum(['pending', 'running', 'stopped', 'failed']).default('running'),
  tags: tagsSchema.optional(),
  instanceType: name.default('Standard_D4s_v3'),
  spot: z.boolean().optional(),
  protected: z.boolean().optional(),
  /** Of its NIC and OS disk. */
  deleteOption: z.enum(['Delete', 'Detach']).default('Detach'),
});

export function refOf(cloud: AzureCloud, type: string, seed: z.output<typeof namedSeed>): Ref {
  cloud.surroundings.addGroup(seed.subscription, seed.resourceGroup);
  return { subscription: seed.subscription, group: seed.resourceGroup, type, name: seed.name };
}

const SEEDED_IMAGE = { publisher: 'simulated', offer: 'linux', sku: 'seeded', version: '1.0.0' };
const ENDS = {
  running: { provisioning: 'Succeeded', power: 'running' },
  stopped: { provisioning: 'Succeeded', power: 'deallocated' },
  failed: {
    provisioning: 'Failed',
    power: undefined,
    failure: { code: 'AllocationFailed', message: 'Allocation failed.' },
  },
} satisfies Record<string, Partial<Vm>>;

/** Makes a VM with its NIC and OS disk, under the names that the Machine API gives them. */
export function seedVm(cloud: AzureCloud, seed: z.output<typeof instanceSeed>): string {
  const { surroundings, vms } = cloud;
  const { name, region: location, tags, deleteOption } = seed;
  const ref = refOf(cloud, TYPES.vm, seed);
  const nicRef = { ...ref, type: TYPES.nic, name: `${name}-nic` };
  if (vms.get(idOf(ref)) || cloud.nics.get(idOf(nicRef))) throw new UserError(`${name} or its NIC exists`);
  surroundings.addGroup(ref.subscription, ref.group, location);
  surroundings.add(Object.values(SEEDED_IMAGE).join(':'));
  const network = { ...ref, type: TYPES.network, name: 'seeded-vnet' };
  const subnet = surroundings.subnetsOf(network)[0] ?? surroundings.addSubnet(network, 'seeded-subnet');
  const ipConfigurations = [{ name: 'pipConfig', properties: { subnet: { id: subnet.id } } }];
  const nic = putNic(
    cloud,
    nicRef,
    parseBody(nicBody, { location, tags, properties: { ipConfigurations } }),
  ).row;

  const properties = {
    hardwareProfile: { vmSize: seed.instanceType },
    storageProfile: {
      imageReference: SEEDED_IMAGE,
      osDisk: { name: `${name}_OSDisk`, osType: 'Linux', createOption: 'FromImage', deleteOption },
    },
    osProfile: { computerName: name, adminUsername: 'capi' },
    networkProfile: { networkInterfaces: [{ id: nic.id, properties: { primary: true, deleteOption } }] },
    ...(seed.spot && { priority: 'Spot', evictionPolicy: 'Delete' }),
  };
  try {
    const body = parseBody(vmBody, { location, tags, zones: seed.zone && [seed.zone], properties });
    const { row } = createVm(cloud, ref, body);
    vms.change(row.id, { protected: seed.protected });
    if (seed.state !== 'pending') {
      cloud.operations.cancel(row);
      vms.change(row.id, { ...ENDS[seed.state], poweredAt: row.createdAt, operationId: undefined });
    }
    return row.id;
  } catch (error) {
    removeNic(cloud, nic.id);
    throw error;
  }
}
