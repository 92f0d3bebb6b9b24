// Conditions and checks that the integration tests share.
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { AWS } from './clouds.js';
import { type Stack, type StackOptions, startStack } from './stack.js';
import { until } from './until.js';

/** One stack for a file's tests, emptied after each. The result is filled in before the first test. */
export function sharedStack(options: StackOptions = {}): Stack {
  const stack = {} as Stack;
  let config = {};
  beforeAll(async () => {
    Object.assign(stack, await startStack(options));
    config = await stack.cloud.config();
  });
  afterEach(async () => {
    await stack.cloud.clearFaults();
    await stack.cloud.configure(config);
    await emptyFleet(stack);
    await stack.cloud.clearRequests();
  });
  afterAll(() => stack.stop?.());
  return stack;
}

/** Deletes everything, and so checks after each test that no instance is leaked (P3). */
export async function emptyFleet(stack: Stack): Promise<void> {
  for (const kind of ['MachineSet', 'Machine']) {
    for (const { metadata } of await stack.list(kind))
      await stack.delete(kind, metadata.name).catch(() => 'gone already');
  }
  await until('every Machine to go', async () => (await stack.list('Machine')).length === 0);
  await until('every instance to end', async () => (await stack.cloud.liveInstances()).length === 0);
  // By convention, a test's data disk with the policy Detach is called "keep".
  await until("every VM's parts to go", async () => {
    const left = (await stack.cloud.azureResources()).filter(({ name }) => !name.endsWith('_keep'));
    if (left.length > 0) throw new Error(`left: ${left.map(({ name }) => name)}`);
    return true;
  });
  if (await stack.get('Infrastructure', 'cluster')) await stack.delete('Infrastructure', 'cluster');
  await until('the Infrastructure to go', async () => !(await stack.get('Infrastructure', 'cluster')));
}

/** Waits until there are exactly `count` Machines, all in `phase`. */
export function untilMachines(stack: Stack, count: number, phase = 'Provisioned', timeoutMs = 30_000) {
  const check = async () => {
    const machines = await stack.list('Machine');
    const phases = machines.map(({ status }) => status.phase);
    if (phases.length !== count || phases.some((each) => each !== phase))
      throw new Error(`phases: ${phases.slice(0, 20)}`);
    return machines;
  };
  return until(`${count} Machines to be ${phase}`, check, { timeoutMs, intervalMs: 50 + count });
}

export const instanceIdOf = (machine) =>
  machine.status.providerStatus?.instanceId ?? machine.status.providerStatus?.vmId;

export const conditionOf = (machine, type: string) =>
  machine.status.conditions.find((each) => each.type === type);

/** Waits until a condition of the Machine has a message with this text. */
export function untilCondition(stack: Stack, name: string, type: string, text: string) {
  return until(`${type} of ${name} to mention ${text}`, async () => {
    const machine = await stack.get('Machine', name);
    return conditionOf(machine, type)?.message?.includes(text) && machine;
  });
}

/** Waits for `count` provisioned Machines, and checks that the cloud runs their instances and no other. */
export async function expectOneInstanceEach(stack: Stack, count: number) {
  const machines = await untilMachines(stack, count);
  const live = await stack.cloud.liveInstances();
  expect(live.map(({ providerId }) => providerId).sort()).toEqual(
    machines.map(({ spec }) => spec.providerID).sort(),
  );
  expect(live.map(({ id }) => id.toLowerCase()).sort()).toEqual(
    machines.map((each) => instanceIdOf(each).toLowerCase()).sort(),
  );
  return machines;
}

export const untilHeld = (stack: Stack, fault: { id: string }) =>
  until('the cloud to hold a request', async () => (await stack.cloud.fault(fault)).holding > 0);

export const untilHits = (stack: Stack, fault: { id: string }, hits: number) =>
  until(`${hits} requests to meet the fault`, async () => (await stack.cloud.fault(fault)).hits >= hits);

/** The sum of a metric's samples that have these labels. */
export async function metric(
  stack: Stack,
  name: string,
  labels: Record<string, string> = {},
): Promise<number> {
  return (await stack.scrape())
    .filter(
      (sample) =>
        sample.name === name && Object.entries(labels).every(([key, value]) => sample.labels[key] === value),
    )
    .reduce((sum, { value }) => sum + value, 0);
}

/** Waits for this many more periodic lists. All that came before the last has then been acted on. */
export async function untilResyncs(stack: Stack, count: number, { beginsResync } = AWS): Promise<void> {
  const lists = async () => (await stack.cloud.requests()).filter(beginsResync).length;
  const before = await lists();
  await until(`${count} resyncs`, async () => (await lists()) >= before + count);
}
