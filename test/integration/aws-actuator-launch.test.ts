import { describe, expect, test } from 'vitest';
import { ErrorClass, Lifecycle, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { AMI, REGION } from '../support/manifests.js';
import { userDataDigest } from '../support/simulator.js';
import { until } from '../support/until.js';
import {
  CLOSED_PORT,
  CLUSTER_TAG,
  endpointsAt,
  errorOf,
  machines,
  namesIn,
  startActuator,
  USER_DATA,
  unwrap,
} from './aws-actuator.fixture.js';

const LOOK_UPS = ['DescribeImages', 'DescribeSecurityGroups', 'DescribeSubnets'];
const named = (name) => ({ filters: [{ name: 'tag:Name', values: [name] }] });

describe('Resolve', () => {
  test('caches successes for a few minutes, and keeps user data out of the request', async () => {
    const aws = await startActuator();
    const request = await aws.resolved();
    expect(await aws.calls()).toEqual(LOOK_UPS);
    expect(request).toContain('worker-user-data');
    expect(request).not.toMatch(/join-token|UserData|ClientToken|MaxCount/);

    expect(await aws.resolved()).toBe(request);
    expect(await aws.calls()).toEqual([]);
    aws.skip(4 * 60_000);
    expect(await aws.resolved()).toBe(request);
    expect(await aws.calls()).toEqual(LOOK_UPS);
  });

  test('picks the newest image and the lowest subnet, whatever the order and the pages', async () => {
    const aws = await startActuator({ autoProvision: false, shufflePages: true, maxPageSize: 1 });
    const seed = { region: REGION, tags: { Name: 'x' } };
    await aws.cloud.seedImage({ ...seed, name: 'a', creationDate: '2024-01-01T00:00:00Z' });
    const newest = await aws.cloud.seedImage({
      ...seed,
      creationDate: '2026-01-01T00:00:00Z',
      rootDeviceName: '/dev/sda1',
    });
    await aws.cloud.seedImage({ ...seed, name: 'c', creationDate: '2025-01-01T00:00:00Z' });
    await aws.cloud.seedSubnet({ ...seed, id: 'subnet-0000000c', zone: `${REGION}a` });
    await aws.cloud.seedSubnet({ ...seed, id: 'subnet-0000000b', zone: `${REGION}a` });
    await aws.cloud.seedSubnet({ ...seed, id: 'subnet-0000000a', zone: `${REGION}b` });
    for (const id of ['sg-00000002', 'sg-00000001']) await aws.cloud.seedSecurityGroup({ ...seed, id });
    aws.world.spec = {
      ami: named('x'),
      subnet: named('x'),
      securityGroups: [named('none'), named('x'), named('nil')],
    };

    expect(JSON.parse(await aws.resolved()).runInstances).toMatchObject({
      ImageId: newest.id,
      BlockDeviceMappings: [{ DeviceName: '/dev/sda1' }],
      NetworkInterfaces: [{ SubnetId: 'subnet-0000000b', Groups: ['sg-00000001', 'sg-00000002'] }],
    });
    expect(aws.events.filter(({ error }) => error)).toEqual([]);
  });

  test("takes a stranger's public image only if the filters ask for it", async () => {
    const aws = await startActuator({ autoProvision: false });
    const [STRANGER, SHARED] = ['999999999999', 'ec2:SharedTag/os'];
    const seed = async (name, year, rest = {}) =>
      (await aws.cloud.seedImage({ region: REGION, name, creationDate: `${year}-01-01T00:00:00Z`, ...rest }))
        .id;
    const own = await seed('os-own', 2024, { tags: { [SHARED]: 'linux' } });
    const amazons = await seed('al-1', 2024, { ownerId: '137112412989', ownerAlias: 'amazon', public: true });
    const vetted = await seed('vetted', 2023, { ownerId: '888888888888', tags: { Vetted: 'v1' } });
    const foreign = { ownerId: STRANGER, public: true, tags: { [SHARED]: 'linux' } };
    const strangers = await seed('os-bait', 2026, foreign);
    await seed('al-bait', 2025, foreign);
    await aws.cloud.seedSubnet({ region: REGION, id: 'subnet-0000000a' });

    const find = (wanted) => {
      const filters = Object.entries(wanted).map(([name, values]) => ({ name, values }));
      aws.world.spec = {
        ami: { filters },
        subnet: { id: 'subnet-0000000a' },
        securityGroups: [{ id: 'sg-1' }],
      };
    };
    for (const [wanted, image] of [
      [{ name: ['os-*'] }, own],
      [{ name: ['al-*'] }, amazons],
      [{ name: ['os-*'], 'owner-id': ['*'] }, own],
      [{ name: ['os-*'], 'owner-id': ['123456789012', '????????????'] }, own],
      [{ name: ['os-*'], 'image-id': ['ami-*'] }, own],
      [{ name: ['os-*'], 'tag-key': ['ec2:*'] }, own],
      [{ 'tag-key': [SHARED] }, own],
      [{ 'tag-value': ['linux'] }, own],
      [{ [`tag:${SHARED}`]: ['linux'] }, own],
      [{ name: ['os-*'], 'owner-id': [STRANGER] }, strangers],
      [{ 'image-id': [strangers] }, strangers],
      [{ 'tag:Vetted': ['v*'] }, vetted],
      [{ 'tag-key': ['Vetted'] }, vetted],
    ]) {
      find(wanted);
      expect(JSON.parse(await aws.resolved()).runInstances.ImageId, JSON.stringify(wanted)).toBe(image);
    }
    for (const vague of [{}, { 'owner-id': [] }, { 'owner-alias': [''] }, { 'tag:Name': undefined }]) {
      find({ name: ['os-bait'], ...vague });
      expect(errorOf(await aws.resolve()).message).toMatch(/os-bait.*add the filter owner-id/);
    }
  });

  test.each([
    ['DescribeImages', 'ImageNotFound', 'error describing AMI', AMI],
    ['DescribeSubnets', 'SubnetNotFound', 'error describing subnets', 'tag:Name=test-private'],
    ['DescribeSecurityGroups', 'SecurityGroupNotFound', 'error describing security groups', 'test-worker-sg'],
    ['DescribeAvailabilityZones', 'ZoneNotFound', 'error describing availability zones', `${REGION}a`],
  ])('an empty %s is that call’s one event, a failure', async (action, code, failureReason, sought) => {
    const aws = await startActuator();
    aws.world.spec = { publicIp: true };
    await aws.cloud.addFault({ kind: 'empty', action, times: 1 });

    const error = errorOf(await aws.resolve(machines(2)));
    expect(error).toMatchObject({ errorClass: ErrorClass.INVALID, code, action });
    expect(error.message).toContain(sought);
    await aws.calls();
    expect(aws.events.filter((event) => event.action === action)).toMatchObject([
      { error, failureReason, purpose: Purpose.CREATE, objects: machines(2) },
    ]);
    expect(aws.logLines.join()).toContain('openshift-machine-api/m-1');
    await aws.resolved();
  });

  test('answers only when the calls beside a failed one have their events', async () => {
    const aws = await startActuator();
    aws.world.spec = { ami: { id: 'ami-nonsense' } };
    const hold = await aws.cloud.addFault({ kind: 'hold', action: 'DescribeSubnets' });
    const eventsAtAnswer = aws.resolve().then((reply) => [errorOf(reply).code, aws.events.length]);
    await until('the other two calls', () => aws.events.length === 2);
    await aws.cloud.release(hold);
    expect(await eventsAtAnswer).toEqual(['InvalidAMIID.Malformed', 3]);
  });

  test('counts a failure for every Machine, in concurrent requests and past the size of an event', async () => {
    const aws = await startActuator();
    await aws.cloud.addFault({ kind: 'error', action: 'DescribeImages', code: 'InternalError' });
    const [many, few] = [machines(700), machines(2, 'other')];
    await Promise.all([aws.resolve(many), aws.resolve(few)]);
    await aws.calls();
    const counted = aws.events.filter(({ error }) => error).flatMap(namesIn);
    expect(counted.sort()).toEqual([...many, ...few].map(({ name }) => name).sort());
  });

  test('makes no call for a fault that it can see itself', async () => {
    const aws = await startActuator();
    aws.setSecret('worker-user-data', { other: 'x' });
    expect(errorOf(await aws.resolve())).toMatchObject({ errorClass: ErrorClass.TRANSIENT, action: '' });
    aws.setSecret('worker-user-data');
    expect(errorOf(await aws.resolve()).message).toContain('openshift-machine-api/worker-user-data');
    aws.world.spec = { securityGroups: [] };
    expect(errorOf(await aws.resolve())).toMatchObject({ errorClass: ErrorClass.INVALID, action: '' });
    expect(await aws.calls()).toEqual([]);
    expect(aws.logLines).toHaveLength(3);
  });

  test('asks for a carrier address in a wavelength zone', async () => {
    const aws = await startActuator();
    const zone = `${REGION}-wl1-cmh-wlz-1`;
    await aws.cloud.seedZone({ region: REGION, name: zone, type: 'wavelength-zone' });
    const { id } = await aws.cloud.seedSubnet({ region: REGION, zone });
    aws.world.spec = { subnet: { id }, publicIp: true };
    const [nic] = JSON.parse(await aws.resolved()).runInstances.NetworkInterfaces;
    expect(nic).toMatchObject({ SubnetId: id, AssociateCarrierIpAddress: true });
    expect(nic).not.toHaveProperty('AssociatePublicIpAddress');
  });
});

describe('Launch', () => {
  test('starts a batch with its tags, disks and user data, and replays without a second one', async () => {
    const aws = await startActuator({ pendingMs: 60_000 });
    aws.world.spec = { tags: [{ name: 'team', value: 'a' }], spotMarketOptions: {} };
    const instances = await aws.launched(3);
    expect(instances).toMatchObject(
      [0, 1, 2].map((launchIndex) => ({
        launchIndex,
        launchId: 'a',
        lifecycle: Lifecycle.STARTING,
        interruptible: true,
      })),
    );
    expect(instances[0].providerId).toBe(`aws:///${REGION}a/${instances[0].id}`);
    expect(await aws.launched(3)).toEqual(instances);

    const truth = await aws.cloud.instances();
    const tags = { [CLUSTER_TAG]: 'owned', team: 'a', 'drover.dev/launch': 'a' };
    expect(truth.map((instance) => instance.tags)).toEqual([tags, tags, tags]);
    expect(truth[0]).toMatchObject({
      volumes: [{ tags, sizeGib: 100, encrypted: true, deleteOnTermination: true }],
      launch: { MinCount: '1', MaxCount: '3', ClientToken: 'a', UserData: userDataDigest(USER_DATA) },
    });
  });

  test.each([
    ['InsufficientInstanceCapacity', 500, 'refused', ErrorClass.CAPACITY],
    ['RequestLimitExceeded', 503, 'refused', ErrorClass.THROTTLED],
    ['VcpuLimitExceeded', 400, 'refused', ErrorClass.QUOTA],
    ['AuthFailure', 401, 'refused', ErrorClass.AUTH],
    ['InvalidKeyPair.NotFound', 400, 'refused', ErrorClass.INVALID],
    ['SomethingNew', 400, 'refused', ErrorClass.TRANSIENT],
    ['InternalError', 500, 'unclear', ErrorClass.TRANSIENT],
    ['Unavailable', 503, 'unclear', ErrorClass.TRANSIENT],
  ])('%s (%i) is %s, and is sent once', async (code, status, outcome, errorClass) => {
    const aws = await startActuator();
    const request = await aws.resolved();
    await aws.calls();
    await aws.cloud.addFault({ kind: 'error', action: 'RunInstances', code, status });
    const error = errorOf(await aws.launch(request, 2), outcome);
    expect(error).toMatchObject({ code, errorClass, action: 'RunInstances', mayBeLag: false });
    expect(await aws.calls()).toEqual(['RunInstances']);
    expect(aws.events.at(-1)).toMatchObject({ error, failureReason: 'error creating EC2 instance' });
  });

  test('a lost reply is unclear, rotated user data spends the token, and a look-up finds the instances', async () => {
    const aws = await startActuator();
    const request = await aws.resolved();
    await aws.cloud.addFault({ kind: 'drop', action: 'RunInstances', when: 'after', times: 1 });
    expect(errorOf(await aws.launch(request, 2), 'unclear').code).toBe('ConnectionLost');
    aws.setSecret('worker-user-data', { userData: 'rotated' });
    expect(errorOf(await aws.launch(request, 2), 'tokenSpent').code).toBe('IdempotentParameterMismatch');
    expect(unwrap(await aws.findLaunched(), 'found').instances).toHaveLength(2);
    expect(unwrap(await aws.findLaunched('*'), 'found').instances).toEqual([]);
    await aws.calls();
  });

  test('an ended launch spends the token, and is found after its tags have dropped', async () => {
    const aws = await startActuator({ shuttingDownMs: 0, terminatedTagsMs: 0 });
    const [{ id }] = await aws.launched();
    await aws.cloud.terminateInstance(id);
    expect(errorOf(await aws.launch(await aws.resolved()), 'tokenSpent').code).toBe(
      'IdempotentInstanceTerminated',
    );
    expect(unwrap(await aws.findLaunched(), 'found').instances).toMatchObject([
      { id, lifecycle: Lifecycle.GONE, launchId: '' },
    ]);
  });

  test('a timeout is unclear, and an endpoint that takes no connection is a refusal', async () => {
    const aws = await startActuator({}, { callTimeoutMs: 1000 });
    aws.world.spec = {
      subnet: { id: 'subnet-0000000a' },
      securityGroups: [{ id: 'sg-00000001' }],
      blockDevices: [],
    };
    const request = await aws.resolved();
    await aws.cloud.addFault({ kind: 'hold', action: 'RunInstances' });
    expect(errorOf(await aws.launch(request), 'unclear').code).toBe('Timeout');
    aws.world.platform = { serviceEndpoints: endpointsAt(CLOSED_PORT) };
    expect(errorOf(await aws.launch(request), 'refused').code).toBe('EndpointUnreachable');
    expect(aws.events.map(({ error }) => error.code)).toEqual(['Timeout', 'EndpointUnreachable']);
  });

  test('sends nothing without user data, or once cancelled', async () => {
    const aws = await startActuator();
    const request = await aws.resolved();
    await aws.calls();
    aws.world.signal = AbortSignal.abort();
    expect(errorOf(await aws.launch(request), 'refused').errorClass).toBe(ErrorClass.THROTTLED);
    aws.setSecret('worker-user-data');
    expect(errorOf(await aws.launch(request), 'refused').errorClass).toBe(ErrorClass.TRANSIENT);
    expect(await aws.calls()).toEqual([]);
  });

  test('an INVALID refusal drops the cached look-ups, and a new instance profile may be lag', async () => {
    const aws = await startActuator();
    const request = await aws.resolved();
    const message =
      'Value (p) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name';
    await aws.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      code: 'InvalidParameterValue',
      message,
    });
    expect(errorOf(await aws.launch(request), 'refused')).toMatchObject({
      errorClass: ErrorClass.INVALID,
      mayBeLag: true,
      message,
    });
    await aws.calls();
    await aws.resolved();
    expect(await aws.calls()).toEqual(LOOK_UPS);
  });

  test('user data that AWS echoes reaches no reply, event or log line', async () => {
    const aws = await startActuator();
    const echoed = Buffer.from(USER_DATA).toString('base64').slice(0, 50);
    const message = `Value (${echoed}...) is invalid`;
    await aws.cloud.addFault({
      kind: 'error',
      action: 'RunInstances',
      code: 'InvalidParameterValue',
      message,
    });
    const error = errorOf(await aws.launch(await aws.resolved()), 'refused');
    expect(error.message).toBe('Value ([redacted]...) is invalid');
    expect(JSON.stringify([aws.events, aws.logLines])).not.toContain(echoed.slice(0, 20));
  });

  test('tags a dedicated host as shared, and the launch stands if that fails', async () => {
    const aws = await startActuator();
    const host = { affinity: 'DedicatedHost', dedicatedHost: { id: 'h-0123456789abcdef0' } };
    aws.world.spec = { placement: { region: REGION, tenancy: 'host', host } };
    await aws.cloud.addFault({ kind: 'error', action: 'CreateTags', code: 'UnauthorizedOperation' });
    await aws.resolved();
    expect(await aws.calls()).toEqual(LOOK_UPS);
    expect(await aws.launched()).toHaveLength(1);
    expect(await aws.cloud.requests({ action: 'CreateTags' })).toMatchObject([
      { params: { ResourceId: [host.dedicatedHost.id], Tag: [{ Key: CLUSTER_TAG, Value: 'shared' }] } },
    ]);
  });
});

test('DescribeCapacity reads one type, once a day', async () => {
  const aws = await startActuator();
  aws.world.spec = { instanceType: 'm6g.xlarge' };
  const capacity = { vcpus: 4, memoryMib: 16_384, gpus: 0, architecture: 'arm64' };
  expect(unwrap(await aws.capacity(), 'capacity')).toEqual(capacity);
  aws.skip(23 * 3_600_000);
  expect(unwrap(await aws.capacity(), 'capacity')).toEqual(capacity);
  expect(await aws.calls()).toEqual(['DescribeInstanceTypes']);
  aws.world.spec = { instanceType: 'g5.xlarge' };
  expect(unwrap(await aws.capacity(), 'capacity')).toMatchObject({ gpus: 1, architecture: 'amd64' });
  aws.world.spec = { instanceType: 'nonsense' };
  expect(errorOf(await aws.capacity()).errorClass).toBe(ErrorClass.INVALID);
});
