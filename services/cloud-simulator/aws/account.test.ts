import { expect, test } from 'vitest';
import { filter, REGION, refusal, startCloud, tagged } from './sdk.fixture.js';

const SPOT = { InstanceMarketOptions: { MarketType: 'spot' } };

test('vCPUs are limited for each market and group of families, in part or as a whole', async () => {
  const { control, launch, run, url } = await startCloud({ vcpuQuota: 8, spotVcpuQuota: 2 });
  const [first] = await launch({ MaxCount: 2 });
  await control.configure({ launchOverLimit: 'refuse' });
  expect(await refusal(run({ MaxCount: 3 }))).toBe('VcpuLimitExceeded 400');
  await control.configure({ launchOverLimit: 'partial' });
  expect(await launch({ MaxCount: 3 })).toHaveLength(2);
  expect(await refusal(run())).toBe('VcpuLimitExceeded 400');
  expect(await launch({ InstanceType: 'g5.xlarge' })).toHaveLength(1);
  expect(await launch(SPOT)).toHaveLength(1);
  expect(await refusal(run(SPOT))).toBe('MaxSpotInstanceCountExceeded 400');
  await control.terminateInstance(first);
  expect(await launch()).toHaveLength(1);

  const reply = await fetch(url, {
    method: 'POST',
    headers: {
      'x-amz-target': 'ServiceQuotasV20190624.GetServiceQuota',
      'content-type': 'application/x-amz-json-1.1',
      authorization: `AWS4-HMAC-SHA256 Credential=AKIATEST/20260101/${REGION}/servicequotas/aws4_request`,
    },
    body: JSON.stringify({ ServiceCode: 'ec2', QuotaCode: 'L-1216C47A' }),
  });
  expect(await reply.json()).toMatchObject({ Quota: { Value: 8 } });
});

test('a subnet tells its free addresses, and a launch may be refused for its size', async () => {
  const { control, ec2, launch, run } = await startCloud({ launchOverLimit: 'refuse', maxLaunchCount: 20 });
  const { id: SubnetId } = await control.seedSubnet({ region: REGION, cidr: '10.1.0.0/28' });
  expect(await refusal(run({ SubnetId, MaxCount: 21 }))).toBe('ResourceCountExceeded 400');
  expect(await refusal(run({ SubnetId, MaxCount: 12 }))).toBe('InsufficientFreeAddressesInSubnet 400');
  await launch({ SubnetId, MaxCount: 4 });
  const { Subnets } = await ec2.describeSubnets({ SubnetIds: [SubnetId] });
  expect(Subnets).toMatchObject([{ AvailableIpAddressCount: 7 }]);
});

test('a dry run judges the rights and the request, and launches nothing', async () => {
  const { control, ec2, elbv2, run } = await startCloud({
    deniedActions: ['iam:PassRole', 'ec2:DescribeV*', 'elasticloadbalancing:*'],
  });
  const DryRun = true;
  expect(await refusal(run({ DryRun }))).toBe('DryRunOperation 412');
  expect(await refusal(run({ DryRun, ImageId: 'x' }))).toBe('InvalidAMIID.Malformed 400');
  expect(await refusal(run({ DryRun, IamInstanceProfile: { Name: 'p' } }))).toBe('UnauthorizedOperation 403');
  expect(await refusal(ec2.describeVolumes({}))).toBe('UnauthorizedOperation 403');
  expect(await refusal(elbv2.describeLoadBalancers({}))).toBe('AccessDenied 403');
  expect(await control.instances()).toEqual([]);
});

test('while a zone is disrupted, only ids in other zones can be read', async () => {
  const { control, list, read } = await startCloud({ disruptedZones: [`${REGION}b`] });
  const [a, b] = await Promise.all(
    ['a', 'b'].map((letter) => control.seedInstance({ region: REGION, zone: REGION + letter })),
  );
  expect(await refusal(list(filter('instance-id', a.id)))).toBe('Unavailable 503');
  expect(await refusal(read(b.id))).toBe('Unavailable 503');
  expect((await read(a.id)).InstanceId).toBe(a.id);
});

test('a reclaim closes the spot request while the instance still runs', async () => {
  const { control, ec2, launch, read } = await startCloud();
  const [warned, ended] = await launch({ ...SPOT, MaxCount: 3 });
  await control.interruptInstance(warned);
  await control.terminateInstance(ended);
  const { SpotInstanceRequests } = await ec2.describeSpotInstanceRequests({});
  expect(SpotInstanceRequests.map(({ State, Status }) => `${State} ${Status.Code}`)).toEqual([
    'closed instance-terminated-no-capacity',
    'closed instance-terminated-by-user',
    'active fulfilled',
  ]);
  expect((await read(warned)).State.Name).toBe('running');
});

test('a volume outlives its instance only if the launch said so', async () => {
  const { control, ec2, launch } = await startCloud();
  const [id] = await launch({
    BlockDeviceMappings: [{ DeviceName: '/dev/xvdb', Ebs: { VolumeSize: 5, DeleteOnTermination: false } }],
    TagSpecifications: [tagged({ team: 'a' }, 'volume')],
  });
  const volumes = async () => (await ec2.describeVolumes({ Filters: [filter('tag:team', 'a')] })).Volumes;
  expect(await volumes()).toMatchObject([{ State: 'in-use' }, { State: 'in-use' }]);
  await control.terminateInstance(id);
  expect(await volumes()).toMatchObject([{ State: 'available', Size: 5 }]);
});
