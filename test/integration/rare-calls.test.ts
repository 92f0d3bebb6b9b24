// Repairs that each need a call, and so a permission, that nothing else does.
import { expect, test } from 'vitest';
import { Instance } from '../../libs/gen/drover/v1/cloud.js';
import { ResourceState } from '../../libs/gen/drover/v1/network_actuator.js';
import { GROUP, LOCATION } from '../support/manifests.js';
import { unwrap } from './aws-actuator.fixture.js';
import { startNetwork, ZONES } from './aws-network.fixture.js';
import { SUBSCRIPTION, startActuator } from './azure-actuator.fixture.js';

test('a route whose NAT gateway has gone is led to the new one', async () => {
  const [nat, route] = ['nat-gateway', 'private-route'].map((kind) => `${kind}/${ZONES[0]}`);
  const { net, cloud } = await startNetwork();
  await net.build([route]);
  unwrap(await net.remove(nat), 'accepted');
  await expect.poll(() => net.read(nat), { timeout: 15_000 }).toMatchObject([{ state: ResourceState.GONE }]);

  delete net.tokens[nat];
  net.ids[nat] = unwrap(await net.create(nat), 'created').id;
  await expect
    .poll(() => net.read(nat), { timeout: 15_000 })
    .toContainEqual(expect.objectContaining({ state: ResourceState.READY }));
  unwrap(await net.create(route), 'created');
  const [{ params }] = await cloud.requests({ action: 'ReplaceRoute' });
  expect(params.NatGatewayId).toBe(net.ids[nat]);
});

test("a refused VM's public IP is cleared with its NIC", async () => {
  const { cloud, world, launch, orderFor, call, resourceNames } = await startActuator({
    nicReservationMs: 0,
  });
  world.spec = { publicIP: true };
  await cloud.addFault({ kind: 'error', action: 'VirtualMachines.CreateOrUpdate', code: 'SkuNotAvailable' });
  await expect.poll(async () => (await launch()).result.$case, { timeout: 15_000 }).toBe('refused');
  expect(await resourceNames()).toHaveLength(2);

  const order = await orderFor('m');
  await expect
    .poll(async () => (await call('clear', order)).result.$case, { timeout: 15_000 })
    .toBe('cleared');
  expect(await resourceNames()).toEqual([]);
});

test("an OS disk whose deletion fails gives its operation's reason, and goes at the next try", async () => {
  const { cloud, seen, terminated, resourceNames } = await startActuator();
  const place = { subscription: SUBSCRIPTION, resourceGroup: GROUP, region: LOCATION };
  const { id } = await cloud.seedAzureInstance({ ...place, name: 'old' });
  const instance = await seen(Instance.create({ id }));
  await cloud.addFault({ kind: 'die', action: 'Disks.Delete', code: 'InternalServerError', times: 1 });
  expect(await terminated(instance)).toMatchObject({
    $case: 'error',
    value: { code: 'InternalServerError' },
  });
  await terminated(instance);
  expect(await resourceNames()).toEqual([]);
});
