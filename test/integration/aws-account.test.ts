// What a real AWS account does to a whole fleet.
import { expect, it } from 'vitest';
import {
  conditionOf,
  expectOneInstanceEach,
  instanceIdOf,
  sharedStack,
  untilCondition,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, REGION, until } from '../support/index.js';

const stack = sharedStack({ metrics: false, env: { DROVER_RESYNC: '300ms', DROVER_MISSING_TIMEOUT: '1s' } });

const callsOf = async (action) => (await stack.cloud.requests({ action })).length;
const untilCalls = (action, count) =>
  until(`${count} ${action}`, async () => (await callsOf(action)) >= count);

it('a batch that EC2 refuses as too large is launched in smaller ones', async () => {
  await stack.cloud.configure({ maxLaunchCount: 2 });
  const providerSpec = awsProviderSpec({ instanceType: 'c6i.large' });
  await stack.apply(machineSet('pool', { replicas: 6, providerSpec }));
  await expectOneInstanceEach(stack, 6);
});

it('while a zone is disrupted, a VM that ends in another is noticed, and none of its own counts as gone', async () => {
  const inZone = (letter) =>
    machine(letter, {
      providerSpec: awsProviderSpec({ placement: { region: REGION, availabilityZone: REGION + letter } }),
    });
  await stack.apply(inZone('a'), inZone('b'));
  const [, other] = await untilMachines(stack, 2);
  await stack.cloud.configure({ disruptedZones: [`${REGION}a`] });
  await untilCondition(stack, 'a', 'InstanceExists', 'Unavailable');
  await stack.cloud.terminateInstance(instanceIdOf(other));
  await until('b to fail', async () => (await stack.get('Machine', 'b')).status.phase === 'Failed');
  await untilResyncs(stack, 5);
  const cutOff = await stack.get('Machine', 'a');
  expect([cutOff.status.phase, conditionOf(cutOff, 'InstanceExists').status]).toEqual([
    'Provisioned',
    'Unknown',
  ]);
});

it('a retirement shows with its date, and no spot request is read without a spot Machine', async () => {
  await stack.apply(machine('old'));
  const [old] = await untilMachines(stack, 1);
  const notBefore = '2040-01-02T03:00:00Z';
  await stack.cloud.scheduleEvent({ instanceId: instanceIdOf(old), notBefore, description: 'Worn out' });
  const words = `from ${notBefore} (instance-retirement: Worn out)`;
  await untilCondition(stack, 'old', 'InstanceUndisturbed', words);
  expect((await stack.cli(['explain', 'machine', 'old'])).stdout).toContain(words);

  const length = await stack.logLength();
  await untilCalls('DescribeInstanceStatus', (await callsOf('DescribeInstanceStatus')) + 1);
  await untilResyncs(stack, 1);
  expect([await stack.logLength(), await callsOf('DescribeSpotInstanceRequests')]).toEqual([length, 0]);
});

it('a new object that names no secret gets the usual one from its own namespace, if that has it', async () => {
  const providerSpec = awsProviderSpec({ credentialsSecret: undefined });
  const set = machineSet('bare', { replicas: 0, providerSpec });
  const elsewhere = { ...set, metadata: { ...set.metadata, namespace: 'team' } };
  const { stdout } = await stack.cli(['plan', '-f', '-'], { stdin: JSON.stringify([set, elsewhere]) });
  expect(stdout.match(/ok credentials: .*/g)).toEqual([
    'ok credentials: aws-cloud-credentials',
    "ok credentials: the actuator's own",
  ]);

  await stack.apply(set);
  const { value } = (await stack.get('MachineSet', 'bare')).spec.template.spec.providerSpec;
  expect(value.credentialsSecret).toEqual({ name: 'aws-cloud-credentials' });
});

// The last test, since the actuator remembers the denial.
it('credentials that may not read notices are told of once, and the fleet goes on', async () => {
  await stack.cloud.configure({ deniedActions: ['ec2:DescribeSpotInstanceRequests'] });
  await stack.apply(machineSet('spot', { providerSpec: awsProviderSpec({ spotMarketOptions: {} }) }));
  await untilMachines(stack, 1);
  await untilCalls('DescribeSpotInstanceRequests', 1);
  await untilResyncs(stack, 5);
  expect(await callsOf('DescribeSpotInstanceRequests')).toBe(1);
  expect(String(stack.logs('aws-actuator')).match(/may not read spot interruptions/g)).toHaveLength(1);
});
