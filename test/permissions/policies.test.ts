import { expect, test } from 'vitest';
import { read } from '../monitoring/monitoring.fixture.js';
import { AWS_COMMANDS, isRead } from './needs.js';
import {
  grantsOf,
  missingFromPolicies,
  NOT_CALLS,
  POLICIES,
  policyOf,
  unusedInPolicies,
} from './policies.js';

const call = (cloud, action, network = false) => ({ cloud, action, network });

test('a call is missed unless the policy for its purpose has it', () => {
  const granted = [call('aws', 'RunInstances'), call('aws', 'CreateVpc', true), call('azure', 'Token')];
  expect(missingFromPolicies(granted)).toEqual([]);
  expect(
    missingFromPolicies([
      call('aws', 'CreateVpc'),
      call('aws', 'CreateFleet'),
      call('azure', 'Disks.CreateOrUpdate'),
      call('azure', 'Snapshots.Get'),
    ]).map((fault) => fault.split(',')[0]),
  ).toEqual([
    'aws-machines.json lacks ec2:CreateVpc',
    'aws-machines.json lacks CreateFleet',
    'azure-machines.json lacks Microsoft.Compute/disks/write',
    'azure-machines.json lacks Snapshots.Get',
  ]);
});

test('a grant is unused until a call needs it, unless it is listed as no call', () => {
  const unused = (...calls) => unusedInPolicies(calls).join('\n');
  expect(unused()).toContain('aws-machines.json grants ec2:RunInstances');
  expect(unused(call('aws', 'RunInstances', true))).toContain('ec2:RunInstances');
  expect(unused(call('aws', 'RunInstances'))).not.toContain('ec2:RunInstances');
  expect(unused()).not.toContain('iam:PassRole');
});

test('every AWS command in the source is granted, whether or not a test reaches it', () => {
  expect(AWS_COMMANDS).toContain('elasticloadbalancing:DescribeTags');
  expect([...grantsOf('aws-machines'), ...grantsOf('aws-networks'), ...grantsOf('aws-optional')]).toEqual(
    expect.arrayContaining(AWS_COMMANDS),
  );
});

const granting = (action) =>
  policyOf('aws-machines').Statement.filter(({ Action }) => Action.includes(action));

test("only an instance with the cluster's tag can be ended, and no other can be given the tag", () => {
  const owned = { StringEquals: { 'aws:ResourceTag/kubernetes.io/cluster/CLUSTER_ID': 'owned' } };
  expect(granting('ec2:TerminateInstances').map(({ Condition }) => Condition)).toEqual([owned]);
  const onInstances = granting('ec2:CreateTags').filter(({ Resource }) => /^\*$|:instance\//.test(Resource));
  expect(onInstances.map(({ Condition }) => Condition)).toEqual([
    { StringEquals: { 'ec2:CreateAction': 'RunInstances' } },
    owned,
  ]);
});

test('a role can be passed to EC2 in China too', () => {
  const [{ Condition }] = granting('iam:PassRole');
  expect(Condition.StringEquals['iam:PassedToService']).toEqual([
    'ec2.amazonaws.com',
    'ec2.amazonaws.com.cn',
  ]);
});

test('the optional rights only read, and are in no other policy', () => {
  const others = POLICIES.filter((policy) => policy !== 'aws-optional').flatMap(grantsOf);
  expect(grantsOf('aws-optional').filter((grant) => !isRead(grant) || others.includes(grant))).toEqual([]);
});

// From the API permissions pages of the ELB and Route 53 guides, and Azure's checks of linked scopes.
const ec2 = (...kinds) => kinds.map((kind) => `ec2:Describe${kind}`);
const COMPANIONS = {
  'ec2:RunInstances': ['ec2:CreateTags', 'iam:PassRole'],
  'elasticloadbalancing:CreateLoadBalancer': [
    'elasticloadbalancing:AddTags',
    ...ec2('AccountAttributes', 'Addresses', 'InternetGateways', 'SecurityGroups', 'Subnets', 'Vpcs'),
  ],
  'elasticloadbalancing:CreateTargetGroup': ec2('InternetGateways', 'Vpcs'),
  'elasticloadbalancing:RegisterTargets': ec2('Instances', 'InternetGateways', 'Subnets', 'Vpcs'),
  'elasticloadbalancing:SetSubnets': ec2('Subnets'),
  'route53:CreateHostedZone': ec2('Regions', 'Vpcs'),
  'Microsoft.Compute/virtualMachines/write': [
    'Microsoft.Compute/availabilitySets/write',
    'Microsoft.Compute/galleries/images/read',
    'Microsoft.Compute/galleries/images/versions/read',
    'Microsoft.Compute/images/read',
    'Microsoft.Network/networkInterfaces/join/action',
  ],
};

test.each(Object.entries(COMPANIONS))(
  '%s comes with what the cloud asks for on its behalf',
  (action, needs) => {
    const granting = POLICIES.map(grantsOf).filter((grants) => grants.includes(action));
    expect(granting).toEqual([expect.arrayContaining(needs)]);
  },
);

test.each(['aws', 'azure'])('the observe-only policy of %s only reads', (cloud) => {
  expect(grantsOf(`${cloud}-observe-only`).filter((grant) => !isRead(grant))).toEqual([]);
});

test.each(POLICIES)('the docs name %s, and give a reason for each grant that is no call', (policy) => {
  const docs = read('docs/reference/permissions.md');
  expect(docs).toContain(`${policy}.json`);
  for (const grant of NOT_CALLS[policy] ?? []) {
    expect(grantsOf(policy)).toContain(grant);
    expect(docs).toContain(grant.replace(/^Microsoft\.\w+\/|^kms:/, ''));
  }
});
