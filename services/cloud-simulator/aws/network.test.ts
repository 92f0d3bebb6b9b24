import { Route53 } from '@aws-sdk/client-route-53';
import { expect, test } from 'vitest';
import { allAwsResources } from '../../../test/support/aws-network.js';
import { clientOptions, filter, REGION, refusal, startCloud } from './sdk.fixture.js';

async function startWithSubnet(config = {}) {
  const cloud = await startCloud(config);
  const { ec2 } = cloud;
  const TagSpecifications = [{ ResourceType: 'vpc', Tags: [{ Key: 'Name', Value: 'mine-vpc' }] }];
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16', TagSpecifications })).Vpc;
  const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.0.0/24' })).Subnet;
  const { AllocationId } = await ec2.allocateAddress({});
  const attachGateway = async () => {
    const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
    await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  };
  const createNat = async (ClientToken) =>
    (await ec2.createNatGateway({ SubnetId, AllocationId, ClientToken })).NatGateway.NatGatewayId;
  const readNat = async (id) => (await ec2.describeNatGateways({ NatGatewayIds: [id] })).NatGateways[0];
  return { ...cloud, VpcId, SubnetId, AllocationId, attachGateway, createNat, readNat };
}

test('a NAT gateway passes through its states, and holds its address meanwhile', async () => {
  const cloud = await startWithSubnet({ pendingMs: 100, shuttingDownMs: 100 });
  const { ec2, advance, createNat, readNat, AllocationId, SubnetId } = cloud;
  const detached = await createNat('one');
  await cloud.attachGateway();
  advance(100);
  expect(await readNat(detached)).toMatchObject({ State: 'failed', FailureCode: 'Gateway.NotAttached' });

  const [id, second] = [await createNat('two'), await createNat('three')];
  expect(await createNat('two')).toBe(id);
  const changed = ec2.createNatGateway({ SubnetId, AllocationId: 'eipalloc-12345678', ClientToken: 'two' });
  expect(await refusal(changed)).toBe('IdempotentParameterMismatch 400');
  expect((await readNat(id)).State).toBe('pending');
  advance(100);
  expect((await readNat(id)).State).toBe('available');
  expect((await readNat(second)).FailureCode).toBe('Resource.AlreadyAssociated');

  await ec2.deleteNatGateway({ NatGatewayId: id });
  expect((await readNat(id)).State).toBe('deleting');
  expect(await refusal(ec2.releaseAddress({ AllocationId }))).toBe('InvalidIPAddress.InUse 400');
  expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('DependencyViolation 400');
  advance(100);
  expect((await readNat(id)).State).toBe('deleted');
  await ec2.releaseAddress({ AllocationId });
  advance(3_600_000);
  expect(await refusal(readNat(id))).toBe('NatGatewayNotFound 400');
});

test('reads trail creates and deletes, and writes cannot name what is new, gone or in use', async () => {
  const { ec2, control, advance, run, VpcId, SubnetId: older } = await startWithSubnet();
  await control.configure({ readLagMs: 500 });
  const listed = async () =>
    (await ec2.describeSubnets({ Filters: [filter('vpc-id', VpcId)] })).Subnets.map((one) => one.SubnetId);
  const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24' })).Subnet;
  await ec2.deleteSubnet({ SubnetId: older });
  expect(await listed()).toEqual([older]);
  expect(await refusal(run({ SubnetId }))).toBe('InvalidSubnetID.NotFound 400');
  expect(await refusal(run({ SubnetId: older }))).toBe('InvalidSubnetID.NotFound 400');
  advance(500);
  expect(await listed()).toEqual([SubnetId]);
  await run({ SubnetId });
  expect(await refusal(ec2.deleteSubnet({ SubnetId }))).toBe('DependencyViolation 400');
});

test('nothing is supplied under the names of a built network, or at all once that is off', async () => {
  const { ec2, elbv2, control } = await startWithSubnet();
  const count = async (name) =>
    (await ec2.describeSubnets({ Filters: [filter('tag:Name', name)] })).Subnets.length;
  expect([await count('mine-private'), await count('other-private')]).toEqual([0, 1]);
  expect(await refusal(elbv2.describeLoadBalancers({ Names: ['mine-int'] }))).toMatch(
    /^LoadBalancerNotFound/,
  );
  await control.configure({ autoProvisionNetwork: false });
  expect(await count('third-private')).toBe(0);
  const subnets = (await allAwsResources(control)).filter(({ kind }) => kind === 'Subnet');
  expect(subnets.map(({ created }) => created)).toEqual([true, false]);
});

test('quotas and rate limits apply', async () => {
  const { ec2, url, control, advance, createNat, VpcId } = await startWithSubnet({
    vpcQuota: 1,
    natGatewayQuota: 1,
  });
  expect(await refusal(ec2.createVpc({ CidrBlock: '10.1.0.0/16' }))).toBe('VpcLimitExceeded 400');
  await control.configure({ rateLimits: true, pendingMs: 60_000 });
  for (let call = 0; call < 10; call++) await createNat('same');
  expect(await refusal(createNat('same'))).toBe('RequestLimitExceeded 503');
  advance(1000);
  expect(await refusal(createNat('other'))).toBe('NatGatewayLimitExceeded 400');

  const route53 = new Route53(clientOptions(url));
  const zone = { Name: 'a.example', CallerReference: 'once', VPC: { VPCId: VpcId, VPCRegion: REGION } };
  await route53.createHostedZone(zone);
  expect(await refusal(route53.createHostedZone(zone))).toBe('HostedZoneAlreadyExists 409');
  for (let call = 0; call < 3; call++) await route53.listHostedZonesByName({});
  expect(await refusal(route53.listHostedZonesByName({}))).toBe('Throttling 400');
});
