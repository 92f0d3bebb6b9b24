// Looks up all that a providerSpec names. Resolve takes ids on trust, since RunInstances judges them anyway.
import {
  DescribeAvailabilityZonesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { inStep } from '../../libs/cloud-call/call-context.js';
import { type Probes, runChecks } from '../../libs/cloud-call/checks.js';
import { asFailure, fault } from '../../libs/cloud-call/failure.js';
import { readUserData } from '../../libs/cloud-call/user-data.js';
import type { Blueprint, Checklists, CheckRequest_Item } from '../../libs/gen/drover/v1/actuator.js';
import { ErrorClass } from '../../libs/gen/drover/v1/cloud.js';
import type { AwsReference } from '../../libs/providers/aws/provider-spec.js';
import type { Target } from './account/accounts.js';
import { describeCapacity } from './capacity.js';
import { specOf } from './inputs.js';
import { findImage, findSecurityGroups, findSubnet, questionsOf } from './launch/look-ups.js';
import { checkLaunchable } from './launch/run-input.js';
import { REASONS } from './reasons.js';
import { lookUp } from './sdk/look-up.js';

export async function check(target: Target, items: CheckRequest_Item[]): Promise<Checklists> {
  const { ec2 } = await target.connect();
  await proveCredentials(ec2);
  return runChecks(items, (blueprint) => probesOf(target, ec2, blueprint));
}

/** Only a call tells whether keys are good. To be denied this one, they had to be recognised. */
async function proveCredentials(ec2: EC2Client): Promise<void> {
  try {
    await inStep({ failureReason: REASONS.zones }, () => ec2.send(new DescribeAvailabilityZonesCommand({})));
  } catch (thrown) {
    if (asFailure(thrown).error.code !== 'UnauthorizedOperation') throw thrown;
  }
}

function probesOf(target: Target, ec2: EC2Client, blueprint: Blueprint): Probes {
  const spec = specOf(blueprint);
  checkLaunchable(spec);
  const questions = { ...questionsOf(spec), needsRootDevice: true };
  return {
    async image() {
      const { imageId, imageState = 'available' } = await findImage(ec2, questions);
      if (imageState === 'available') return imageId;
      throw fault(ErrorClass.INVALID, 'ImageUnavailable', `the AMI ${imageId} is ${imageState}`);
    },
    async size() {
      const { vcpus, memoryMib } = await describeCapacity(target, blueprint);
      return `${spec.instanceType}, with ${vcpus} vCPUs and ${memoryMib} MiB`;
    },
    async subnet() {
      const { id } = questions.subnet;
      if (!id) return (await findSubnet(ec2, questions)).subnetId;
      await lookUp({
        failureReason: REASONS.subnets,
        send: (NextToken) => ec2.send(new DescribeSubnetsCommand({ SubnetIds: [id], NextToken })),
        itemsOf: (page) => page.Subnets,
        missing: { code: 'SubnetNotFound', message: `there is no subnet ${id}` },
      });
      return id;
    },
    'security groups': () => checkGroups(ec2, questions.securityGroups),
    async 'user data'() {
      await readUserData(target.secrets, { namespace: blueprint.namespace, name: spec.userDataSecret.name });
      return spec.userDataSecret.name;
    },
  };
}

async function checkGroups(ec2: EC2Client, references: AwsReference[]): Promise<string> {
  for (const id of new Set(references.flatMap((reference) => reference.id || []))) {
    await lookUp({
      failureReason: REASONS.securityGroups,
      send: (NextToken) => ec2.send(new DescribeSecurityGroupsCommand({ GroupIds: [id], NextToken })),
      itemsOf: (page) => page.SecurityGroups,
      missing: { code: 'SecurityGroupNotFound', message: `there is no security group ${id}` },
    });
  }
  return (await findSecurityGroups(ec2, references)).join(', ');
}
