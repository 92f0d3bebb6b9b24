// History, the fleet as it was, and compaction, on a real stack. Each test builds on the one before.
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { LOG } from '../../libs/eventlog/streams.js';
import { expectOneInstanceEach, metric, untilMachines } from '../support/fleet.js';
import { machine, machineSet, type Stack, startStack, until } from '../support/index.js';

const HASTY = { DROVER_HISTORY_RETENTION: '1s', DROVER_COMPACT_EVERY: '200ms' };

let stack: Stack;
let whenThree: string;

beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack?.stop());

const drover = (line: string) => stack.cli(line.split(' '));
const json = async (line: string) => JSON.parse((await drover(`${line} -o json`)).stdout);
const provisioned = () =>
  metric(stack, 'mapi_machine_phase_transition_seconds_count', { phase: 'Provisioned' });

/** Until only the two subjects of snapshots are left. */
const untilPurged = () =>
  until('the purge', async () => (await stack.bus.manager.streams.info(LOG)).state.num_subjects === 2);

it("history has a deleted Machine's cloud calls among its events, with the code and request id", async () => {
  await stack.cloud.addFault({
    kind: 'error',
    action: 'RunInstances',
    code: 'InsufficientInstanceCapacity',
    times: 1,
  });
  await stack.apply(machine('brief'));
  await untilMachines(stack, 1);
  await stack.delete('Machine', 'brief');
  await untilMachines(stack, 0);

  const entries = await json('history machine brief');
  const steps = entries.map(({ type, call }) => (call ? `${call.action} ${call.outcome}` : type));
  expect(steps.filter((step) => /^(Object|Attempt|Run|Terminate|InstanceLaunched)/.test(step))).toEqual([
    'ObjectCreated',
    'AttemptStarted',
    'RunInstances failure',
    'AttemptFailed',
    'AttemptStarted',
    'RunInstances success',
    'InstanceLaunched',
    'TerminateInstances success',
    'ObjectRemoved',
  ]);
  const { code, requestId } = entries.find(({ call }) => call?.code).call;
  expect([code, requestId]).toEqual(['InsufficientInstanceCapacity', expect.stringMatching(/^[\w-]{8,}$/)]);
  expect((await drover('history machine brief')).stdout).toMatch(
    new RegExp(`^- .* CloudCall +RunInstances failed: InsufficientInstanceCapacity: .*${requestId}`, 'm'),
  );
});

it('get --at shows the fleet as it was, and refuses a time outside the history', async () => {
  await stack.apply(machineSet('pool', { replicas: 3 }));
  const three = await untilMachines(stack, 3);
  whenThree = new Date().toISOString();
  await stack.scale('pool', 2);
  await untilMachines(stack, 2);

  const { items } = await json(
    `get machineset,machines -l machine.openshift.io/cluster-api-cluster --at ${whenThree}`,
  );
  expect(items[0].spec.replicas).toBe(3);
  expect(items.slice(1).map(({ spec }) => spec)).toEqual(three.map(({ spec }) => spec));
  const created = (await stack.history('Machine', 'brief'))[0].time;
  expect((await drover(`get machine brief --at ${new Date(created).toISOString()}`)).stdout).toMatch(
    /^brief +Provisioning +0s$/m,
  );
  const [early, late] = await Promise.all(
    ['1h', '2999-01-01T00:00:00Z'].map((at) => drover(`get machines --at ${at}`)),
  );
  expect(early).toMatchObject({ code: 1, stderr: expect.stringContaining('is before the retained history') });
  expect(late).toMatchObject({ code: 1, stderr: 'error: 2999-01-01T00:00:00.000Z is in the future\n' });
});

it('compaction changes no object and no counter, and every process starts again from the snapshot', async () => {
  const objects = async () => [...(await stack.list('MachineSet')), ...(await stack.list('Machine'))];
  await until('the count', async () => (await provisioned()) === 4);
  await stack.terminate('machine-controller');
  await stack.start('machine-controller', HASTY);
  const before = await objects();
  await untilPurged();
  await Promise.all([stack.kill('machine-controller'), stack.terminate('metrics')]);
  await stack.kill('nats');
  await stack.start('nats');
  await Promise.all([stack.start('machine-controller', HASTY), stack.start('metrics')]);

  expect(await objects()).toEqual(before);
  expect(await provisioned()).toBe(4);
  expect(await metric(stack, 'drover_log_bytes')).toBeGreaterThan(0);
  expect(await metric(stack, 'drover_log_horizon_timestamp_seconds')).toBeGreaterThan(
    Date.parse(whenThree) / 1000,
  );
  expect((await stack.history('MachineSet', 'pool')).map(({ type }) => type)).toEqual(['HistoryCompacted']);
  await expect(stack.history('Machine', 'brief')).rejects.toThrow('not found in the retained history');
  expect((await drover(`get machines --at ${whenThree}`)).stderr).toContain('is before the retained history');
  expect((await json('get machines --at 0s')).items).toEqual(before.slice(1));
});

it('work goes on in a compacted log, and a follower that was overtaken ends instead of serving', async () => {
  const pid = stack.pid('metrics');
  process.kill(pid, 'SIGSTOP');
  onTestFinished(() => stack.kill('metrics'));
  // Its consumer would otherwise hold the purge off until the server gave up on it.
  await stack.kill('nats');
  await stack.start('nats');
  await until('the controller', () => stack.apply(machine('brief')));
  await stack.scale('pool', 1);
  await until('two Machines', async () => (await stack.list('Machine')).length === 2);
  await expectOneInstanceEach(stack, 2);
  await untilPurged();

  process.kill(pid, 'SIGCONT');
  await until('the metrics service to end', () => stack.pid('metrics') === undefined);
  expect(stack.logs('metrics')).toMatch(/compacted up to commit \d+ while this reader was at \d+/);
});
