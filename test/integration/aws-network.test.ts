import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { describe, expect, test } from 'vitest';
import { ErrorClass, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { ResourceState } from '../../libs/gen/drover/v1/network_actuator.js';
import { clientOptions } from '../../services/cloud-simulator/aws/sdk.fixture.js';
import { awsDuplicates, awsNetwork, failNatGateways, scriptNatGatewayReads } from '../support/aws-network.js';
import { CLUSTER_ID, REGION } from '../support/manifests.js';
import { CLUSTER_TAG, errorOf, unwrap } from './aws-actuator.fixture.js';
import { DOMAIN, networkOn, startNetwork, ZONES } from './aws-network.fixture.js';

const { PENDING, READY, FAILED } = ResourceState;
const [ZONE] = ZONES;
const NAT = `nat-gateway/${ZONE}`;
const SUBNET = `private-subnet/${ZONE}`;
const ONE_ZONE = { zones: [ZONE] };
const isWrite = ({ action }) => !/^(?:Describe|List|Get)/.test(action);

test('the graph goes up, grows by a zone, carries an instance, and leaves an empty account', async () => {
  const cluster = await startNetwork({ autoProvisionNetwork: false }, ONE_ZONE);
  const { net, cloud, world, events } = cluster;
  world.platform.resourceTags = [
    ...Array.from({ length: 8 }, (_, index) => ({ key: `k${index}`, value: 'a <b> & "c"' })),
    { key: 'drover.dev/network', value: 'forged' },
  ];
  const first = await net.plan(ONE_ZONE);
  await net.build();
  const grown = await net.plan();
  expect(grown).toEqual(expect.arrayContaining(first));
  await net.build();

  expect((await cloud.requests()).filter(isWrite)).toHaveLength(grown.length);
  expect(await awsDuplicates(cloud)).toEqual([]);
  const named = async (kind, name) => (await awsNetwork(cloud, kind)).find((one) => one.name === name);
  expect((await named('Subnet', `${CLUSTER_ID}-private-${ZONE}`)).tags).toMatchObject({
    [CLUSTER_TAG]: 'owned',
    'kubernetes.io/role/internal-elb': '1',
    'drover.dev/network': net.uid,
    'drover.dev/resource': SUBNET,
    'drover.dev/token': net.tokens[SUBNET],
    k7: 'a <b> & "c"',
  });
  expect((await named('HostedZone', `${DOMAIN}.`)).tags).toMatchObject({
    'drover.dev/network': net.uid,
    k7: 'a <b> & "c"',
  });
  expect((await named('Vpc', `${CLUSTER_ID}-vpc`)).details.enableDnsHostnames).toBe(true);
  expect((await named('LoadBalancer', `${CLUSTER_ID}-int`)).details).toMatchObject({
    subnets: ZONES.map((zone) => ({ zone, id: net.ids[`private-subnet/${zone}`] })),
    listeners: [{ port: 6443 }, { port: 22_623 }],
  });
  expect(await awsNetwork(cloud, 'DnsRecord')).toMatchObject([
    { details: { name: `api-int.${DOMAIN}.`, alias: { dnsName: expect.stringMatching(/-int-/) } } },
  ]);
  expect(new Set(events.map(({ purpose, objects }) => `${purpose} ${objects[0].uid}`))).toEqual(
    new Set([`${Purpose.NETWORK} ${net.uid}`]),
  );

  world.spec = {
    placement: { region: REGION, availabilityZone: ZONE },
    subnet: { filters: [{ name: 'tag:Name', values: [`${CLUSTER_ID}-private-${ZONE}`] }] },
    loadBalancers: [{ name: `${CLUSTER_ID}-int`, type: 'network' }],
  };
  const [instance] = await cluster.launched();
  const truth = await cloud.instance(instance.id);
  expect(truth).toMatchObject({ subnetId: net.ids[SUBNET], securityGroupIds: [net.ids['security-group']] });
  expect(await cluster.configure(await cluster.listed())).toEqual({});
  expect((await awsNetwork(cloud, 'TargetGroup')).map(({ details }) => details.targets)).toEqual([
    [{ id: truth.privateIp, port: 6443 }],
    [{ id: truth.privateIp, port: 22_623 }],
  ]);
  for (const key of [
    SUBNET,
    'security-group',
    'vpc',
    'gateway-attachment',
    'hosted-zone',
    `elastic-ip/${ZONE}`,
  ]) {
    expect(errorOf(await net.remove(key), 'inUse').errorClass, key).toBe(ErrorClass.TRANSIENT);
  }

  await cluster.terminate([instance]);
  await net.tearDown();
  expect(await awsNetwork(cloud)).toEqual([]);
  expect(errorOf(await cluster.resolve())).toMatchObject({ code: 'SubnetNotFound', lacksNetwork: true });
  await cluster.calls();
});

test('AuthFailure for an address that a NAT gateway holds means that it is in use', async () => {
  const { net, cloud } = await startNetwork({ addressInUseCode: 'AuthFailure' });
  await net.build([`nat-gateway/${ZONE}`]);
  expect(errorOf(await net.remove(`elastic-ip/${ZONE}`), 'inUse')).toMatchObject({
    code: 'AuthFailure',
    errorClass: ErrorClass.TRANSIENT,
  });
  await cloud.addFault({ kind: 'error', action: 'ReleaseAddress', code: 'AuthFailure' });
  expect(errorOf(await net.remove(`elastic-ip/${ZONE}`)).errorClass).toBe(ErrorClass.AUTH);
});

/** The action that creates each kind, and the one that deletes it. */
const WRITES = {
  Vpc: ['CreateVpc', 'DeleteVpc'],
  VpcDnsHostnames: ['ModifyVpcAttribute', 'ModifyVpcAttribute'],
  InternetGateway: ['CreateInternetGateway', 'DeleteInternetGateway'],
  GatewayAttachment: ['AttachInternetGateway', 'DetachInternetGateway'],
  Subnet: ['CreateSubnet', 'DeleteSubnet'],
  ElasticIp: ['AllocateAddress', 'ReleaseAddress'],
  NatGateway: ['CreateNatGateway', 'DeleteNatGateway'],
  RouteTable: ['CreateRouteTable', 'DeleteRouteTable'],
  Route: ['CreateRoute', 'DeleteRoute'],
  RouteTableAssociation: ['AssociateRouteTable', 'DisassociateRouteTable'],
  SecurityGroup: ['CreateSecurityGroup', 'DeleteSecurityGroup'],
  SecurityGroupRule: ['AuthorizeSecurityGroupIngress', 'RevokeSecurityGroupIngress'],
  LoadBalancer: ['CreateLoadBalancer', 'DeleteLoadBalancer'],
  LoadBalancerSubnet: ['SetSubnets'],
  TargetGroup: ['CreateTargetGroup', 'DeleteTargetGroup'],
  Listener: ['CreateListener', 'DeleteListener'],
  HostedZone: ['CreateHostedZone', 'DeleteHostedZone'],
  HostedZoneTags: ['ChangeTagsForResource'],
  DnsRecord: ['ChangeResourceRecordSets', 'ChangeResourceRecordSets'],
};

test('every kind survives a lost reply to its create, a repeat under lag, and a lost delete', async () => {
  const { net, cloud, calls } = await startNetwork({ emptyPages: true });
  const loseReplyTo = (action) => cloud.addFault({ action, kind: 'drop', when: 'after', times: 1 });
  const all = [...net.resources.values()];
  const isFirstOfKind = (resource) => resource === all.find(({ kind }) => kind === resource.kind);

  for (const { key, kind, mayDuplicate } of all.filter(isFirstOfKind)) {
    await net.prepare(key);
    await cloud.configure({ readLagMs: 60_000 });
    await loseReplyTo(WRITES[kind][0]);
    expect(errorOf(await net.create(key), 'unclear').code, key).toBe('ConnectionLost');
    expect(await net.read(key), key).toEqual([]);
    expect((await net.create(key)).result.$case, key).toMatch(/created|unclear/);

    await cloud.configure({ readLagMs: 0 });
    const [kept, ...duplicates] = await net.read(key);
    expect(kept.state, key).toBe(READY);
    expect(
      duplicates.map(({ token }) => token),
      key,
    ).toEqual(mayDuplicate ? [net.tokens[key]] : []);
    for (const { id } of duplicates) unwrap(await net.remove(key, id), 'accepted');
    net.ids[key] = kept.id;
  }
  expect(await awsDuplicates(cloud)).toEqual([]);

  for (const { key, kind } of all.filter(({ key }) => net.ids[key]).reverse()) {
    const action = WRITES[kind][1];
    if (action) {
      await loseReplyTo(action);
      expect(errorOf(await net.remove(key)).code, key).toBe('ConnectionLost');
    }
    expect((await net.remove(key)).result.$case, key).toMatch(/accepted|notFound/);
  }
  expect(await awsNetwork(cloud)).toEqual([]);
  await calls();
});

test('a dependency that AWS does not know yet is refused as possible lag', async () => {
  const { net, cloud } = await startNetwork();
  await cloud.configure({ readLagMs: 60_000 });
  net.ids.vpc = unwrap(await net.create('vpc'), 'created').id;
  net.ids['vpc-dns-hostnames'] = 'set';
  for (const key of [SUBNET, 'security-group', 'public-route-table', 'target-group/api', 'hosted-zone']) {
    expect(errorOf(await net.create(key), 'refused'), key).toMatchObject({
      errorClass: ErrorClass.INVALID,
      mayBeLag: true,
    });
  }
  unwrap(await net.remove('vpc'), 'notFound');
  expect(await awsNetwork(cloud)).toMatchObject([{ kind: 'Vpc' }]);
});

test('a failed read is an error, and before a create a refusal, each with its event', async () => {
  const { net, cloud, events } = await startNetwork();
  await net.prepare(SUBNET);
  await cloud.addFault({ action: 'DescribeSubnets', kind: 'drop' });
  expect(errorOf(await net.tryRead(SUBNET)).code).toBe('ConnectionLost');
  expect(events.at(-1).failureReason).toBe('error describing network resource');
  expect(errorOf(await net.create(SUBNET), 'refused').action).toBe('DescribeSubnets');

  await cloud.addFault({ action: 'CreateInternetGateway', kind: 'empty' });
  expect(errorOf(await net.create('internet-gateway'), 'unclear').code).toBe('UnreadableReply');
  await cloud.configure({ addressQuota: 0 });
  const error = errorOf(await net.create(`elastic-ip/${ZONE}`), 'refused');
  expect(error).toMatchObject({ errorClass: ErrorClass.QUOTA, code: 'AddressLimitExceeded' });
  expect(events.at(-1)).toMatchObject({ error, failureReason: 'error creating network resource' });

  await cloud.addFault({ service: 'route53', kind: 'error', code: 'Throttling' });
  expect(errorOf(await net.tryRead('hosted-zone')).errorClass).toBe(ErrorClass.THROTTLED);
});

test('a plan refuses what cannot be built', async () => {
  const { net, actuator } = await startNetwork();
  const refusal = async (reply) => {
    const { errorClass, message } = errorOf(await reply);
    expect(errorClass).toBe(ErrorClass.INVALID);
    return message;
  };
  expect(await refusal(net.tryPlan({ cidr: '10.0.0.0/25' }))).toMatch(/cidr/);
  expect(await refusal(net.tryPlan({ zones: [...'abcdefgh'].map((end) => REGION + end) }))).toMatch(/zones/);
  expect(await refusal(net.tryPlan({ zones: ['mars-1a'] }))).toMatch(/mars-1a/);
  expect(await refusal(networkOn(actuator, { name: 'x'.repeat(28) }).tryPlan())).toMatch(/at most 27/);
});

describe("someone else's resources", () => {
  test('are refused when they have a name of the plan, and never reported or touched', async () => {
    const { net: theirs, actuator, cloud } = await startNetwork({}, ONE_ZONE);
    const keys = [SUBNET, 'security-group', 'load-balancer', 'target-group/api'];
    await theirs.build([...keys, 'hosted-zone']);
    const before = await awsNetwork(cloud);

    const net = networkOn(actuator);
    await net.plan(ONE_ZONE);
    await net.build(['hosted-zone']);
    net.ids[SUBNET] = theirs.ids[SUBNET];
    for (const key of keys) {
      expect(await net.read(key), key).toEqual([]);
      expect(errorOf(await net.create(key), 'refused'), key).toMatchObject({
        errorClass: ErrorClass.INVALID,
        code: 'OwnedByOther',
        message: expect.stringContaining(theirs.ids[key]),
      });
    }
    delete net.ids[SUBNET];
    await cloud.configure({ maxPageSize: 1 });
    expect(await net.read('hosted-zone')).toMatchObject([{ id: net.ids['hosted-zone'] }]);
    expect(await theirs.read('hosted-zone')).toMatchObject([{ id: theirs.ids['hosted-zone'] }]);
    await net.tearDown();
    expect(await awsNetwork(cloud)).toEqual(before);
  });

  test("are in the way inside the Network's own VPC too", async () => {
    const { net, cloud, url } = await startNetwork({}, ONE_ZONE);
    await net.build(['public-route', NAT, 'target-group/api']);
    const ec2 = new EC2(clientOptions(url, REGION));
    const VpcId = net.ids.vpc;
    await ec2.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24' });
    await ec2.createSecurityGroup({ VpcId, GroupName: `${CLUSTER_ID}-worker-sg`, Description: 'theirs' });
    for (const key of [SUBNET, 'security-group']) {
      expect(errorOf(await net.create(key), 'refused')).toMatchObject({
        code: 'OwnedByOther',
        mayBeLag: false,
      });
    }

    // With equal settings, CreateTargetGroup would answer with this one.
    const elbv2 = new ElasticLoadBalancingV2(clientOptions(url, REGION));
    await elbv2.createTargetGroup({ Name: `${CLUSTER_ID}-sint`, VpcId, Port: 22_623, TargetType: 'ip' });
    expect(errorOf(await net.create('target-group/machine-config'), 'refused').code).toBe('OwnedByOther');

    const place = { RouteTableId: net.ids['public-route-table'], DestinationCidrBlock: '0.0.0.0/0' };
    await ec2.replaceRoute({ ...place, NatGatewayId: net.ids[NAT] });
    expect(await net.read('public-route')).toEqual([]);
    expect(errorOf(await net.create('public-route'), 'refused').code).toBe('OwnedByOther');
    unwrap(await net.remove('public-route'), 'accepted');
    expect(await awsNetwork(cloud, 'Route')).toHaveLength(1);

    await ec2.createTags({ Resources: [VpcId], Tags: [{ Key: 'drover.dev/network', Value: '' }] });
    expect(await net.read('vpc')).toEqual([]);
    expect(await net.read('vpc', [VpcId])).toMatchObject([{ id: VpcId }]);
  });
});

describe('a NAT gateway', () => {
  test('that flickers in reads is only not there yet', async () => {
    const { net, cloud } = await startNetwork();
    await net.prepare(NAT);
    await scriptNatGatewayReads(cloud);
    const { id, state } = unwrap(await net.create(NAT), 'created');
    expect(state).toBe(PENDING);
    const states = [];
    for (let read = 0; read < 5; read++) states.push((await net.read(NAT, [id])).map((seen) => seen.state));
    expect(states).toEqual([[], [], [PENDING], [], [READY]]);
    const reads = await cloud.requests({ action: 'DescribeNatGateways' });
    expect(reads[1].errorCode).toBe('NatGatewayNotFound');
  });

  test("that fails gives AWS's reason, is deleted at once, and is replaced under a new token", async () => {
    const { net, cloud } = await startNetwork();
    await net.prepare(NAT);
    for (const [code, replaceable] of [
      ['InsufficientFreeAddressesInSubnet', false],
      ['InternalError', true],
    ]) {
      await failNatGateways(cloud, { code, message: 'As AWS put it.', times: 1 });
      const { id, token } = unwrap(await net.create(NAT), 'created');
      const failed = { id, token, state: FAILED, replaceable, failure: { code, message: 'As AWS put it.' } };
      expect((await net.read(NAT)).at(-1)).toMatchObject(failed);
      expect(unwrap(await net.create(NAT), 'created')).toMatchObject(failed);
      expect(unwrap(await net.remove(NAT, id), 'accepted')).toEqual({ finished: true });
      delete net.tokens[NAT];
    }
    const { id } = unwrap(await net.create(NAT), 'created');
    expect(await awsNetwork(cloud, 'NatGateway')).toMatchObject([{ id, state: 'available' }]);
  });
});

describe('instances', () => {
  test('the newest image that can be launched wins over a newer one that is pending', async () => {
    const { cloud, world, resolved } = await startNetwork();
    const seed = (state, year) =>
      cloud.seedImage({ region: REGION, name: `os-${year}`, state, creationDate: `${year}-01-01T00:00:00Z` });
    const [usable] = [await seed('available', 2025), await seed('pending', 2026)];
    world.spec = { ami: { filters: [{ name: 'name', values: ['os-*'] }] } };
    expect(JSON.parse(await resolved()).runInstances.ImageId).toBe(usable.id);
  });

  test("a look-up by tag leaves out a copy that lacks the launch's token", async () => {
    const { cloud, launched, findLaunched } = await startNetwork();
    const [{ id }] = await launched(1, 'a');
    await cloud.seedInstance({ region: REGION, tags: { 'drover.dev/launch': 'a' } });
    // As from an endpoint that crashes on this filter.
    await cloud.addFault({ naming: 'client-token', kind: 'error', code: 'UnreadableReply', status: 500 });
    expect(unwrap(await findLaunched('a'), 'found').instances).toMatchObject([{ id }]);
  });

  test('a malformed balancer name does not hold a termination back', async () => {
    const { world, launched, listed, terminate } = await startNetwork();
    await launched();
    const [{ instance }] = await listed();
    world.spec = { loadBalancers: [{ name: 'not_a_name', type: 'network' }] };
    unwrap((await terminate([instance]))[instance.id], 'accepted');
  });
});

describe('the account', () => {
  const roleIn = (account) => ({
    credentials: `[default]
role_arn = arn:aws:iam::${account}:role/drover
source_profile = keys
[keys]
aws_access_key_id = AKIAANOTHERKEY000000
aws_secret_access_key = another-secret`,
  });

  test("nothing is asked of another account, and the teardown goes on with any of its own's credentials", async () => {
    const { net, cloud, setSecret, calls } = await startNetwork({}, ONE_ZONE);
    await net.build([SUBNET]);
    expect((await calls()).filter((action) => action === 'GetCallerIdentity')).toHaveLength(1);

    setSecret('aws-cloud-credentials', roleIn('999999999999'));
    const error = {
      errorClass: ErrorClass.AUTH,
      code: 'AccountChanged',
      message: expect.stringMatching(/999999999999.+123456789012/),
    };
    for (const key of Object.keys(net.ids)) {
      expect(errorOf(await net.remove(key)), key).toMatchObject(error);
      expect(errorOf(await net.tryRead(key, [net.ids[key]])), key).toMatchObject(error);
      expect(unwrap(await net.create(key), 'elsewhere')).toMatchObject({ error, accountId: '999999999999' });
    }
    expect(await calls()).toEqual(['AssumeRole', 'GetCallerIdentity']);

    setSecret('aws-cloud-credentials', roleIn('123456789012'));
    await net.tearDown();
    expect(await awsNetwork(cloud)).toEqual([]);
  });

  test.each([
    [{ kind: 'error', code: 'InternalFailure', status: 500 }, 'InternalFailure'],
    [{ kind: 'empty' }, 'UnreadableReply'],
  ])('nothing is sent while STS does not name it: %j', async (fault, code) => {
    const { net, cloud, setSecret, calls } = await startNetwork({}, ONE_ZONE);
    await net.build(['vpc']);
    await calls();
    setSecret('aws-cloud-credentials', {
      aws_access_key_id: 'AKIAROTATED',
      aws_secret_access_key: 'rotated',
    });
    await cloud.addFault({ ...fault, action: 'GetCallerIdentity', times: 2 });
    expect(errorOf(await net.remove('vpc')).code).toBe(code);
    expect(errorOf(await net.create('vpc'), 'refused').code).toBe(code);
    expect(await calls()).toEqual(['GetCallerIdentity', 'GetCallerIdentity']);
    await net.tearDown();
  });
});
