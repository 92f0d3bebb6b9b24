import type { z } from 'zod';
import { required, UserError } from '../../../libs/util/errors.js';
import type { CloudControl, InstanceHandle } from '../core/cloud-control.js';
import { parseInput } from '../core/input.js';
import { pricesSeed } from '../core/price-tags.js';
import type { AwsCloud } from './model/cloud.js';
import { AwsError } from './model/errors.js';
import { imageOf } from './model/images.js';
import { BOOT, isEnding, reasonOf, STOP, type State, TERMINATION } from './model/lifecycle.js';
import { groupOf } from './model/network.js';
import { networkTruth } from './network-truth.js';
import {
  dhcpSeed,
  imageSeed,
  instanceSeed,
  loadBalancerSeed,
  natReadsSeed,
  scheduledEventSeed,
  securityGroupSeed,
  seedInstance,
  subnetSeed,
  volumeSeed,
  zoneSeed,
} from './seeds.js';
import { balancerTruth, instanceTruth, withTagMap } from './truth.js';

export function awsControl(cloud: AwsCloud): CloudControl {
  const { instances, images, network, loadBalancers, world } = cloud;
  return {
    name: 'aws',
    instances: () => instances.all().map((view) => instanceTruth(cloud, view)),
    instance: (id) => instances.get(id) && handleOf(cloud, id),
    loadBalancers: () => loadBalancers.all().map((balancer) => balancerTruth(cloud, balancer)),
    resources: () => networkTruth(cloud),
    seeders: {
      'nat-gateway-reads': seeder(natReadsSeed, (seed) => {
        cloud.natGateways.script(seed.answers);
        return seed;
      }),
      instances: seeder(instanceSeed, (seed) => handleOf(cloud, seedInstance(cloud, seed)).truth()),
      images: seeder(imageSeed, (seed) =>
        withTagMap(images.put(imageOf(seed.region, seed, world.clock.now()))),
      ),
      subnets: seeder(subnetSeed, ({ region, zone = `${region}a`, ...seed }) =>
        withTagMap(network.subnets.put(network.subnetOf(region, zone, seed))),
      ),
      'security-groups': seeder(securityGroupSeed, (seed) =>
        withTagMap(network.groups.put(groupOf(seed.region, seed))),
      ),
      volumes: seeder(volumeSeed, ({ region, zone = `${region}a`, id = `vol-0${world.ids.hex(16)}`, tags }) =>
        withTagMap(cloud.volumes.put({ id, region, zone, tags, sizeGib: 8, type: 'gp3' })),
      ),
      'scheduled-events': seeder(scheduledEventSeed, ({ instanceId, ...event }) => {
        if (!instances.get(instanceId)) throw new UserError(`there is no instance ${instanceId}`);
        instances.update(instanceId, ({ events = [] }) => ({
          events: [...events.filter(({ code }) => code !== event.code), event],
        }));
        return event;
      }),
      prices: seeder(pricesSeed, (seed) => {
        const shapeless = seed.types.find(
          ({ name, vCpus, memoryGib }) => !cloud.catalog.typeOf(name) && !(vCpus && memoryGib),
        );
        if (shapeless) throw new UserError(`${shapeless.name} needs vCpus and memoryGib`);
        cloud.catalog.tags.set(seed);
        return { listed: cloud.catalog.listed().length };
      }),
      zones: seeder(zoneSeed, ({ region, name, type }) => withTagMap(network.zones.add(region, name, type))),
      'dhcp-options': seeder(dhcpSeed, ({ region, vpcId, domainName }) => {
        const id = network.ensureVpc(region, vpcId).dhcpOptionsId;
        return withTagMap(network.dhcpOptions.put({ id, region, domainName, tags: [] }));
      }),
      'load-balancers': seeder(loadBalancerSeed, ({ region, name, type, targetGroups }) =>
        balancerTruth(cloud, loadBalancers.add(region, name, type, targetGroups)),
      ),
    },
  };
}

function seeder<Schema extends z.ZodType>(schema: Schema, make: (seed: z.output<Schema>) => unknown) {
  return (input: unknown) => {
    try {
      return make(parseInput(schema, input));
    } catch (error) {
      throw error instanceof AwsError ? new UserError(error.message) : error;
    }
  };
}

function handleOf(cloud: AwsCloud, id: string): InstanceHandle {
  const { instances } = cloud;
  const view = () => required(instances.get(id), `the instance ${id}`);
  const expectState = (...allowed: State[]) => {
    const { state } = view().status;
    if (!allowed.includes(state))
      throw new UserError(`the instance ${id} is ${state}, not ${allowed.join(' or ')}`);
  };
  return {
    truth: () => instanceTruth(cloud, view()),
    update: ({ removeTags, ...patch }) => {
      instances.update(id, () => patch);
      if (removeTags)
        instances.retag(
          id,
          view().instance.tags.filter(({ key }) => !removeTags.includes(key)),
        );
    },
    terminate: ({ code, message }) => {
      if (!isEnding(view().status.state)) instances.steer(id, TERMINATION, reasonOf(code, message));
    },
    stop: ({ code, message }) => {
      expectState('pending', 'running');
      instances.steer(id, STOP, reasonOf(code, message));
    },
    start: () => {
      expectState('stopping', 'stopped');
      instances.steer(id, BOOT);
    },
  };
}
