import { expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { accountOf } from '../../libs/model/machine/account.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { groupBy } from '../../libs/util/collections.js';
import { clusterCostOf, useOf } from '../../services/autoscaler/cost/shares.js';
import { instance, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { machine } from '../support/manifests.js';

const pod = (nodeName, namespace, requests, phase = 'Running') => ({
  metadata: { namespace, name: 'p' },
  spec: { nodeName, containers: [{ name: 'app', resources: { requests } }] },
  status: { phase },
});

/** Each VM is given by its id, with its Node's allocatable resources, if it has a Node. Each costs 1.2. */
function viewOf(vms, pods) {
  const story = new Story();
  const nodes = Object.entries(vms).flatMap(([name, allocatable]) => {
    const ref = story.apply(machine(name));
    story.commit(ref, [
      event('instanceLaunched', { region: 'us-east-2', instance: instance(name, 'RUNNING') }),
    ]);
    story.commit(...catalogCommit(accountOf(story.machine(ref)), { 'm6i.large': sold(8, 32, 1.2) }));
    const spec = { providerID: instance(name).providerId };
    return allocatable ? { metadata: { name, uid: name }, spec, status: { allocatable } } : [];
  });
  return { fleet: story.fleet, cluster: { nodes }, podsByNode: groupBy(pods, ({ spec }) => spec.nodeName) };
}

const hourlies = (view) => {
  const { byNamespace, idle } = clusterCostOf(view);
  return { ...Object.fromEntries(byNamespace.map(({ name, hourly }) => [name, hourly])), idle: idle.hourly };
};

const NODE = { cpu: '8', memory: '32Gi', pods: '110' };

test('a price is divided by requests, with 8 GiB as a core, and a finished pod takes none', () => {
  const view = viewOf({ 'i-a': NODE }, [
    pod('i-a', 'shop', { cpu: '2', memory: '8Gi' }),
    pod('i-a', 'cache', { memory: '16Gi' }),
    pod('i-a', 'jobs', { cpu: '4' }, 'Succeeded'),
  ]);
  expect(hourlies(view)).toEqual({ shop: 0.3, cache: 0.2, idle: 0.7 });
  expect(Object.values(useOf(view))).toEqual([{ cpu: 0.25, memory: 0.75 }]);
});

test('a GPU carries most of its Node', () => {
  const pods = [pod('i-a', 'ml', { 'nvidia.com/gpu': '1' })];
  expect(hourlies(viewOf({ 'i-a': { ...NODE, cpu: '6', 'nvidia.com/gpu': '1' } }, pods))).toEqual({
    ml: 0.9,
    idle: 0.3,
  });
});

test('a VM without a Node is all idle, and an overfull Node costs no more than its price', () => {
  const pods = [pod('i-a', 'shop', { cpu: '100' }), pod('other', 'elsewhere', { cpu: '1' })];
  expect(hourlies(viewOf({ 'i-a': NODE, 'i-b': undefined }, pods))).toEqual({ shop: 1.2, idle: 1.2 });
});
