// The Azure actuator alone, on the real SDKs.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ErrorClass, Instance, Lifecycle } from '../../libs/gen/drover/v1/cloud.js';
import { GROUP, LOCATION } from '../support/manifests.js';
import { userDataDigest } from '../support/simulator.js';
import { errorOf, unwrap } from './aws-actuator.fixture.js';
import { CLIENT_SECRET, SUBSCRIPTION, startActuator, USER_DATA } from './azure-actuator.fixture.js';

const place = { subscription: SUBSCRIPTION, resourceGroup: GROUP };
const endingIn = (text) => ({ id: expect.stringMatching(new RegExp(`${text}$`, 'i')) });
const ZONELESS = { location: 'westus', zone: undefined };

describe('a launch', () => {
  it('makes the public IP, the NIC and the VM, with no poll and no failed call', async () => {
    const { cloud, world, events, launched, seen } = await startActuator();
    await cloud.seedAzure('subnets', {
      ...place,
      network: 'test-vnet',
      name: 'test-workers',
      ipv6Cidr: 'fd00:1::/64',
    });
    await cloud.seedAzure('load-balancers', {
      ...place,
      name: 'outer',
      pools: ['a', 'a-v6'],
      natRules: ['ssh-0', 'ssh-1'],
    });
    world.platform = {
      resourceTags: [
        { key: 'TEAM', value: 'lost' },
        { key: 'site', value: 'one' },
      ],
    };
    world.spec = {
      publicIP: true,
      acceleratedNetworking: true,
      securityGroup: 'nsg',
      applicationSecurityGroups: ['asg'],
      publicLoadBalancer: 'outer',
      internalLoadBalancer: 'internal',
      natRule: 1,
      tags: { team: 'won', 'drover.dev_launch': 'forged' },
    };
    const instance = await seen(await launched());

    expect(instance).toMatchObject({
      providerId:
        'azure:///subscriptions/sub-1/resourceGroups/rg-test/providers/Microsoft.Compute/virtualMachines/m',
      lifecycle: Lifecycle.RUNNING,
      state: 'Running',
      zone: '1',
      launchId: 'launch-m',
    });
    expect(instance.addresses.map(({ type }) => type).join(' ')).toBe(
      'Hostname InternalDNS InternalDNS InternalIP ExternalIP ExternalDNS InternalIP',
    );
    const [put] = await cloud.requests({ action: 'NetworkInterfaces.CreateOrUpdate' });
    expect(put.params.body.properties).toMatchObject({
      enableAcceleratedNetworking: 'true',
      networkSecurityGroup: endingIn('/nsg'),
      ipConfigurations: [
        {
          name: 'pipConfig',
          properties: {
            publicIPAddress: { ...endingIn('/test-m'), properties: { deleteOption: 'Delete' } },
            applicationSecurityGroups: [endingIn('/asg')],
            loadBalancerBackendAddressPools: [endingIn('/a'), endingIn('/internal')],
            loadBalancerInboundNatRules: [endingIn('/ssh-1')],
          },
        },
        { name: 'pipConfig-v6', properties: { loadBalancerBackendAddressPools: [endingIn('/a-v6')] } },
      ],
    });
    for (const { tags } of await cloud.azureResources()) {
      expect(tags).toMatchObject({
        'kubernetes.io_cluster.test': 'owned',
        team: 'won',
        site: 'one',
        'drover.dev_launch': 'launch-m',
      });
      expect(tags).not.toHaveProperty('TEAM');
    }
    expect(await cloud.requests({ action: 'VirtualMachines.CreateOrUpdate' })).toMatchObject([
      { params: { ifNoneMatch: '*' } },
    ]);
    expect(await cloud.requests({ action: 'Operations.Get' })).toEqual([]);
    expect(events.filter(({ error }) => error)).toEqual([]);
  });

  it('is unfinished while its public IP is, and then tells why the IP failed', async () => {
    const { cloud, world, launch } = await startActuator({ minorOperationMs: 3_600_000 });
    world.spec = { publicIP: true };
    await cloud.addFault({
      kind: 'die',
      action: 'PublicIPAddresses.CreateOrUpdate',
      code: 'InternalServerError',
      message: 'No address is free.',
    });
    expect(unwrap(await launch(), 'unfinished').waitingFor).toBe('public IP test-m to be ready');
    unwrap(await launch(), 'unfinished');
    await cloud.configure({ minorOperationMs: 0 });
    const reply = await launch();
    expect(errorOf(reply, 'refused')).toMatchObject({
      errorClass: ErrorClass.TRANSIENT,
      code: 'InternalServerError',
      message: 'No address is free.',
    });
    expect(reply.leftBehind).toBe(true);
  });

  it("never writes to someone else's NIC or VM of the same name, nor clears them", async () => {
    const { cloud, call, orderFor, resourceNames } = await startActuator();
    await cloud.seedAzureInstance({ ...place, region: LOCATION, name: 'm' });
    const order = await orderFor('m');
    const reply = await call('launch', order);
    expect(errorOf(reply, 'refused')).toMatchObject({ errorClass: ErrorClass.INVALID, code: 'NameInUse' });
    expect(reply.leftBehind).toBe(false);

    unwrap(await call('clear', order), 'cleared');
    expect(unwrap(await call('findLaunched', order), 'found').instances).toEqual([]);
    expect((await cloud.requests()).filter(({ action }) => /Create|Delete/.test(action))).toEqual([]);
    expect(await resourceNames()).toEqual(['m', 'm-nic', 'm_OSDisk']);
  });

  it('makes its availability set again when the deletion of the last VM has just removed it', async () => {
    const { cloud, world, launch, launched, terminated, seen } = await startActuator({ nicReservationMs: 0 });
    world.spec = ZONELESS;
    const first = await launched('a');
    expect((await seen(first)).zone).toBe('0');
    const held = await cloud.addFault({ kind: 'hold', action: 'VirtualMachines.CreateOrUpdate', times: 1 });
    const racing = launch('b');
    await expect.poll(async () => (await cloud.fault(held)).holding, { timeout: 15_000 }).toBe(1);
    await terminated(first);
    await cloud.release(held);

    expect(errorOf(await racing, 'refused').errorClass).toBe(ErrorClass.TRANSIENT);
    await launched('b');
    expect((await cloud.azureResources()).find(({ kind }) => kind === 'availabilitySet')).toMatchObject({
      name: 'test_pool-as',
      usedBy: expect.stringMatching(/\/b$/),
    });
  });

  it.each([
    [{ natRule: 7, publicLoadBalancer: 'outer' }, 'natRule: 7 is out of range'],
    [{ sshPublicKey: 'ssh-rsa not-encoded' }, 'sshPublicKey'],
    [{ vnet: '..' }, 'is not the name of an Azure resource'],
    [{ vmSize: 'Standard_Nothing' }, 'has no VM size Standard_Nothing'],
    [{ vmSize: 'Standard_B1s', acceleratedNetworking: true }, 'does not support it'],
  ])('with %o is refused as invalid', async (spec, message) => {
    const { world, resolve } = await startActuator();
    world.spec = spec;
    expect(errorOf(await resolve())).toMatchObject({
      errorClass: ErrorClass.INVALID,
      message: expect.stringContaining(message),
    });
  });

  it('with a name that leaves no room for its public IP is refused before anything is made', async () => {
    const { world, launch, resourceNames } = await startActuator();
    world.spec = { publicIP: true };
    expect(errorOf(await launch('m'.repeat(59)), 'refused').code).toBe('NameTooLong');
    expect(await resourceNames()).toEqual([]);
  });
});

it("Configure sends a VM's NIC again if it has failed, and makes no call otherwise", async () => {
  const { cloud, call, launched, describe } = await startActuator();
  const instance = await launched();
  const nicState = async () =>
    (await cloud.azureResources()).find(({ name }) => name === 'm-nic').provisioningState;
  const configure = async () => {
    const [sighting] = unwrap(await describe([instance]), 'seen').sightings;
    await cloud.clearRequests();
    expect((await call('configure', { items: [{ sighting }] })).errors).toEqual({});
    return (await cloud.requests()).map(({ action }) => action);
  };
  expect(await configure()).toEqual([]);

  // A replay that does not see the NIC puts it again, and that operation fails.
  await cloud.addFault({ kind: 'empty', action: 'NetworkInterfaces.Get', times: 1 });
  await cloud.addFault({ kind: 'die', action: 'NetworkInterfaces.CreateOrUpdate', times: 1 });
  await launched();
  expect(await nicState()).toBe('Failed');
  expect(await configure()).toEqual(['NetworkInterfaces.Get', 'NetworkInterfaces.CreateOrUpdate']);
  expect(await nicState()).toBe('Succeeded');
});

describe('a termination', () => {
  it('removes the availability set with its last VM, and keeps a data disk that is to be detached', async () => {
    const { world, launched, terminated, resourceNames } = await startActuator();
    const disk = (nameSuffix, lun, deletionPolicy) => ({ nameSuffix, lun, deletionPolicy, diskSizeGB: 8 });
    world.spec = {
      ...ZONELESS,
      publicIP: true,
      dataDisks: [disk('scratch', 0, 'Delete'), disk('keep', 1, 'Detach')],
    };
    const [a, b] = [await launched('a'), await launched('b')];
    expect((await terminated(a)).value.lifecycle).toBe(Lifecycle.GONE);
    expect(await resourceNames()).toContain('test_pool-as');
    await terminated(b);
    expect(await resourceNames()).toEqual(['a_keep', 'b_keep']);
  });

  it("reports a deletion that fails in Azure's words, and sends it again", async () => {
    const { cloud, launched, terminated, resourceNames } = await startActuator();
    const instance = await launched();
    await cloud.addFault({
      kind: 'die',
      action: 'VirtualMachines.Delete',
      code: 'InternalExecutionError',
      times: 1,
    });
    expect(await terminated(instance)).toMatchObject({
      $case: 'error',
      value: { message: expect.stringContaining('InternalExecutionError') },
    });
    await terminated(instance);
    expect(await resourceNames()).toEqual([]);
  });

  it("reports a NIC's deletion that fails, and sends it again", async () => {
    const { cloud, seen, terminated, resourceNames } = await startActuator();
    const { id } = await cloud.seedAzureInstance({ ...place, region: LOCATION, name: 'old' });
    const instance = await seen(Instance.create({ id }));
    await cloud.addFault({
      kind: 'die',
      action: 'NetworkInterfaces.Delete',
      code: 'InternalServerError',
      times: 1,
    });
    expect(await terminated(instance)).toMatchObject({
      $case: 'error',
      value: { code: 'InternalServerError' },
    });
    await terminated(instance);
    expect(await resourceNames()).toEqual([]);
  });

  it('spares what has the names of a VM that it never saw', async () => {
    const { cloud, terminated, resourceNames } = await startActuator();
    const { id } = await cloud.seedAzureInstance({ ...place, region: LOCATION, name: 'old' });
    await cloud.terminateInstance(id);
    expect((await terminated(Instance.create({ id }))).value.lifecycle).toBe(Lifecycle.GONE);
    expect(await resourceNames()).toEqual(['old-nic', 'old_OSDisk']);
  });

  it('spares a VM that someone has made under the name since', async () => {
    const { cloud, launched, seen, terminated, resourceNames } = await startActuator();
    const instance = await launched();
    await cloud.terminateInstance(instance.id);
    await cloud.seedAzureInstance({ ...place, region: LOCATION, name: 'm' });
    expect((await seen(instance)).lifecycle).toBe(Lifecycle.GONE);
    expect((await terminated(instance)).value.lifecycle).toBe(Lifecycle.GONE);
    expect(await resourceNames()).toEqual(['m', 'm-nic', 'm_OSDisk']);
  });
});

describe('reads', () => {
  it('of many VMs go by lists, and F5: a Retry-After of 120 s holds back every read', async () => {
    const { cloud, call, launched, describe, skip } = await startActuator();
    await launched('first');
    const instances = await Promise.all(Array.from({ length: 50 }, (_, index) => launched(`m${index}`)));
    await cloud.clearRequests();
    expect(unwrap(await describe(instances), 'seen').sightings).toHaveLength(50);
    expect(await cloud.requests()).toHaveLength(4);

    const code = 'SubscriptionRequestsThrottled';
    await cloud.addFault({
      kind: 'error',
      action: 'VirtualMachines.Get',
      code,
      retryAfterSeconds: 120,
      times: 1,
    });
    expect(errorOf(await describe([instances[0]]))).toMatchObject({ code, retryAfterMs: 120_000 });
    await cloud.clearRequests();
    skip(100_000);
    for (const reply of [
      await describe([instances[1]]),
      await describe(instances),
      await call('list', { clusterIds: ['test'] }),
    ])
      expect(errorOf(reply)).toMatchObject({ errorClass: ErrorClass.THROTTLED, code });
    expect(await cloud.requests()).toEqual([]);
    skip(20_000);
    expect(unwrap(await describe(instances), 'seen').sightings).toHaveLength(50);
  });

  it("find a VM in its own subscription after the secret's has changed", async () => {
    const { world, launched, seen } = await startActuator();
    const instance = await launched();
    world.secret = { ...world.secret, azure_subscription_id: 'another' };
    expect((await seen(instance)).lifecycle).toBe(Lifecycle.RUNNING);
  });

  it('show a VM whose NIC may not be read, without its addresses', async () => {
    const { cloud, launched, seen } = await startActuator();
    const instance = await launched();
    await cloud.addFault({ kind: 'error', action: 'NetworkInterfaces.Get', code: 'AuthorizationFailed' });
    expect(await seen(instance)).toMatchObject({ lifecycle: Lifecycle.RUNNING, addresses: [] });
  });

  it('do not take an availability set in use for a leftover', async () => {
    const { world, call, launched } = await startActuator();
    world.spec = ZONELESS;
    await launched();
    expect(unwrap(await call('list', { clusterIds: ['test'] }), 'seen').leftoverLaunchIds).toEqual([]);
  });

  it('leave a VM whose power state the list lacks to a direct read', async () => {
    const { call, launched, seen } = await startActuator({ statusLacksPower: true });
    const instance = await launched();
    expect(unwrap(await call('list', { clusterIds: ['test'] }), 'seen').sightings).toEqual([]);
    expect((await seen(instance)).state).toBe('Running');
  });

  it('that get no reply end at the call timeout, with an event', async () => {
    const { cloud, launched, describe, events } = await startActuator({}, { callTimeoutMs: 2000 });
    const instance = await launched();
    await cloud.addFault({ kind: 'hold', action: 'VirtualMachines.Get' });
    expect(errorOf(await describe([instance])).code).toBe('Timeout');
    expect(events.at(-1)).toMatchObject({ action: 'VirtualMachines.Get', error: { code: 'Timeout' } });
  });
});

describe('login', () => {
  it('uses the federated token where there is no client secret, and reads it afresh', async () => {
    const { simulator, cloud, world, resolve, skip } = await startActuator();
    const file = join(dirname(simulator.caFile), 'token');
    world.secret = { ...world.secret, azure_client_secret: '', azure_federated_token_file: file };
    expect(errorOf(await resolve())).toMatchObject({
      errorClass: ErrorClass.AUTH,
      message: expect.stringContaining(file),
    });
    for (const token of ['first', 'second']) {
      writeFileSync(file, `${token}\n`);
      unwrap(await resolve(), 'resolved');
      skip(3_600_000);
    }
    const assertions = (await cloud.requests({ action: 'Token' })).map(
      ({ params }) => params.client_assertion,
    );
    expect(assertions).toEqual(['first', 'second'].map(userDataDigest));
  });

  it("asks for a sovereign cloud's scope, on endpoints that are overridden", async () => {
    const { world, launched } = await startActuator({ tokenAudience: 'https://management.chinacloudapi.cn' });
    world.platform = { cloudName: 'AzureChinaCloud' };
    expect((await launched()).launchId).toBe('launch-m');
  });

  it('names an untrusted certificate as the cause', async () => {
    const { resolve } = await startActuator({}, { ca: undefined });
    expect(errorOf(await resolve()).code).toBe('UntrustedCertificate');
  });

  it('and a launch keep their secrets out of errors, events, logs and the stored request', async () => {
    const { cloud, world, events, logLines, resolve, launch } = await startActuator();
    world.spec = { osDisk: { osType: 'Windows', diskSizeGB: 128 } };
    const encoded = Buffer.from(USER_DATA).toString('base64');
    await cloud.addFault({
      kind: 'error',
      action: 'Token',
      code: 'invalid_client',
      message: `Bad secret ${CLIENT_SECRET}`,
      times: 1,
    });
    await cloud.addFault({
      kind: 'error',
      action: 'VirtualMachines.CreateOrUpdate',
      code: 'InvalidParameter',
      message: `Bad data ${encoded}`,
      times: 1,
    });
    const replies = [await resolve(), await resolve(), await launch(), await launch()];
    expect(errorOf(replies[0])).toMatchObject({
      errorClass: ErrorClass.AUTH,
      code: 'invalid_client',
      message: 'Bad secret [redacted]',
    });
    expect(errorOf(replies[2], 'refused').message).toBe('Bad data [redacted]');
    unwrap(replies[3], 'launched');
    const everything = JSON.stringify([replies, events, logLines]);
    for (const secret of [CLIENT_SECRET, encoded, 'join-token', 'Aa1!', 'Bearer'])
      expect(everything).not.toContain(secret);
  });
});
