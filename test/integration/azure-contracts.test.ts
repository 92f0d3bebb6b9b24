// The Azure actuator alone, where a real subscription is known to differ from the easy case.
import { describe, expect, it } from 'vitest';
import { ErrorClass, Lifecycle } from '../../libs/gen/drover/v1/cloud.js';
import { azureProviderSpec, CLUSTER_ID, GROUP, LOCATION, NAMESPACE } from '../support/manifests.js';
import { unwrap } from './aws-actuator.fixture.js';
import { SUBSCRIPTION, startActuator } from './azure-actuator.fixture.js';

const SIZE = 'Standard_D4s_v5';
const PUT = 'VirtualMachines.CreateOrUpdate';
const kept = { nameSuffix: 'keep', lun: 0, deletionPolicy: 'Detach', diskSizeGB: 8 };
const listed = async (call, more = {}) =>
  unwrap(await call('list', { clusterIds: [CLUSTER_ID], ...more }), 'seen');

describe('a VM whose creation fails', () => {
  it('is cleared with all that it made, and only once it is discarded', async () => {
    const { world, call, orderFor, launched, seen, restart, resourceNames } = await startActuator({
      soldOut: [{ size: SIZE }],
    });
    world.spec = { location: 'westus', zone: undefined, publicIP: true, dataDisks: [kept] };
    expect((await seen(await launched())).failure).toMatchObject({
      errorClass: ErrorClass.CAPACITY,
      code: 'AllocationFailed',
      action: PUT,
    });
    const order = await orderFor('m');
    const made = ['m', 'm-nic', 'm_OSDisk', 'm_keep', 'test-m', 'test_pool-as'];
    unwrap(await call('clear', order), 'unfinished');
    unwrap(await call('clear', { ...order, launchId: 'another', discarded: { memo: '' } }), 'unfinished');
    let { result } = await call('clear', { ...order, discarded: { memo: '' } });
    expect(await resourceNames()).toEqual(made);

    await restart();
    while (result.$case === 'unfinished')
      ({ result } = await call('clear', { ...order, discarded: { memo: result.value.memo } }));
    expect(result.$case).toBe('cleared');
    expect(await resourceNames()).toEqual([]);
  });

  it('but that runs has no failure to clear, even if the list lacks its power state', async () => {
    const { cloud, call, launched } = await startActuator({ statusLacksPower: true });
    await cloud.addFault({ kind: 'die', action: PUT, code: 'OSProvisioningTimedOut' });
    await launched();
    const [{ instance }] = (await listed(call)).sightings;
    expect(instance).toMatchObject({ lifecycle: Lifecycle.RUNNING, faulted: true, failure: undefined });
  });
});

it('a cloud with no newer API than OpenShift uses serves a whole life, and trusted launch stays off', async () => {
  const { cloud, world, call, launched, terminated, events } = await startActuator({
    trustedLaunchDefault: true,
    maxPageSize: 100,
  });
  const uefiSettings = { secureBoot: 'Disabled', virtualizedTrustedPlatformModule: 'Disabled' };
  world.spec = {
    publicIP: true,
    securityProfile: { settings: { securityType: 'TrustedLaunch', trustedLaunch: { uefiSettings } } },
  };
  await launched('public');
  await cloud.configure({ newestApiVersion: '2024-03-01' });
  const instance = await launched('sovereign');
  expect((await cloud.liveInstances()).map(({ launch }) => launch.properties.securityProfile)).toEqual([
    undefined,
    undefined,
  ]);
  expect((await listed(call)).sightings).toHaveLength(2);
  expect((await terminated(instance)).value.lifecycle).toBe(Lifecycle.GONE);
  expect(events.filter(({ error }) => error)).toEqual([]);
});

it('a check fails for a size that the subscription cannot have there, or that lacks what the spec needs', async () => {
  const { cloud, call } = await startActuator();
  await cloud.seedAzure('restrictions', { size: SIZE, region: LOCATION, zones: ['1'] });
  await cloud.seedAzure('restrictions', { size: 'Standard_E2s_v5', region: LOCATION });
  const cases = [
    [
      { zone: '1' },
      `NotAvailableForSubscription: Azure does not sell ${SIZE} to this subscription in zone 1`,
    ],
    [{ vmSize: 'Standard_E2s_v5', zone: undefined }, `to this subscription in ${LOCATION}`],
    [{ zone: '4' }, 'only in the zones 1, 2, 3'],
    [{ vmSize: 'Standard_D4_v3' }, 'does not support Premium disks'],
    [{ zone: '2', publicLoadBalancer: 'outer', natRule: 3 }, 'natRule: 3 is out of range'],
    [{ zone: '2' }],
    [{ zone: undefined }],
  ];
  const items = cases.map(([spec]) => ({
    blueprint: {
      providerSpecJson: JSON.stringify(azureProviderSpec(spec)),
      namespace: NAMESPACE,
      clusterId: CLUSTER_ID,
    },
    skipped: [],
  }));
  const { lists } = unwrap(await call('check', { items }), 'checked');
  expect(
    lists.map(({ checks }) =>
      checks.flatMap(({ error }) => (error ? `${error.code}: ${error.message}` : [])),
    ),
  ).toEqual(cases.map(([, ...errors]) => errors.map((error) => expect.stringContaining(error))));
});

describe('disks that no VM has', () => {
  const disksIn = ({ looseParts }) =>
    looseParts.flatMap(({ kind, name, kept }) => (kind === 'Disk' ? [[name, kept]] : []));

  it("are listed if they are the cluster's, and not a PersistentVolume's", async () => {
    const { cloud, world, call, launched, terminated } = await startActuator();
    world.spec = { dataDisks: [kept] };
    await launched('stays');
    await terminated(await launched('went'));
    const owned = { [`kubernetes.io_cluster.${CLUSTER_ID}`]: 'owned' };
    const others = {
      old: owned,
      foreign: {},
      volume: { ...owned, 'kubernetes.io-created-for-pv-name': 'pvc-1' },
    };
    for (const [name, tags] of Object.entries(others)) {
      const place = { subscription: SUBSCRIPTION, resourceGroup: GROUP, region: LOCATION };
      await cloud.terminateInstance((await cloud.seedAzureInstance({ ...place, name, tags })).id);
    }
    expect(disksIn(await listed(call))).toEqual([
      ['went_keep', true],
      ['old_OSDisk', false],
    ]);
  });

  it('cost an idle resync no call, and hide no VM if they may not be read', async () => {
    const { cloud, world, call, launched, terminated, skip } = await startActuator();
    const lists = async () => (await cloud.requests({ action: 'Disks.List' })).length;
    world.spec = { dataDisks: [kept] };
    const [instance] = [await launched('a'), await launched('b')];
    await listed(call);
    await listed(call);
    expect(await lists()).toBe(1);
    await terminated(instance);
    expect(disksIn(await listed(call))).toEqual([['a_keep', true]]);
    skip(61_000);
    await listed(call);
    await listed(call);
    expect(await lists()).toBe(3);

    await cloud.addFault({ kind: 'error', action: 'Disks.List', code: 'AuthorizationFailed' });
    const { sightings, loosePartsError } = await listed(call, { onRequest: true });
    expect([sightings.length, loosePartsError?.code]).toEqual([1, 'AuthorizationFailed']);
    expect(await lists()).toBe(4);
  });
});
