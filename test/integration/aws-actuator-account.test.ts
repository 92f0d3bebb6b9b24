// What a real account does to the actuator: limits, outages, withheld rights, notices and litter.
import { describe, expect, test } from 'vitest';
import { ErrorClass, NoticeKind, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { CLUSTER_ID, REGION as region } from '../support/manifests.js';
import { CLUSTER_TAG, errorOf, startActuator, unwrap } from './aws-actuator.fixture.js';

describe('a batch that is refused whole', () => {
  /** Launches as the controller would, with a new launch after each answer. Gives what each asked for. */
  async function sizesAsked(aws, members, launches) {
    await aws.cloud.clearRequests();
    for (let left = members, n = 0; left > 0 && n < launches; n++) {
      const { result } = await aws.launch(await aws.resolved(), left, crypto.randomUUID());
      left -= result.value.instances?.length ?? 0;
    }
    return (await aws.cloud.requests({ action: 'RunInstances' })).map(({ params }) =>
      Number(params.MaxCount),
    );
  }

  test('is halved until EC2 takes it, and stays at that size for an hour', async () => {
    const aws = await startActuator({ maxLaunchCount: 5 });
    expect(await sizesAsked(aws, 16, 9)).toEqual([16, 8, 4, 4, 4, 4]);
    aws.skip(3_600_000);
    expect(await sizesAsked(aws, 16, 1)).toEqual([16]);
  });

  test('fills a quota, asks for one while it is full, and grows once it is raised', async () => {
    const aws = await startActuator({ launchOverLimit: 'refuse', vcpuQuota: 6 });
    expect(await sizesAsked(aws, 8, 9)).toEqual([8, 4, 2, 4, 2, 1, 2, 1, 1]);
    expect(await aws.cloud.instances()).toHaveLength(3);
    await aws.cloud.configure({ vcpuQuota: null });
    expect(await sizesAsked(aws, 15, 9)).toEqual([1, 2, 4, 8]);
  });

  test.each([
    ['InsufficientFreeAddressesInSubnet', [3, 2, 1]],
    ['ReservationCapacityExceeded', [3, 2, 1]],
    ['InsufficientInstanceCapacity', [3, 3, 3]],
  ])('with %s asks for %j', async (code, sizes) => {
    const aws = await startActuator();
    await aws.cloud.addFault({ kind: 'error', action: 'RunInstances', code });
    expect(await sizesAsked(aws, 3, 3)).toEqual(sizes);
  });

  test('changes no launch that is sealed, so a replay starts nothing more', async () => {
    const aws = await startActuator({ maxLaunchCount: 4 });
    await sizesAsked(aws, 8, 1);
    const sealed = await aws.resolved();
    await aws.cloud.addFault({ kind: 'drop', action: 'RunInstances', when: 'after', times: 1 });
    errorOf(await aws.launch(sealed, 8), 'unclear');
    await aws.cloud.addFault({ kind: 'error', action: 'RunInstances', code: 'VcpuLimitExceeded', times: 1 });
    await sizesAsked(aws, 8, 1);
    expect(unwrap(await aws.launch(sealed, 8), 'launched').instances).toHaveLength(4);
    expect(await aws.cloud.instances()).toHaveLength(4);
  });
});

test('an image that the account may not use is invalid, and the credentials are not blamed', async () => {
  const aws = await startActuator();
  const message = 'Not authorized for images: [ami-0123456789abcdef0]';
  await aws.cloud.addFault({ kind: 'error', action: 'RunInstances', code: 'AuthFailure', message });
  expect(errorOf(await aws.launch(await aws.resolved()), 'refused')).toMatchObject({
    errorClass: ErrorClass.INVALID,
    code: 'AuthFailure',
    message,
    diagnosis: { fields: ['ami'] },
  });
});

test('while a zone is disrupted, the others are read by id, and none of its instances is missed', async () => {
  const aws = await startActuator();
  const tags = { [CLUSTER_TAG]: 'owned' };
  for (const letter of 'aabc') await aws.cloud.seedInstance({ region, zone: region + letter, tags });
  const [live, hidden, cutOff, other] = (await aws.listed()).map(({ instance }) => instance);
  await aws.cloud.hideInstance(hidden.id);
  await aws.cloud.configure({ disruptedZones: [cutOff.zone] });
  expect(await aws.list()).toMatchObject({ result: { $case: 'error' }, tryDescribe: true });

  const instances = [live, hidden, cutOff, other].map((recorded) => ({ instanceId: recorded.id, recorded }));
  const read = () => aws.rpc.describe({ scope: aws.scope(Purpose.UPDATE), instances }, aws.context());
  const { sightings, errors } = unwrap(await read(), 'partial');
  expect(sightings.map(({ instance }) => instance.id).sort()).toEqual([live.id, other.id].sort());
  expect(errors).toEqual({ [cutOff.id]: expect.objectContaining({ code: 'Unavailable' }) });
  await aws.calls();

  await aws.cloud.addFault({ kind: 'error', code: 'RequestLimitExceeded' });
  expect(errorOf(await read()).errorClass).toBe(ErrorClass.THROTTLED);
  expect(await aws.calls()).toEqual(['DescribeInstances']);
});

test("a list has the cluster's unused volumes, but no workload's, and keeps them through a failure", async () => {
  const aws = await startActuator();
  await aws.launched();
  await aws.list();
  const owned = { [CLUSTER_TAG]: 'owned' };
  const { id } = await aws.cloud.seedVolume({ region, tags: { ...owned, Name: 'left' } });
  for (const tags of [
    {},
    { [CLUSTER_TAG]: 'shared' },
    { ...owned, 'kubernetes.io/created-for/pv/name': 'pv' },
  ])
    await aws.cloud.seedVolume({ region, tags });
  const looseParts = [{ kind: 'Volume', id, name: 'left' }];
  expect(unwrap(await aws.list(), 'seen').looseParts).toEqual([]);
  const request = { scope: aws.scope(Purpose.RESYNC), clusterIds: [CLUSTER_ID], onRequest: true };
  expect(unwrap(await aws.rpc.list(request, aws.context()), 'seen')).toMatchObject({ looseParts });
  aws.skip(10 * 60_000);
  expect(unwrap(await aws.list(), 'seen')).toMatchObject({ looseParts });

  await aws.cloud.addFault({ kind: 'error', action: 'DescribeVolumes', code: 'InternalError' });
  expect(unwrap(await aws.list(), 'seen')).toMatchObject({
    sightings: [{}],
    looseParts,
    loosePartsError: { code: 'InternalError' },
  });
});

describe('notices', () => {
  test('tell of a reclaimed spot instance, and not of one that a user ended', async () => {
    const aws = await startActuator();
    aws.world.spec = { spotMarketOptions: {} };
    const [reclaimed, ended] = await aws.launched(3);
    await aws.cloud.interruptInstance(reclaimed.id);
    await aws.cloud.terminateInstance(ended.id);
    expect(unwrap(await aws.notices(true), 'notices').items).toMatchObject([
      {
        instanceId: reclaimed.id,
        notice: { kind: NoticeKind.SPOT, code: 'instance-terminated-no-capacity' },
      },
    ]);
  });

  test("give an instance's earliest event of each kind, and none that is over", async () => {
    const aws = await startActuator({ maxPageSize: 1, emptyPages: true });
    const [{ id: instanceId }, done] = await aws.launched(3);
    const day = (n) => `2030-01-0${n}T00:00:00Z`;
    await aws.cloud.scheduleEvent({ instanceId, notBefore: day(3) });
    await aws.cloud.scheduleEvent({
      instanceId,
      notBefore: day(2),
      code: 'instance-stop',
      description: 'Worn',
    });
    await aws.cloud.scheduleEvent({ instanceId, notBefore: day(4), code: 'system-reboot' });
    await aws.cloud.scheduleEvent({
      instanceId: done.id,
      notBefore: day(1),
      description: '[Completed] Worn',
    });
    const notBefore = Date.parse(day(2));
    expect(unwrap(await aws.notices(false), 'notices').items).toMatchObject([
      {
        instanceId,
        notice: { kind: NoticeKind.RETIREMENT, code: 'instance-stop', message: 'Worn', notBefore },
      },
      { instanceId, notice: { kind: NoticeKind.MAINTENANCE, code: 'system-reboot' } },
    ]);
  });
});

test('each optional right that is withheld is logged once, seldom tried, and used once granted', async () => {
  const optional = ['DescribeInstanceStatus', 'DescribeSpotInstanceRequests', 'DescribeVolumes'];
  const aws = await startActuator({ deniedActions: optional.map((action) => `ec2:${action}`) });
  const round = async () => {
    const replies = [await aws.list(), await aws.notices(true), await aws.notices(false)];
    const calls = (await aws.calls()).filter((action) => optional.includes(action));
    return [replies.map(({ result }) => result.$case), calls];
  };
  const denied = ['seen', 'error', 'error'];
  expect(await round()).toEqual([denied, optional]);
  expect(await round()).toEqual([denied, []]);
  aws.skip(15 * 60_000);
  expect(await round()).toEqual([denied, optional]);
  expect(aws.logLines).toEqual(Array(3).fill(expect.stringContaining('going on without them')));
  expect(new Set(aws.events.flatMap(({ error, purpose }) => (error ? purpose : [])))).toEqual(
    new Set([Purpose.WATCH]),
  );

  await aws.cloud.configure({ deniedActions: [] });
  aws.skip(15 * 60_000);
  expect(await round()).toEqual([['seen', 'notices', 'notices'], optional]);
});
