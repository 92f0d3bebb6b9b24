// The Machine API's way to launch, as a plain SDK loop: one worker, no cache, one RunInstances for each Machine.
import { EC2 } from '@aws-sdk/client-ec2';
import { clientOptions, filter, tagged } from '../../services/cloud-simulator/aws/sdk.fixture.js';
import { AMI, CLUSTER_ID, REGION } from '../support/manifests.js';
import { startSimulator } from '../support/simulator.js';
import { REAL_CLOUD } from './figures.js';

const RUN_MS = 20_000;
/** These go out in EC2's burst, at a rate that does not last. */
const BURST = 5;

/** Seconds for each launch. Only the calls that create are made, which flatters the baseline. */
export async function baselineSecondsPerLaunch(): Promise<number> {
  const simulator = await startSimulator(REAL_CLOUD);
  const ec2 = new EC2({ ...clientOptions(simulator.url), maxAttempts: 20 });
  const launchedAt = [];
  for (const end = performance.now() + RUN_MS; performance.now() < end; ) {
    await launchOne(ec2, `baseline-${launchedAt.length}`);
    launchedAt.push(performance.now());
  }
  await simulator.stop();
  return (launchedAt.at(-1) - launchedAt[BURST]) / (launchedAt.length - 1 - BURST) / 1000;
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
