import { expect, test } from 'vitest';
import { GROUP, LOCATION, refusal, SUBSCRIPTION, startAzure } from './sdk.fixture.js';

const GROUP_PATH = `/subscriptions/${SUBSCRIPTION}/resourcegroups/${GROUP}`;

test('a repeated PUT drops the subnets, and a deleted group takes everything along', async () => {
  const { network, send, names, launch } = await startAzure();
  const putNetwork = () =>
    network.virtualNetworks.beginCreateOrUpdateAndWait(GROUP, 'vnet', {
      location: LOCATION,
      addressSpace: { addressPrefixes: ['10.0.0.0/16'] },
    });
  const putSubnet = (name, addressPrefix) =>
    network.subnets.beginCreateOrUpdateAndWait(GROUP, 'vnet', name, { addressPrefix });

  expect((await send('GET', GROUP_PATH)).status).toBe(404);
  expect((await send('PUT', GROUP_PATH, { location: LOCATION })).status).toBe(201);
  expect(await refusal(network.subnets.get(GROUP, 'vnet', 'workers'))).toBe('ResourceNotFound 404');
  await putNetwork();
  await putSubnet('workers', '10.0.0.0/17');
  expect(await refusal(putSubnet('other', '10.0.1.0/24'))).toBe('NetcfgSubnetRangesOverlap 400');
  expect(await refusal(putSubnet('other', '10.0.0.0/15'))).toBe('NetcfgSubnetRangeOutsideVnet 400');
  expect((await putNetwork()).subnets).toEqual([]);

  await putSubnet('workers', '10.0.0.0/17');
  await launch('a');
  expect(await refusal(putNetwork())).toBe('InUseSubnetCannotBeDeleted 400');
  const { status, headers } = await send('DELETE', GROUP_PATH);
  expect([status, (await send('GET', headers.location)).status]).toEqual([202, 200]);
  expect(await names()).toEqual([]);
  expect(await refusal(network.subnets.get(GROUP, 'vnet', 'workers'))).toBe('ResourceGroupNotFound 404');
});
