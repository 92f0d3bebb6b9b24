import type { z } from 'zod';
import { required, UserError } from '../../../libs/util/errors.js';
import type { CloudControl, InstanceHandle } from '../core/cloud-control.js';
import { parseInput } from '../core/input.js';
import { pricesSeed } from '../core/price-tags.js';
import type { AzureCloud } from './model/cloud.js';
import { AzureError } from './model/errors.js';
import { idOf, same, TYPES } from './model/ids.js';
import { sizeNamed } from './model/sizes.js';
import type { Vm } from './model/vm.js';
import { deleteVm, steer, stopVm } from './model/vm-writes.js';
import * as seeds from './seeds.js';
import { balancerTruth, resourcesTruth, stateOf, vmTruth } from './truth.js';

export function azureControl(cloud: AzureCloud): CloudControl {
  const { surroundings, sizes } = cloud;
  const settled =
    <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
    (...args: Args) => {
      cloud.settle();
      return work(...args);
    };
  const seeder = <Schema extends z.ZodType>(schema: Schema, make: (seed: z.output<Schema>) => unknown) =>
    settled((input: unknown) => {
      try {
        return make(parseInput(schema, input));
      } catch (error) {
        throw error instanceof AzureError ? new UserError(error.message) : error;
      }
    });
  const known = (id: string) => {
    surroundings.add(id);
    return { id };
  };
  const plain = (type: string) =>
    seeder(seeds.namedSeed, (seed) => known(idOf(seeds.refOf(cloud, type, seed))));

  return {
    name: 'azure',
    instances: settled(() =>
      [...cloud.deletedVms.values(), ...cloud.vms.all()].map((vm) => vmTruth(cloud, vm)),
    ),
    instance: settled((id: string) => handleOf(cloud, id)),
    loadBalancers: settled(() => surroundings.balancers().map((one) => balancerTruth(cloud, one))),
    resources: settled(() => resourcesTruth(cloud)),
    seeders: {
      instances: seeder(seeds.instanceSeed, (seed) => handleOf(cloud, seeds.seedVm(cloud, seed))?.truth()),
      'resource-groups': seeder(seeds.groupSeed, ({ subscription, resourceGroup, region, exact }) =>
        surroundings[exact ? 'addExactGroup' : 'addGroup'](subscription, resourceGroup, region),
      ),
      images: seeder(seeds.imageSeed, ({ id }) => known(id)),
      subnets: seeder(seeds.subnetSeed, (seed) =>
        surroundings.addSubnet(
          seeds.refOf(cloud, TYPES.network, { ...seed, name: seed.network }),
          seed.name,
          seed,
        ),
      ),
      'load-balancers': seeder(seeds.loadBalancerSeed, (seed) =>
        balancerTruth(cloud, surroundings.addBalancer(seeds.refOf(cloud, TYPES.loadBalancer, seed), seed)),
      ),
      'security-groups': plain(TYPES.securityGroup),
      'application-security-groups': plain(TYPES.applicationGroup),
      identities: plain(TYPES.identity),
      restrictions: seeder(seeds.restrictionSeed, (seed) => {
        sizes.restrict(seed.size, seed.region, { zones: seed.zones });
        return seed;
      }),
      prices: seeder(pricesSeed, (seed) => {
        const tagged = seed.types.map(({ name, vCpus, memoryGib, gpus, arm, zones }) => {
          const size = sizes.get(name) ?? sizeNamed(name);
          if (!size) throw new UserError(`${name} must have the form of Standard_D4s_v3`);
          if (zones) throw new UserError('zones are for AWS; seed a restriction instead');
          return {
            ...size,
            ...(vCpus && { vCpus, vCpusAvailable: vCpus }),
            ...(arm !== undefined && { architecture: arm ? ('Arm64' as const) : ('x64' as const) }),
            memoryGb: memoryGib ?? size.memoryGb,
            gpus: gpus ?? size.gpus,
          };
        });
        for (const size of tagged) sizes.add(size);
        sizes.tags.set(seed);
        return { listed: sizes.all().length };
      }),
      roles: seeder(seeds.roleSeed, (seed) => {
        cloud.roles.assign(seed.clientId, seed.roles);
        return seed;
      }),
      sizes: seeder(seeds.sizeSeed, (seed) => {
        const derived = required(sizeNamed(seed.name), 'a size');
        return sizes.add({ ...derived, vCpusAvailable: seed.vCpus ?? derived.vCpusAvailable, ...seed });
      }),
    },
  };
}

/** By resource id, provider id or vmId. Of the VMs that have had a name, it is the latest. */
function find({ vms, deletedVms }: AzureCloud, wanted: string): Vm | undefined {
  const id = wanted.replace(/^azure:\/\//, '');
  return (
    vms.get(id) ?? [...deletedVms.values(), ...vms.all()].findLast((vm) => same(vm.id, id) || vm.vmId === id)
  );
}

function handleOf(cloud: AzureCloud, id: string): InstanceHandle | undefined {
  const vm = find(cloud, id);
  if (!vm) return undefined;
  const state = stateOf(vm);
  const expectState = (...allowed: (typeof state)[]) => {
    if (!allowed.includes(state))
      throw new UserError(`the VM ${vm.name} is ${state}, not ${allowed.join(' or ')}`);
  };
  return {
    truth: () => vmTruth(cloud, cloud.deletedVms.get(vm.vmId) ?? cloud.vms.get(vm.id) ?? vm),
    terminate: (reason) => {
      if (state !== 'terminated') deleteVm(cloud, { ...vm, reason });
    },
    stop: (reason) => {
      expectState('pending', 'running');
      stopVm(cloud, vm, reason);
    },
    start: () => {
      expectState('stopping', 'stopped');
      steer(cloud, vm, 'vm-start', { provisioning: 'Updating', power: 'starting', reason: undefined });
    },
    update: ({ removeTags = [], ...patch }) => {
      const kept = Object.entries(vm.tags).filter(([key]) => !removeTags.some((gone) => same(gone, key)));
      if (state !== 'terminated') cloud.vms.change(vm.id, { ...patch, tags: Object.fromEntries(kept) });
    },
  };
}
