// What befalls VMs, Nodes and the cluster, whatever Drover does. Each ends by itself.
import type { Cloud } from './cloud.js';
import type { Cluster } from './kubernetes/cluster.js';
import { readinessOf } from './kubernetes/nodes.js';
import type { World } from './world.js';

const EVERY_MS = 10_000;

export async function causeMishaps(world: World, cloud: Cloud, cluster: Cluster): Promise<void> {
  const { random, features } = world;
  const { nodes, store } = cluster;
  const later = (undo: () => void, leastMs = 5000) => world.straggle(undo, random.between(leastMs, 240_000));
  const mishaps = {
    'kubelet hangs': ({ id }) => {
      cloud.kubelets.update(id, { silenced: true });
      later(() => cloud.kubelets.update(id, { silenced: false }));
    },
    'Node not ready': ({ id }) => {
      nodes.ailing.add(id);
      later(() => nodes.ailing.delete(id));
    },
    'Node deleted by hand': (vm) => {
      store.remove('nodes', nodes.of(vm));
      later(() => cloud.kubelets.update(vm.id, { registered: undefined }));
    },
    'VM stopped': (vm) => later(cloud.stop(vm), 40_000),
    ...(features.deniedVms && { 'VM denied': (vm) => later(cloud.deny(vm), 100_000) }),
    ...(features.spot && {
      'spot notice': (vm) =>
        vm.spot && !vm.hasNotice && cloud.announceReclaim(vm, random.pick([0, 30_000, 120_000])),
    }),
  };

  while (world.faulty) {
    await world.scheduler.sleep(EVERY_MS);
    for (const [fault, befall] of Object.entries(mishaps)) {
      const vm = random.pick(cloud.vms().filter((each) => each.state === 'running' && each.launchId));
      if (vm && readinessOf(nodes.of(vm)) === 'True' && world.strikes(fault, vm.id)) befall(vm);
    }
    if (world.strikes('API outage', 'the cluster')) cluster.interrupt(random.between(3000, 150_000));
  }
}
