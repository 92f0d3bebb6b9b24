// Launches by plain SDK loops, against a simulator like Drover's.
import { randomUUID } from 'node:crypto';
import { EC2 } from '@aws-sdk/client-ec2';
import { clientOptions, filter, tagged } from '../../services/cloud-simulator/aws/sdk.fixture.js';
import type { LoggedRequest } from '../../services/cloud-simulator/core/request-log.js';
import { AMI, CLUSTER_ID, REGION } from '../support/manifests.js';
import { startSimulator } from '../support/simulator.js';
import { REAL_CLOUD, secondsFor } from './figures.js';
import { sized } from './size.js';

export const BASELINE_MS = sized(20_000, 1000);
/** These go out in EC2's burst, at a rate that does not last. */
const BURST = sized(5, 0);

/**
 * The Machine API's way: one worker, no cache, and one RunInstances for each Machine. Only the calls that
 * create are made, which flatters it.
 */
export async function baselineSecondsPerLaunch(): Promise<number> {
  const simulator = await startSimulator(REAL_CLOUD);
  const ec2 = new EC2({ ...clientOptions(simulator.url), maxAttempts: 20 });
  const launchedAt = [];
  for (
    const end = performance.now() + BASELINE_MS;
    performance.now() < end || launchedAt.length < BURST + 2;
  ) {
    await launchOne(ec2, `baseline-${launchedAt.length}`);
    launchedAt.push(performance.now());
  }
  await simulator.stop();
  return (launchedAt.at(-1) - launchedAt[BURST]) / (launchedAt.length - 1 - BURST) / 1000;
}

/** Drover's own RunInstances calls, one after another, with no look-up before and no record after. */
export async function floorSeconds(calls: LoggedRequest[]): Promise<number> {
  const simulator = await startSimulator(REAL_CLOUD);
  const ec2 = new EC2({ ...clientOptions(simulator.url), maxAttempts: 20 });
  const { Subnets } = await ec2.describeSubnets({ Filters: [filter('tag:Name', `${CLUSTER_ID}-private`)] });
  const { SecurityGroups } = await ec2.describeSecurityGroups({
    Filters: [filter('tag:Name', `${CLUSTER_ID}-worker-sg`)],
  });
  const seconds = await secondsFor(async () => {
    for (const { params } of calls)
      await ec2.runInstances({
        ImageId: AMI,
        InstanceType: 'm6i.large',
        MinCount: 1,
        MaxCount: Number(params.MaxCount),
        ClientToken: randomUUID(),
        BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 100, VolumeType: 'gp3' } }],
        NetworkInterfaces: [
          { DeviceIndex: 0, SubnetId: Subnets[0].SubnetId, Groups: [SecurityGroups[0].GroupId] },
        ],
        TagSpecifications: [
          tagged({ [`kubernetes.io/cluster/${CLUSTER_ID}`]: 'owned', launch: randomUUID() }),
        ],
      });
  });
  await simulator.stop();
  return seconds;
}

async function launchOne(ec2: EC2, name: string): Promise<void> {
  const cluster = `kubernetes.io/cluster/${CLUSTER_ID}`;
  const byTags = { Filters: [filter('tag:Name', name), filter(`tag:${cluster}`, 'owned')] };
  // Whether it exists, and then whether a stopped one is in the way.
  await ec2.describeInstances(byTags);
  await ec2.describeInstances(byTags);
  const { SecurityGroups } = await ec2.describeSecurityGroups({
    Filters: [filter('tag:Name', `${CLUSTER_ID}-worker-sg`)],
  });
  await ec2.describeAvailabilityZones({ ZoneNames: [`${REGION}a`] });
  const { Subnets } = await ec2.describeSubnets({
    Filters: [filter('tag:Name', `${CLUSTER_ID}-private`), filter('availability-zone', `${REGION}a`)],
  });
  await ec2.describeImages({ ImageIds: [AMI] });
  await ec2.runInstances({
    ImageId: AMI,
    InstanceType: 'm6i.large',
    MinCount: 1,
    MaxCount: 1,
    NetworkInterfaces: [
      { DeviceIndex: 0, SubnetId: Subnets[0].SubnetId, Groups: [SecurityGroups[0].GroupId] },
    ],
    TagSpecifications: [tagged({ Name: name, [cluster]: 'owned' })],
  });
  const { Vpcs } = await ec2.describeVpcs({ VpcIds: [Subnets[0].VpcId] });
  await ec2.describeDhcpOptions({ DhcpOptionsIds: [Vpcs[0].DhcpOptionsId] });
}
