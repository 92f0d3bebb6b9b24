import { expect, test } from 'vitest';
import { all, GROUP, idOf, LOCATION, PLACE, refusal, startAzure, vmId, vmSpec } from './sdk.fixture.js';

const SIZE = 'Standard_D4s_v3';
const figures = (usages, name) =>
  usages
    .filter((each) => each.name.value === name)
    .map(({ currentValue, limit }) => `${currentValue} of ${limit}`);

test('a size that is sold out in a zone is accepted there, and then fails', async () => {
  const { launch, statuses } = await startAzure({ soldOut: [{ size: SIZE, zone: '1' }] });
  await launch('a', { zones: ['1'] });
  await launch('b', { zones: ['2'] });
  expect(await statuses('a')).toEqual(['ProvisioningState/failed/ZonalAllocationFailed']);
  expect(await statuses('b')).toContain('PowerState/running');
});

test("usages count against the family's, the region's and the spot quota", async () => {
  const familyCoreQuotas = { standardDSv3Family: 4 };
  const { compute, launch } = await startAzure({ coreQuota: 10, spotCoreQuota: 20, familyCoreQuotas });
  await launch('a');
  await expect(launch('b')).rejects.toThrow('exceeding approved standardDSv3Family Cores quota');
  await launch('c', { hardwareProfile: { vmSize: 'Standard_E2s_v3' } });
  await launch('d', { priority: 'Spot' });
  const usages = await all(compute.usage.list(LOCATION));
  expect(
    ['standardDSv3Family', 'cores', 'lowPriorityCores'].flatMap((name) => figures(usages, name)),
  ).toEqual(['4 of 4', '6 of 10', '4 of 20']);
});

test('public IPs and the addresses of a subnet run out, as their usages foretell', async () => {
  const { network, control, putNic, send } = await startAzure({ publicIpQuota: 1 });
  await control.seedAzure('subnets', { ...PLACE, network: 'vnet', name: 'workers', cidr: '10.0.0.0/29' });
  for (const name of ['a', 'b', 'c']) await putNic(name);
  expect(await refusal(putNic('d'))).toBe('SubnetIsFull 400');
  expect(figures(await all(network.virtualNetworks.listUsage(GROUP, 'vnet')), 'SubnetSpace')).toEqual([
    '3 of 3',
  ]);

  const putIp = (name) => send('PUT', idOf(`Network/publicIPAddresses/${name}`), { location: LOCATION });
  expect((await putIp('one')).status).toBe(201);
  expect((await putIp('two')).json.error.code).toBe('PublicIPCountLimitReached');
  expect(figures(await all(network.usages.list(LOCATION)), 'PublicIPAddresses')).toEqual(['1 of 1']);
});

test('a restricted size is listed with its restriction, and refused where that holds', async () => {
  const { compute, control, launch } = await startAzure();
  await control.seedAzure('restrictions', { size: SIZE, region: LOCATION, zones: ['1'] });
  const skus = await all(compute.resourceSkus.list({ filter: `location eq '${LOCATION}'` }));
  expect(skus.find(({ name }) => name === SIZE).restrictions).toMatchObject([
    { type: 'Zone', reasonCode: 'NotAvailableForSubscription', restrictionInfo: { zones: ['1'] } },
  ]);
  expect(await refusal(launch('a', { zones: ['1'] }))).toBe('SkuNotAvailable 409');
  await launch('b', { zones: ['2'] });
  await launch('c');
  await control.seedAzure('restrictions', { size: SIZE, region: LOCATION });
  expect(await refusal(launch('d'))).toBe('SkuNotAvailable 409');
});

test('a client has the rights that its permissions list shows, on what a body names too', async () => {
  const { control, send, putNic, launch, vms } = await startAzure();
  const grant = (...roles) => control.seedAzure('roles', { clientId: 'client-a', roles });
  const narrowed = {
    actions: ['*'],
    notActions: ['Microsoft.Compute/virtualMachines/write', '*/subnets/join/*'],
  };
  await grant(narrowed);
  expect((await send('GET', idOf('Authorization/permissions'))).json.value).toMatchObject([narrowed]);
  expect(await refusal(putNic('a'))).toBe('LinkedAuthorizationFailed 403');
  await grant(narrowed, { actions: ['Microsoft.Network/*'] });
  expect(await refusal(launch('a'))).toBe('AuthorizationFailed 403');
  expect(await all(vms.listAll())).toEqual([]);
});

test('the API version decides whether trusted launch is the default, and whether a call is served', async () => {
  const { control, launch, putNic, send } = await startAzure({ trustedLaunchDefault: true });
  await launch('new');
  await putNic('old');
  const { location, ...properties } = vmSpec('old');
  const put = (version, more = {}) =>
    send('PUT', `${vmId('old')}?api-version=${version}`, {
      location,
      properties: { ...properties, ...more },
    });
  expect((await put('2020-06-01', { capacityReservation: {} })).json.error.code).toBe('BadRequest');
  expect((await put('2024-03-01')).json.properties.securityProfile).toBeUndefined();
  expect((await send('GET', vmId('new'))).json.properties.securityProfile.securityType).toBe('TrustedLaunch');

  await control.configure({ newestApiVersion: '2024-03-01' });
  expect((await send('GET', vmId('new'))).json.error.code).toBe('NoRegisteredProviderFound');
});
