// What a launch only names: a wrong one shows late, or as an instance that ends at once.
import { DescribeKeyPairsCommand } from '@aws-sdk/client-ec2';
import { DescribeLoadBalancersCommand } from '@aws-sdk/client-elastic-load-balancing';
import { ifReadable, type Once, type Probes } from '../../../libs/cloud-call/checks.js';
import { allFinished, fault } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { notChecked, warned } from '../../../libs/providers/aspects.js';
import type { AwsProviderSpec } from '../../../libs/providers/aws/provider-spec.js';
import {
  type LoadBalancers,
  namesOf,
  readTargetGroups,
  readTargets,
} from '../load-balancers/target-groups.js';
import { REASONS } from '../reasons.js';
import type { Clients } from '../sdk/clients.js';

export function attachmentProbes(clients: Clients, spec: AwsProviderSpec, once: Once): Probes {
  const { keyName, loadBalancers = [], blockDevices = [] } = spec;
  const profile = spec.iamInstanceProfile?.id;
  const keys = [...new Set(blockDevices.flatMap(({ ebs }) => ebs?.kmsKey?.id || ebs?.kmsKey?.arn || []))];
  return {
    ...(keyName && { 'key pair': () => once(['key pair', keyName], () => checkKeyPair(clients, keyName)) }),
    ...(profile && {
      'instance profile': () => once(['profile', profile], () => checkProfile(clients, profile)),
    }),
    ...(keys.length > 0 && {
      'encryption key': () => allFinished(keys.map((id) => once(['key', id], () => checkKey(clients, id)))),
    }),
    ...(loadBalancers.length > 0 && {
      'load balancers': () =>
        once(['balancers', loadBalancers], () => checkBalancers(clients, loadBalancers)),
      rights: async () =>
        notChecked(
          'Elastic Load Balancing has no dry run for registering an instance',
          'Try "drover doctor --launch".',
        ),
    }),
  };
}

function checkKeyPair({ ec2 }: Clients, name: string) {
  return ifReadable('key pairs', async () => {
    await ec2.send(new DescribeKeyPairsCommand({ KeyNames: [name] }));
    return name;
  });
}

function checkProfile({ forChecks }: Clients, name: string) {
  return ifReadable('instance profiles', async () => {
    const { InstanceProfile } = await (await forChecks()).iam.getInstanceProfile({
      InstanceProfileName: name,
    });
    const role = InstanceProfile?.Roles?.[0]?.RoleName;
    return role
      ? `${name}, with the role ${role}`
      : warned(`${name} has no role`, "Add the Nodes' role to it.");
  });
}

function checkKey({ forChecks }: Clients, id: string) {
  return ifReadable(`the key ${id}`, async () => {
    const { KeyMetadata } = await (await forChecks()).kms.describeKey({ KeyId: id });
    const { KeyState, KeySpec = 'SYMMETRIC_DEFAULT' } = KeyMetadata ?? {};
    const unusable = (why: string) => fault(ErrorClass.INVALID, 'KeyUnusable', `the key ${id} ${why}`);
    if (!KeyState) return notChecked(`KMS does not tell the state of ${id}`);
    if (KeyState !== 'Enabled') throw unusable(`is ${KeyState}`);
    if (KeySpec !== 'SYMMETRIC_DEFAULT') throw unusable('is not symmetric, as EBS requires');
    return `${id} is enabled; only a launch shows whether its policy lets EBS use it`;
  });
}

async function checkBalancers({ elb, elbv2 }: Clients, balancers: LoadBalancers): Promise<string> {
  for (const name of namesOf(balancers, 'classic'))
    await elb.send(new DescribeLoadBalancersCommand({ LoadBalancerNames: [name] }));
  for (const name of namesOf(balancers, 'network')) {
    const groups = await readTargetGroups(elbv2, name, REASONS.read);
    if (groups.length === 0)
      throw fault(
        ErrorClass.INVALID,
        'NoTargetGroup',
        `the load balancer ${name} has no target group for instances or addresses`,
      );
    for (const group of groups) await readTargets(elbv2, group, REASONS.read);
  }
  return balancers.map(({ name }) => name).join(', ');
}
