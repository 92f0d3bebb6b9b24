// Looks up all that a providerSpec names. Resolve takes ids on trust, since RunInstances judges them anyway.
import { randomUUID } from 'node:crypto';
import {
  DescribeAvailabilityZonesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { GetCallerIdentityCommand } from '@aws-sdk/client-sts';
import { callContext, inStep } from '../../../libs/cloud-call/call-context.js';
import {
  building,
  checkArchitecture,
  checkOrigin,
  type Once,
  type Probes,
  runChecks,
  sharedReads,
} from '../../../libs/cloud-call/checks.js';
import { allFinished, asFailure, CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import { readUserData, USER_DATA_KEY } from '../../../libs/cloud-call/user-data.js';
import type { Blueprint, Checklists, CheckRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { notChecked } from '../../../libs/providers/aspects.js';
import type { AwsReference } from '../../../libs/providers/aws/provider-spec.js';
import type { Target } from '../account/accounts.js';
import { CREDENTIAL_KEYS } from '../account/credential-plan.js';
import { capacityOf, readInstanceType } from '../capacity.js';
import { specOf } from '../inputs.js';
import { attemptOf } from '../launch/frozen-request.js';
import { findImage, findSecurityGroups, findSubnet, questionsOf } from '../launch/look-ups.js';
import { checkLaunchable, runInputOf } from '../launch/run-input.js';
import { REASONS } from '../reasons.js';
import type { Clients } from '../sdk/clients.js';
import { lookUp } from '../sdk/look-up.js';
import { attachmentProbes } from './attachments.js';
import { vcpuQuota } from './quota.js';
import { Rights } from './rights.js';

interface Place {
  target: Target;
  clients: Clients;
  once: Once;
  rights: Rights;
  /** Tells this account's region from any other. */
  key: string;
}

export async function check(target: Target, { items, instanceId }: CheckRequest): Promise<Checklists> {
  const clients = await target.connect();
  await proveCredentials(clients.ec2);
  const { region, credentials } = callContext().account;
  const caller = await inStep({ failureReason: REASONS.credentials }, () =>
    clients.sts.send(new GetCallerIdentityCommand({})),
  ).catch(asFailure);
  const known = caller instanceof CloudFailure ? undefined : caller;
  const rights = new Rights(clients.ec2);
  const key = JSON.stringify([known?.Account ?? credentials, region]);
  const place = { target, clients, once: sharedReads(), rights, key };

  const account: Probes = {
    identity: async () =>
      caller instanceof CloudFailure
        ? { ...notChecked('STS does not say whose credentials these are'), error: caller.error }
        : `${caller.Arn}, in the account ${caller.Account}`,
    secret: async () =>
      credentials
        ? checkOrigin(target.secrets, credentials, CREDENTIAL_KEYS)
        : "none is named, so the credentials are those of the actuator's host, by the AWS SDK's default chain",
    ...(items.some(({ blueprint }) => blueprint) && {
      rights: () => rights.forMachines(instanceId),
      'optional rights': () => rights.optional(),
    }),
  };
  return runChecks(account, items, ({ blueprint, launched, skipped }) => {
    if (!blueprint) return { rights: () => rights.forNetworks() };
    return launched ? {} : probesOf(place, blueprint, skipped);
  });
}

/** Only a call tells whether keys are good. To be denied this one, they had to be recognised. */
async function proveCredentials(ec2: EC2Client): Promise<void> {
  try {
    await inStep({ failureReason: REASONS.zones }, () => ec2.send(new DescribeAvailabilityZonesCommand({})));
  } catch (thrown) {
    if (asFailure(thrown).error.code !== 'UnauthorizedOperation') throw thrown;
  }
}

function probesOf(
  { target, clients, once, rights, key }: Place,
  blueprint: Blueprint,
  skipped: string[],
): Probes {
  const { ec2 } = clients;
  const spec = specOf(blueprint);
  checkLaunchable(spec);
  const questions = { ...questionsOf(spec), needsRootDevice: true };
  const image = () => once(['image', spec.ami], () => findImage(ec2, questions));
  const size = () => once(['size', spec.instanceType], () => readInstanceType(ec2, spec.instanceType));
  const subnet = () =>
    once(['subnet', questions.subnet, questions.zone, questions.needsZoneType], async () => {
      const found = await findSubnet(ec2, questions);
      return { ...found, free: await freeAddressesIn(ec2, found.subnetId) };
    });
  const groups = () =>
    once(['groups', spec.securityGroups], () => checkGroups(ec2, questions.securityGroups));
  const userDataSecret = { namespace: blueprint.namespace, name: spec.userDataSecret.name };
  const userData = () => readUserData(target.secrets, userDataSecret);

  return {
    async image() {
      const { imageId, imageState = 'available' } = await image();
      if (imageState === 'available') return imageId;
      throw fault(ErrorClass.INVALID, 'ImageUnavailable', `the AMI ${imageId} is ${imageState}`);
    },
    async size() {
      const { vcpus, memoryMib } = capacityOf(await size());
      return `${spec.instanceType}, with ${vcpus} vCPUs and ${memoryMib} MiB`;
    },
    architecture: () =>
      building(allFinished([image(), size()]), async ([{ architecture }, { ProcessorInfo }]) => {
        const architectures = ProcessorInfo?.SupportedArchitectures;
        if (!architecture || !architectures) return notChecked('EC2 does not tell it');
        return checkArchitecture(architecture, { name: spec.instanceType, architectures }, [
          'ami',
          'instanceType',
        ]);
      }),
    subnet: async () => (await subnet()).subnetId,
    'security groups': async () => (await groups()).join(', '),
    async 'user data'() {
      await userData();
      return checkOrigin(target.secrets, userDataSecret, [USER_DATA_KEY]);
    },
    ...attachmentProbes(clients, spec, once),
    async launch() {
      if (skipped.includes('subnet') || skipped.includes('security groups'))
        return notChecked('a dry run needs the subnet and the security groups, which do not exist yet');
      return building(
        allFinished([image(), subnet(), groups(), userData()]),
        ([ami, place, securityGroupIds, data]) => {
          const input = runInputOf(spec, target.platform, blueprint.clusterId, {
            ...ami,
            ...place,
            securityGroupIds,
          });
          return rights.toLaunch(attemptOf(input, randomUUID(), 1, data));
        },
      );
    },
    quota: () =>
      building(size(), (info) => vcpuQuota(clients, { spec, vcpus: capacityOf(info).vcpus, key }, once)),
    addresses: async () =>
      skipped.includes('subnet')
        ? notChecked('the subnet does not exist yet')
        : building(subnet(), async ({ subnetId, free }) =>
            free === undefined
              ? notChecked('EC2 does not tell how many are free')
              : { key: `${key}/${subnetId}`, name: `addresses in ${subnetId}`, free, perMachine: 1 },
          ),
  };
}

async function freeAddressesIn(ec2: EC2Client, id: string): Promise<number | undefined> {
  const [{ AvailableIpAddressCount }] = await lookUp({
    failureReason: REASONS.subnets,
    send: (NextToken) => ec2.send(new DescribeSubnetsCommand({ SubnetIds: [id], NextToken })),
    itemsOf: (page) => page.Subnets,
    missing: { code: 'SubnetNotFound', message: `there is no subnet ${id}` },
  });
  return AvailableIpAddressCount;
}

async function checkGroups(ec2: EC2Client, references: AwsReference[]): Promise<string[]> {
  for (const id of new Set(references.flatMap((reference) => reference.id || []))) {
    await lookUp({
      failureReason: REASONS.securityGroups,
      send: (NextToken) => ec2.send(new DescribeSecurityGroupsCommand({ GroupIds: [id], NextToken })),
      itemsOf: (page) => page.SecurityGroups,
      missing: { code: 'SecurityGroupNotFound', message: `there is no security group ${id}` },
    });
  }
  return findSecurityGroups(ec2, references);
}
