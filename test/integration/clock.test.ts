// No stored time holds work up for longer than its own delay, and no clock cuts a delay short (P2).
import { randomUUID } from 'node:crypto';
import { expect, it, onTestFinished } from 'vitest';
import { appender } from '../../libs/eventlog/append.js';
import { readCommits } from '../../libs/eventlog/commits.js';
import { Cascade } from '../../libs/gen/drover/v1/controller.js';
import { Commit, Step } from '../../libs/gen/drover/v1/log.js';
import { event } from '../../libs/model/common/events.js';
import { shiftableClock } from '../support/clocks.js';
import { AWS } from '../support/clouds.js';
import { instanceIdOf, metric, untilMachines } from '../support/fleet.js';
import { machine, startStack, until } from '../support/index.js';
import { NAMESPACE } from '../support/manifests.js';

const TWO_HOURS = 7_200_000;

const idOf = async (stack, name) => instanceIdOf(await stack.get('Machine', name));
const looksAt = async (stack, id) =>
  (await stack.cloud.requests({ action: AWS.actions.look })).filter((request) => AWS.names(request, id));

async function expectDeathNoticed(stack, name) {
  await stack.cloud.terminateInstance(await idOf(stack, name));
  await until(
    'the dead VM to be noticed',
    async () => (await stack.get('Machine', name)).status.phase === 'Failed',
  );
}

it('a clock that runs two hours ahead for a while freezes nothing, and cuts no delay short', async () => {
  const delay = 2500;
  const clock = shiftableClock();
  const stack = await startStack({ env: { ...clock.env, DROVER_PENDING_REQUEUE: `${delay}ms` } });
  onTestFinished(stack.stop);
  await stack.apply(machine('deleted'));
  await untilMachines(stack, 1);

  await stack.cloud.configure({ pendingMs: 3_600_000 });
  const appliedAt = Date.now();
  await stack.apply(machine('waiting'));
  const waiting = await until('the launch', () => idOf(stack, 'waiting'));
  clock.setAhead(TWO_HOURS);
  await stack.apply(machine('dying'));
  const dying = await until('the launch', () => idOf(stack, 'dying'));
  await stack.delete('Machine', 'deleted');
  await until('the first look', async () => (await looksAt(stack, waiting)).length > 0);
  expect(await metric(stack, 'drover_oldest_overdue_wakeup_seconds')).toBeLessThan(60);
  clock.setAhead(0);

  await expectDeathNoticed(stack, 'dying');
  await until('the deletion', async () => !(await stack.get('Machine', 'deleted')));
  await until('the second look', async () => (await looksAt(stack, waiting)).length > 1);
  const [first, second] = await looksAt(stack, waiting);
  expect(first.time - appliedAt).toBeGreaterThanOrEqual(delay);
  expect(second.time - first.time).toBeGreaterThanOrEqual(delay);
  for (const look of await looksAt(stack, dying)) expect(look.time - appliedAt).toBeGreaterThanOrEqual(delay);
});

it('a log that has such times already is corrected, and each delay in it keeps its length through a restart', async () => {
  const delays = { deleted: 3000, waiting: 600_000 };
  const stack = await startStack();
  onTestFinished(stack.stop);
  await stack.apply(machine('dying'), machine('deleted'), machine('waiting'));
  await untilMachines(stack, 3);
  const deleted = await idOf(stack, 'deleted');
  await stack.kill('machine-controller');

  const writtenFrom = Date.now();
  const time = writtenFrom + TWO_HOURS;
  const writeAhead = async (name, eventsAfter) => {
    const commits = await readCommits(stack.bus, { kind: 'Machine', namespace: NAMESPACE, name });
    const { commit, sequence } = commits.at(-1);
    const earlier = commits.flatMap((each) => each.commit.events.map(({ kind }) => kind));
    const events = eventsAfter(earlier).map((kind) => ({ kind }));
    const ahead = Commit.create({ id: randomUUID(), time, formatVersion: 1, object: commit.object, events });
    await appender(stack.bus)(ahead, commit.object, sequence);
  };
  await writeAhead('dying', (earlier) => earlier.filter(({ $case }) => $case === 'instanceObserved'));
  for (const [name, delay] of Object.entries(delays)) {
    await writeAhead(name, () => [
      event('deletionRequested', { cascade: Cascade.BACKGROUND }),
      event('stepFailed', { step: Step.TERMINATE, error: { code: 'Unavailable' }, retryAt: time + delay }),
    ]);
  }
  const writtenBy = Date.now() + 1;

  await stack.start('machine-controller');
  await expectDeathNoticed(stack, 'dying');
  await until('the deletion', async () => !(await stack.get('Machine', 'deleted')));
  await stack.kill('machine-controller');
  await stack.start('machine-controller');

  const { stdout } = await stack.cli(['explain', 'machine', 'waiting', '-o', 'json']);
  const dueAt = Date.parse(JSON.parse(stdout).points.find((point) => point.nextAttemptAt).nextAttemptAt);
  expect(dueAt).toBeGreaterThanOrEqual(writtenFrom + delays.waiting);
  expect(dueAt).toBeLessThanOrEqual(writtenBy + delays.waiting);
  const ends = await stack.cloud.requests({ action: AWS.actions.terminate });
  expect(ends.map((request) => AWS.names(request, deleted))).toEqual([true]);
  expect(ends[0].time).toBeGreaterThanOrEqual(writtenFrom + delays.deleted);
});
