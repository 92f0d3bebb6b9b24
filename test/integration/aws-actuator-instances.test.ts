import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ErrorClass, Lifecycle, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { REGION } from '../support/manifests.js';
import { CLUSTER_TAG, endpointsAt, errorOf, namesIn, startActuator, unwrap } from './aws-actuator.fixture.js';

const region = REGION;
const UNKNOWN = 'i-0ffffffffffffffff';
const casesOf = (results, instances) => instances.map(({ id }) => results[id].result.$case);

describe('reads', () => {
  test('List follows empty pages and keeps only what the clusters own', async () => {
    const aws = await startActuator({ maxPageSize: 2, emptyPages: true, shufflePages: true });
    const ours = await aws.launched(5);
    await aws.cloud.seedInstance({ region, tags: { [CLUSTER_TAG]: 'shared' } });
    const other = await aws.cloud.seedInstance({ region, tags: { 'kubernetes.io/cluster/other': 'owned' } });
    const ids = (sightings) => sightings.map(({ instance }) => instance.id).sort();

    expect(ids(await aws.listed())).toEqual(ours.map(({ id }) => id).sort());
    expect(ids(unwrap(await aws.list(['other', 'none']), 'seen').sightings)).toEqual([other.id]);
    expect(unwrap(await aws.list(['*']), 'seen').sightings).toEqual([]);
    await aws.cloud.addFault({ kind: 'error', action: 'DescribeInstances', code: 'InternalError', skip: 2 });
    expect(errorOf(await aws.list()).code).toBe('InternalError');
    await aws.calls();
  });

  test('Describe reads 200 ids a call, and leaves out those that AWS does not know', async () => {
    const aws = await startActuator();
    const ids = (await aws.launched(250)).map(({ id }) => id);
    await aws.calls();
    expect(unwrap(await aws.describe([...ids, UNKNOWN]), 'seen').sightings).toHaveLength(250);
    expect(await aws.calls()).toEqual([
      'DescribeDhcpOptions',
      'DescribeInstances',
      'DescribeInstances',
      'DescribeVpcs',
    ]);
    const reads = aws.events.filter(({ action }) => action === 'DescribeInstances');
    expect(reads.map(({ objects }) => objects.length).sort()).toEqual([200, 51]);
  });

  test("addresses carry the VPC's domain: the last known one if need be, and never a guess", async () => {
    const aws = await startActuator();
    await aws.launched();
    const [{ vpcId, privateIp, privateDnsName }] = await aws.cloud.instances();
    await aws.cloud.seedDhcpOptions({ region, vpcId, domainName: 'corp.example' });
    const outage = { kind: 'error', action: 'DescribeDhcpOptions', code: 'InternalError', times: 1 };
    await aws.cloud.addFault(outage);
    expect(errorOf(await aws.list()).action).toBe('DescribeDhcpOptions');

    const addresses = [
      { type: 'InternalIP', address: privateIp },
      { type: 'InternalDNS', address: privateDnsName },
      { type: 'Hostname', address: privateDnsName },
      { type: 'InternalDNS', address: `${privateDnsName.split('.')[0]}.corp.example` },
    ];
    expect(await aws.listed()).toMatchObject([{ instance: { addresses } }]);
    aws.skip(2 * 3_600_000);
    await aws.cloud.addFault(outage);
    expect(await aws.listed()).toMatchObject([{ instance: { addresses } }]);
    expect(aws.events.findLast(({ action }) => action === outage.action).error.code).toBe('InternalError');
  });

  /** An endpoint that is not AWS, such as a broken proxy. */
  async function behind(respond) {
    const aws = await startActuator({}, { callTimeoutMs: 1000 });
    aws.world.spec = {
      subnet: { id: 'subnet-0000000a' },
      securityGroups: [{ id: 'sg-00000001' }],
      blockDevices: [],
    };
    const server = createServer((request, response) => request.resume().on('end', () => respond(response)));
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close().closeAllConnections());
    aws.world.platform = { serviceEndpoints: endpointsAt(`http://127.0.0.1:${server.address().port}`) };
    return aws;
  }

  test.each([
    [200, ''],
    [200, '<html><body>Welcome</body></html>'],
    [200, '<DescribeInstancesResponse><reservationSet>'],
    [400, 'Bad request'],
    [404, ''],
    [502, '<html><hr>Bad gateway</html>'],
  ])('HTTP %i with "%s" is neither an empty read nor a refusal', async (status, body) => {
    const aws = await behind((response) => response.writeHead(status).end(body));
    const expected = { errorClass: ErrorClass.TRANSIENT, code: 'UnreadableReply' };
    expect(errorOf(await aws.list())).toMatchObject(expected);
    expect(errorOf(await aws.launch(await aws.resolved()), 'unclear')).toMatchObject(expected);
    expect(aws.events).toHaveLength(2);
  });

  test('a reply whose body stalls times out', async () => {
    const aws = await behind((response) => response.writeHead(200).write('<RunInstancesResponse>'));
    expect(errorOf(await aws.launch(await aws.resolved()), 'unclear').code).toBe('Timeout');
  });

  test('a request id is taken from the body, and a code with an id in it is no label', async () => {
    const body = `<Response><Errors><Error><Code>No ${UNKNOWN}</Code><Message>m</Message></Error></Errors><RequestID>r-1</RequestID></Response>`;
    const aws = await behind((response) => response.writeHead(400).end(body));
    expect(errorOf(await aws.list())).toMatchObject({
      requestId: 'r-1',
      code: 'UnrecognizedCode',
      message: 'm',
    });
  });
});

describe('Configure', () => {
  test('names each instance with its volumes, shares a call for a new tag, and then makes none', async () => {
    const aws = await startActuator();
    await aws.launched(3);
    const unnamed = await aws.listed();
    await aws.calls();
    aws.world.platform.resourceTags = [{ key: '__proto__', value: 'new' }];
    expect(await aws.configure(unnamed)).toEqual({});
    expect(await aws.calls()).toEqual(Array(4).fill('CreateTags'));
    for (const { tags, volumes, launchIndex } of await aws.cloud.instances()) {
      expect(Object.entries(tags)).toContainEqual(['__proto__', 'new']);
      expect([tags.Name, volumes[0].tags.Name]).toEqual([`a-${launchIndex}`, `a-${launchIndex}`]);
    }

    aws.world.platform.resourceTags = [];
    expect(await aws.configure(await aws.listed())).toEqual({});
    expect(await aws.calls()).toEqual(['DescribeInstances']);
  });

  test('an instance that AWS does not know yet is TRANSIENT, and holds back no other', async () => {
    const aws = await startActuator();
    const [{ id }] = await aws.launched(3);
    const sightings = await aws.listed();
    await aws.cloud.hideInstance(id);
    aws.world.spec = { tags: [{ name: 'team', value: 'b' }] };
    expect(await aws.configure(sightings)).toEqual({
      [id]: expect.objectContaining({ errorClass: ErrorClass.TRANSIENT, code: 'InvalidInstanceID.NotFound' }),
    });
    expect((await aws.cloud.instances()).filter(({ tags }) => tags.team && tags.Name)).toHaveLength(2);
    await aws.calls();
  });
});

describe('load balancers', () => {
  async function balanced(count) {
    const aws = await startActuator({ shuttingDownMs: 0 });
    const targetGroups = [
      { name: 'by-id', targetType: 'instance' },
      { name: 'by-ip', targetType: 'ip' },
    ];
    await aws.cloud.seedLoadBalancer({ region, name: 'new', type: 'network', targetGroups });
    await aws.cloud.seedLoadBalancer({ region, name: 'old', type: 'classic' });
    const loadBalancers = [
      { name: 'new', type: 'network' },
      { name: 'old', type: 'classic' },
    ];
    aws.world.spec = { loadBalancers };
    await aws.launched(count);
    const sightings = await aws.listed();
    await aws.calls();
    const members = async () => {
      const balancers = await aws.cloud.loadBalancers();
      const { targetGroups } = balancers.find(({ name }) => name === 'new');
      const { instanceIds } = balancers.find(({ name }) => name === 'old');
      return [...targetGroups.map(({ targets }) => targets.length), instanceIds.length];
    };
    return { ...aws, sightings, instances: sightings.map(({ instance }) => instance), members };
  }

  test('registers in batches before it tags, and only the targets that are absent', async () => {
    const aws = await balanced(3);
    expect(await aws.configure(aws.sightings)).toEqual({});
    expect(await aws.members()).toEqual([3, 3, 3]);
    expect(aws.events.slice(-3).map(({ action }) => action)).toEqual(Array(3).fill('CreateTags'));
    expect((await aws.calls()).filter((action) => action.startsWith('Register'))).toHaveLength(3);

    await aws.configure(await aws.listed());
    expect(await aws.calls()).toEqual([
      'DescribeInstances',
      'DescribeTargetHealth',
      'DescribeTargetHealth',
      'RegisterInstancesWithLoadBalancer',
    ]);
  });

  test('an instance that has ended since the read does not keep the others out', async () => {
    const aws = await balanced(4);
    const { id } = aws.instances[1];
    await aws.cloud.terminateInstance(id);
    expect(await aws.configure(aws.sightings)).toEqual({
      [id]: expect.objectContaining({ errorClass: ErrorClass.TRANSIENT }),
    });
    const [byId, , classic] = await aws.members();
    expect([byId, classic]).toEqual([3, 3]);
    await aws.calls();
  });

  test('removes address targets before it terminates, and a failure there blocks', async () => {
    const aws = await balanced(3);
    await aws.configure(aws.sightings);
    const leaving = aws.instances.slice(0, 2);
    await aws.cloud.addFault({ kind: 'error', action: 'DeregisterTargets', code: 'AccessDenied', times: 1 });
    expect(casesOf(await aws.terminate(leaving), leaving)).toEqual(['error', 'error']);
    expect(aws.events.at(-1).failureReason).toBe('failed to remove instance from load balancers');
    expect(await aws.cloud.liveInstances()).toHaveLength(3);

    expect(casesOf(await aws.terminate(leaving), leaving)).toEqual(['accepted', 'accepted']);
    expect(aws.events.slice(-2).map(({ action }) => action)).toEqual([
      'DeregisterTargets',
      'TerminateInstances',
    ]);
    expect((await aws.members())[1]).toBe(1);
    await aws.calls();
  });

  test.each([
    ['DescribeLoadBalancers', 'LoadBalancerNotFound'],
    ['DescribeTargetHealth', 'TargetGroupNotFound'],
    ['DeregisterTargets', 'InvalidTarget'],
  ])('%s answering %s does not block a termination', async (action, code) => {
    const aws = await balanced(1);
    await aws.configure(aws.sightings);
    const fault = await aws.cloud.addFault({ kind: 'error', action, code });
    expect(casesOf(await aws.terminate(aws.instances), aws.instances)).toEqual(['accepted']);
    expect((await aws.cloud.fault(fault)).hits).toBe(1);
  });

  test('keeps an address that has passed from an ended instance to a live one', async () => {
    const aws = await balanced(1);
    await aws.configure(aws.sightings);
    const former = { id: UNKNOWN, addresses: aws.instances[0].addresses };
    expect(casesOf(await aws.terminate([former]), [former])).toEqual(['notFound']);
    expect(await aws.members()).toEqual([1, 1, 1]);
  });
});

describe('Terminate', () => {
  test('takes one call for a batch, also when its instances have ended', async () => {
    const aws = await startActuator({ shuttingDownMs: 0 });
    const instances = await aws.launched(50);
    await aws.calls();
    const first = await aws.terminate(instances);
    const again = await aws.terminate(instances);
    expect(await aws.calls()).toEqual(['TerminateInstances', 'TerminateInstances']);
    expect(first[instances[0].id].result.value).toEqual({
      lifecycle: Lifecycle.TERMINATING,
      state: 'shutting-down',
    });
    expect(again[instances[49].id].result.value).toEqual({ lifecycle: Lifecycle.GONE, state: 'terminated' });
  });

  test('takes one more call for each kind of culprit that AWS names', async () => {
    const aws = await startActuator();
    const [guarded, ...others] = await aws.launched(20);
    await aws.cloud.updateInstance(guarded.id, { protected: true });
    const unknown = Array.from({ length: 100 }, (_, n) => ({ id: `i-0fffffffffffff${100 + n}` }));
    await aws.calls();

    const results = await aws.terminate([guarded, ...unknown, ...others]);
    expect(results[guarded.id].result.value.code).toBe('OperationNotPermitted');
    expect(new Set(casesOf(results, unknown))).toEqual(new Set(['notFound']));
    expect(new Set(casesOf(results, others))).toEqual(new Set(['accepted']));
    expect(await aws.calls()).toHaveLength(3);
    expect(await aws.cloud.liveInstances()).toMatchObject([{ id: guarded.id }]);
  });

  test('halves the batch when AWS does not name the culprit, but not for an outage', async () => {
    const aws = await startActuator();
    const instances = await aws.launched(32);
    await aws.calls();
    await aws.cloud.addFault({ kind: 'error', action: 'TerminateInstances', code: 'Unavailable', times: 1 });
    expect(new Set(casesOf(await aws.terminate(instances), instances))).toEqual(new Set(['error']));
    expect(await aws.calls()).toHaveLength(1);

    const { id } = instances[20];
    await aws.cloud.addFault({ kind: 'error', naming: id, code: 'OperationNotPermitted', message: 'No.' });
    await aws.terminate(instances);
    expect(await aws.cloud.liveInstances()).toMatchObject([{ id }]);
    expect(await aws.calls()).toHaveLength(11);
    expect(namesIn(aws.events.findLast(({ error }) => error))).toEqual(['a-20']);
  });
});

describe('an instance that is not found', () => {
  const OTHER_ACCOUNT = {
    credentials: `[default]
role_arn = arn:aws:iam::999999999999:role/drover
source_profile = keys
[keys]
aws_access_key_id = AKIAANOTHERKEY000000
aws_secret_access_key = another-secret`,
  };

  /** Launches one, which the cloud then denies. */
  async function hidden() {
    const actuator = await startActuator();
    const { rpc, scope, context, cloud } = actuator;
    const [recorded] = await actuator.launched();
    expect(recorded.accountId).toBe('123456789012');
    expect((await actuator.listed())[0].instance.accountId).toBe(recorded.accountId);
    await cloud.hideInstance(recorded.id);
    await actuator.calls();
    const instance = { instanceId: recorded.id, recorded };
    const items = [{ instance, addresses: [] }];
    return {
      ...actuator,
      recorded,
      look: async () =>
        (await rpc.describe({ scope: scope(Purpose.UPDATE), instances: [instance] }, context())).result,
      end: async () =>
        (await rpc.terminate({ scope: scope(Purpose.DELETE), items }, context())).results[recorded.id].result,
    };
  }

  test('is missing from its own account, which STS is asked for only once the keys are new', async () => {
    const { look, end, calls, setSecret } = await hidden();
    expect(await look()).toMatchObject({ $case: 'seen', value: { sightings: [] } });
    expect(await calls()).toEqual(['DescribeInstances']);
    setSecret('aws-cloud-credentials', {
      aws_access_key_id: 'AKIAROTATED',
      aws_secret_access_key: 'rotated',
    });
    expect(await look()).toMatchObject({ $case: 'seen', value: { sightings: [] } });
    expect(await end()).toMatchObject({ $case: 'notFound' });
    expect(await calls()).toEqual(['DescribeInstances', 'GetCallerIdentity', 'TerminateInstances']);
  });

  test('by another account is neither missing nor gone, unless it was seen to end', async () => {
    const { look, end, cloud, setSecret, recorded } = await hidden();
    setSecret('aws-cloud-credentials', OTHER_ACCOUNT);
    await cloud.addFault({
      kind: 'error',
      code: 'InternalFailure',
      status: 500,
      action: 'GetCallerIdentity',
      times: 2,
    });
    for (const code of ['InternalFailure', 'AccountChanged'])
      for (const ask of [look, end]) expect(await ask()).toMatchObject({ $case: 'error', value: { code } });
    recorded.lifecycle = Lifecycle.GONE;
    expect(await end()).toMatchObject({ $case: 'notFound' });
  });
});
