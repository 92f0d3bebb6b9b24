// The main job against moto, an EC2 that nobody here wrote.

import {
  CreateSecurityGroupCommand,
  CreateSubnetCommand,
  CreateVolumeCommand,
  CreateVpcCommand,
  DescribeImagesCommand,
  DescribeInstanceAttributeCommand,
  DescribeInstancesCommand,
  DescribeVolumesCommand,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { KMS } from '@aws-sdk/client-kms';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { instanceIdOf, untilMachines } from '../support/fleet.js';
import {
  awsProviderSpec,
  infrastructure,
  machineSet,
  REGION,
  startMoto,
  startStack,
  until,
} from '../support/index.js';

let moto, stack, ec2;

beforeAll(async () => {
  moto = await startMoto({ MOTO_ENABLE_AMI_VALIDATION: 'true' });
  stack = await startStack({ awsEndpoint: moto.url });
  ec2 = new EC2Client({
    region: REGION,
    endpoint: moto.url,
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  });
});

afterAll(async () => {
  await stack?.stop();
  await moto?.stop();
});

const named = (ResourceType, Value) => [{ ResourceType, Tags: [{ Key: 'Name', Value }] }];
const tagsOf = ({ Tags = [] }) => Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]));

async function liveInstances() {
  const { Reservations } = await ec2.send(new DescribeInstancesCommand({}));
  return Reservations.flatMap(({ Instances }) => Instances).filter(
    ({ State }) => State.Name !== 'terminated',
  );
}

it('turns a MachineSet into instances, scales it, and leaves none behind', async () => {
  const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.9.0.0/16' }))).Vpc;
  const { Subnet } = await ec2.send(
    new CreateSubnetCommand({
      VpcId,
      CidrBlock: '10.9.1.0/24',
      AvailabilityZone: `${REGION}a`,
      TagSpecifications: named('subnet', 'test-private'),
    }),
  );
  const { GroupId } = await ec2.send(
    new CreateSecurityGroupCommand({
      VpcId,
      GroupName: 'workers',
      Description: 'workers',
      TagSpecifications: named('security-group', 'test-worker-sg'),
    }),
  );
  const [image] = (await ec2.send(new DescribeImagesCommand({ Owners: ['amazon'] }))).Images;
  const userData = '{"ignition":{"version":"3.2.0"},"note":"größe"}\n';
  stack.writeSecret('worker-user-data', { userData });

  const providerSpec = awsProviderSpec({
    ami: { id: image.ImageId },
    tags: [{ name: 'team', value: 'spec' }],
    blockDevices: [
      { ebs: { volumeSize: 120, volumeType: 'gp3', encrypted: true } },
      { deviceName: '/dev/xvdb', ebs: { volumeSize: 40, volumeType: 'gp2' } },
    ],
  });
  const resourceTags = [
    { key: 'team', value: 'infrastructure' },
    { key: 'cost-centre', value: '0420' },
  ];
  const manifests = [machineSet('pool', { replicas: 2, providerSpec }), infrastructure({ resourceTags })];
  const applied = await stack.cli(['apply', '-f', '-', '--wait'], {
    stdin: manifests.map((each) => JSON.stringify(each)).join('\n---\n'),
  });
  expect(applied).toMatchObject({ code: 0 });

  const machines = await untilMachines(stack, 2);
  const instances = await until('the Name tags', async () => {
    const live = await liveInstances();
    return live.every((instance) => tagsOf(instance).Name) && live;
  });
  expect(instances).toHaveLength(2);
  for (const machine of machines) {
    const InstanceId = instanceIdOf(machine);
    const instance = instances.find((each) => each.InstanceId === InstanceId);
    expect(instance).toMatchObject({
      ImageId: image.ImageId,
      InstanceType: 'm6i.large',
      SubnetId: Subnet.SubnetId,
    });
    expect(instance.NetworkInterfaces[0].Groups.map((group) => group.GroupId)).toEqual([GroupId]);
    const tags = {
      Name: machine.metadata.name,
      'kubernetes.io/cluster/test': 'owned',
      team: 'spec',
      'cost-centre': '0420',
    };
    expect(tagsOf(instance)).toMatchObject(tags);
    expect(machine.spec.providerID).toBe(`aws:///${REGION}a/${InstanceId}`);
    expect(machine.status.addresses).toContainEqual({
      type: 'InternalIP',
      address: instance.PrivateIpAddress,
    });

    const { Volumes } = await ec2.send(
      new DescribeVolumesCommand({ VolumeIds: instance.BlockDeviceMappings.map(({ Ebs }) => Ebs.VolumeId) }),
    );
    const disks = Object.fromEntries(Volumes.map((volume) => [volume.Attachments[0].Device, volume]));
    expect(disks).toMatchObject({
      [image.RootDeviceName]: { Size: 120, VolumeType: 'gp3', Encrypted: true },
      '/dev/xvdb': { Size: 40, VolumeType: 'gp2' },
    });
    for (const volume of Volumes) expect(tagsOf(volume)).toMatchObject(tags);

    const { UserData } = await ec2.send(
      new DescribeInstanceAttributeCommand({ InstanceId, Attribute: 'userData' }),
    );
    expect(Buffer.from(UserData.Value, 'base64').toString()).toBe(userData);
  }
  await until(
    'the capacity',
    async () =>
      (await stack.get('MachineSet', 'pool')).metadata.annotations['machine.openshift.io/memoryMb'] ===
      '8192',
  );

  expect(await stack.cli(['scale', 'machineset', 'pool', '--replicas', '5', '--wait'])).toMatchObject({
    code: 0,
  });
  const five = await untilMachines(stack, 5);
  expect((await liveInstances()).map(({ InstanceId }) => InstanceId).sort()).toEqual(
    five.map(instanceIdOf).sort(),
  );

  expect(await stack.cli(['scale', 'machineset', 'pool', '--replicas', '0', '--wait'])).toMatchObject({
    code: 0,
  });
  expect(await stack.list('Machine')).toEqual([]);
  expect(await liveInstances()).toEqual([]);
});

it("shows an unused volume with the cluster's tag as a stray", async () => {
  const Tags = [{ Key: 'kubernetes.io/cluster/test', Value: 'owned' }];
  const create = async (...more) => {
    const TagSpecifications = [{ ResourceType: 'volume', Tags: [...Tags, ...more] }];
    const input = { AvailabilityZone: `${REGION}a`, Size: 1, TagSpecifications };
    return (await ec2.send(new CreateVolumeCommand(input))).VolumeId;
  };
  const id = await create();
  await create({ Key: 'CSIVolumeName', Value: 'pvc-1' });
  expect(await stack.cli(['get', 'strays', '-o', 'name'])).toMatchObject({
    code: 0,
    stdout: `${id}\n`,
    stderr: '',
  });
});

it('the doctor reads keys and profiles, and its trial finds that moto forgets a token, and leaks nothing', async () => {
  const config = {
    region: REGION,
    endpoint: moto.url,
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  };
  await new IAM(config).createInstanceProfile({ InstanceProfileName: 'bare' });
  const {
    KeyMetadata: { KeyId },
  } = await new KMS(config).createKey({});
  const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.8.0.0/16' }))).Vpc;
  const { Subnet } = await ec2.send(
    new CreateSubnetCommand({ VpcId, CidrBlock: '10.8.1.0/28', AvailabilityZone: `${REGION}a` }),
  );
  const { GroupId } = await ec2.send(
    new CreateSecurityGroupCommand({ VpcId, GroupName: 'trial', Description: 'trial' }),
  );
  const { Images } = await ec2.send(new DescribeImagesCommand({ Owners: ['amazon'] }));
  const setOf = (name, profile, key, rest = {}) =>
    machineSet(name, {
      replicas: 0,
      providerSpec: awsProviderSpec({
        ami: { id: Images.find(({ Architecture }) => Architecture === 'x86_64').ImageId },
        subnet: { id: Subnet.SubnetId },
        securityGroups: [{ id: GroupId }],
        iamInstanceProfile: { id: profile },
        blockDevices: [{ ebs: { volumeSize: 120, encrypted: true, kmsKey: { id: key } } }],
        ...rest,
      }),
    });
  await stack.apply(
    setOf('sound', 'bare', KeyId),
    setOf('wrong', 'lost', 'alias/lost', { keyName: 'lost', instanceType: 'm7g.large' }),
  );

  const { stdout } = await stack.cli([
    'doctor',
    '--launch',
    'sound',
    '--timeout',
    '30s',
    '--report',
    '-',
    '-o',
    'json',
  ]);
  const { subjects } = JSON.parse(stdout);
  const statusesOf = (prefix) =>
    Object.fromEntries(
      subjects
        .find(({ name }) => name?.startsWith(prefix))
        .checks.map(({ aspect, status }) => [aspect, status]),
    );
  expect(statusesOf('sound')).toMatchObject({
    architecture: 'ok',
    launch: 'ok',
    addresses: 'ok',
    'encryption key': 'ok',
    'instance profile': 'warning',
  });
  expect(statusesOf('wrong')).toMatchObject({
    architecture: 'failed',
    'key pair': 'failed',
    'encryption key': 'failed',
    'instance profile': 'failed',
  });
  expect(statusesOf('doctor-')).toMatchObject({ launch: 'ok', 'token replay': 'failed', removal: 'ok' });
  await until('the sweep to end the second instance', async () =>
    (await liveInstances()).every(({ SubnetId }) => SubnetId !== Subnet.SubnetId),
  );
});
