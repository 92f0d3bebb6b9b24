import { expect, test } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { machinesHolding } from '../../../libs/model/queries/network-use.js';
import { machineView } from '../../../libs/views/machine.js';
import { awsProviderSpec, azureProviderSpec, machine, machineSet } from '../../../test/support/manifests.js';
import { onLaunchError } from '../launch/claim.js';
import { firstClaims } from '../machine/first-claim.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { cloudError, instance, policy, types } from '../shell/story.fixture.js';
import { APPLY_GRACE_MS } from './machines.js';
import { NetworkStory, networkManifest, planned } from './network.fixture.js';

const SUBNET = 'test-private-us-east-2a';
const PLAN = [planned('vpc'), planned('subnet', ['vpc'], { name: SUBNET })];
const AZURE = networkManifest({
  spec: { aws: undefined, azure: { location: 'eastus2', resourceGroup: 'RG-test' } },
});

const filter = (name, ...values) => ({ filters: [{ name, values }] });
const aws = (subnet, rest = {}) => awsProviderSpec({ subnet, securityGroups: [], ...rest });
const worker = (providerSpec = aws(filter('tag:Name', SUBNET)), name = 'worker') =>
  machine(name, { providerSpec });
const launches = (story, ref) => story.settle(ref).effects?.includes('launch') ?? false;
const noSubnet = cloudError('INVALID', 'SubnetNotFound', { lacksNetwork: true });
const reactionTo = (story, ref, error) => types(onLaunchError(story.machine(ref), error, story.world));

test('a Machine waits for its Network, says why, and launches when it is ready', () => {
  const story = new NetworkStory().begin(PLAN);
  const ref = story.apply(worker());
  expect(launches(story, ref)).toBe(false);
  expect(machineView(story.fleet, story.machine(ref)).status.conditions).toContainEqual(
    expect.objectContaining({
      type: 'NetworkReady',
      message: 'waiting for Network test, whose phase is Provisioning',
    }),
  );
  story.build();
  expect(launches(story, ref)).toBe(true);
  expect(story.machine(ref).networkWait).toBeUndefined();
});

test.each([
  ['a wildcard', aws(filter('tag:Name', 'test-priv*-us-east-2?')), true],
  ['its id', aws({ id: 'subnet-1' }), true],
  ['its VPC', aws(filter('vpc-id', 'vpc-1')), true],
  [
    'only its security group',
    aws({ id: 'subnet-9' }, { securityGroups: [filter('tag:Name', 'test-worker-sg')] }),
    true,
  ],
  ['another id', aws({ id: 'subnet-9' }), false],
  ['another name', aws(filter('tag:Name', `${SUBNET}b`)), false],
  ['another tag', aws(filter('tag:Team', '*')), false],
  ['another region', aws(filter('tag:Name', SUBNET), { placement: { region: 'eu-west-1' } }), false],
])('a Machine that names %s', (_, providerSpec, belongs) => {
  const story = new NetworkStory().begin(PLAN).build();
  story.apply(worker(providerSpec));
  story.delete(story.ref);
  expect(story.calls()).toEqual(belongs ? [] : ['delete subnet-1']);
});

test.each([
  [{}, false],
  [{ vnet: 'TEST-vnet', networkResourceGroup: undefined }, false],
  [{ vnet: 'other-vnet' }, true],
  [{ networkResourceGroup: 'other' }, true],
])('on Azure, a Machine with %j', (overrides, free) => {
  const story = new NetworkStory().begin(PLAN, AZURE);
  expect(launches(story, story.apply(worker(azureProviderSpec(overrides))))).toBe(free);
});

test('while a zone is added, only the Machines of that zone wait', () => {
  const story = new NetworkStory().begin(PLAN).build();
  story.apply(networkManifest({ zones: ['us-east-2a', 'us-east-2b'] }));
  const placement = { region: 'us-east-2', availabilityZone: 'us-east-2b' };
  const inNewZone = aws(filter('tag:Name', 'test-private-us-east-2b'), { placement });
  expect(launches(story, story.apply(worker()))).toBe(true);
  expect(launches(story, story.apply(worker(inNewZone, 'new')))).toBe(false);
});

test('a missing subnet does not fail a Machine that was applied just before its Network', () => {
  const story = new NetworkStory();
  const ref = story.apply(worker());
  const typo = story.apply(worker(aws(filter('tag:Name', 'elsewhere')), 'typo'));
  expect(reactionTo(story, ref, noSubnet)).toEqual(['stepFailed']);
  expect(reactionTo(story, typo, noSubnet)).toEqual(['machineFailed']);
  story.now += APPLY_GRACE_MS;
  expect(reactionTo(story, ref, noSubnet)).toEqual(['machineFailed']);
});

test('just after Ready a missing subnet is lag, but a missing image is not', () => {
  const story = new NetworkStory().begin(PLAN);
  const ref = story.apply(worker());
  story.now += 600_000;
  story.build();
  expect(reactionTo(story, ref, noSubnet)).toEqual(['stepFailed']);
  expect(reactionTo(story, ref, cloudError('INVALID', 'ImageNotFound'))).toEqual(['machineFailed']);
  story.restartAhead();
  expect(reactionTo(story, ref, noSubnet)).toEqual(['stepFailed']);
  story.now += policy.missingTimeout;
  expect(reactionTo(story, ref, noSubnet)).toEqual(['machineFailed']);
});

test('Machines hold a deleted Network, and none launches once the teardown has begun', () => {
  const story = new NetworkStory().begin(PLAN).build();
  const ref = story.apply(worker());
  story.delete(story.ref);
  expect(story.calls()).toEqual([]);
  expect(story.status).toMatchObject({ phase: 'Deleting', message: expect.stringMatching(/: worker$/) });
  expect(launches(story, ref)).toBe(true);

  story.delete(ref);
  story.settle(ref);
  expect(story.calls()).toEqual(['delete subnet-1']);
  expect(launches(story, story.apply(worker()))).toBe(false);
  story.answerDelete('subnet', 'subnet-1');
  expect(story.calls()).toEqual(['delete vpc-1']);
});

test('a launch that overtakes the commit of the teardown stops it before its first delete', () => {
  const story = new NetworkStory().begin(PLAN).build();
  story.delete(story.ref);
  story.seal([story.apply(worker())]);
  story.commit(story.ref, [event('network', { kind: { $case: 'teardownStarted', value: {} } })]);
  expect(story.calls()).toEqual([]);
  expect(story.status.message).toContain('worker');
});

test('a VM holds the network that it runs in, though its providerSpec has moved on', () => {
  const story = new NetworkStory().begin(PLAN).build();
  const ref = story.apply(worker(aws({ id: 'subnet-9' })));
  const addresses = [{ type: 'InternalIP', address: '10.0.16.4' }];
  story.commit(ref, [
    event('instanceLaunched', { region: 'us-east-2', instance: instance('i-1', 'RUNNING', { addresses }) }),
  ]);
  story.delete(story.ref);
  expect(story.calls()).toEqual([]);
});

test('a full launch of Machines that are created amid a teardown does not stop it', () => {
  const story = new NetworkStory().begin(PLAN).build();
  story.delete(story.ref);
  expect(story.calls()).toEqual(['delete subnet-1']);
  const ref = story.apply(machineSet('pool', { replicas: 2, providerSpec: aws(filter('tag:Name', SUBNET)) }));
  story.commit(ref, decideMachineSet(story.fleet.machineSet(ref), 'seed', story.world).events);
  const set = story.fleet.machineSet(ref);
  const world = { ...story.world, policy: { ...policy, fullLaunch: 2 } };
  const withClaim = firstClaims(set.planned, set, world, () => 'L');
  for (const each of set.planned) {
    story.commit(each, withClaim(createPlanned(set, each, story.fleet), each, world));
    expect(launches(story, each)).toBe(false);
  }
  expect(machinesHolding(story.network, story.fleet)).toEqual([]);
});
