// Restarts and questions about the past, with 10,000 live Machines and a month of churn in the log.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { CHECKPOINT_EVERY, holes, isWhole } from '../../libs/eventlog/checkpoint-list.js';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { listCheckpoints } from '../../libs/eventlog/fleet-checkpoints.js';
import { scan } from '../../libs/eventlog/scan.js';
import { FLEET_CHECKPOINTS, LOG } from '../../libs/eventlog/streams.js';
import { type Stack, until } from '../support/index.js';
import { startLongLog } from '../support/long-log.js';
import { REAL_DELAYS, report, secondsFor } from './figures.js';
import { sized } from './size.js';
import { usageOf } from './watch.js';

const MACHINES = sized(10_000, 5);
const COMMITS = sized(1_000_000, 2.2 * CHECKPOINT_EVERY);
/** The worst moment to restart: the next checkpoint is nearly due. */
const SINCE_CHECKPOINT = 0.95 * CHECKPOINT_EVERY;
const CONTROLLER = 'machine-controller';
const READERS = [CONTROLLER, 'api', 'autoscaler', 'metrics'] as const;
const PATIENCE = { timeoutMs: 600_000, intervalMs: 500 };
const MEGABYTE = 1e6;

/** After a start the controller checks the whole log and every VM, which would share the cores with what is timed. */
async function untilAtRest(stack: Stack) {
  const isAtRest = async () => {
    const before = await usageOf(stack, CONTROLLER);
    await sleep(sized(1000, 100));
    return (await usageOf(stack, CONTROLLER)).cpuSeconds - before.cpuSeconds < 0.1;
  };
  await until('the controller to come to rest', isAtRest, { ...PATIENCE, intervalMs: 0 });
}

/** The first start has no checkpoint, as after an upgrade or a restore. */
async function startFirst(stack: Stack) {
  const startAll = () =>
    Promise.all(([CONTROLLER, 'api', 'metrics'] as const).map((name) => stack.start(name)));
  const value = await secondsFor(startAll);
  const isFilled = async () => {
    const all = await listCheckpoints(stack.bus);
    const newest = all.findLast((each) => each.owner === CONTROLLER && isWhole(each));
    return newest && holes(all, { ...newest, horizon: 0, end: newest.sequence }).length === 0;
  };
  const filling = await secondsFor(() => until('the checkpoints of the past', isFilled, PATIENCE));
  report({
    measure: 'A start with no checkpoint: the controller, the API and the metrics at once',
    value,
    unit: 's',
    beside: `the checkpoints of the past took ${Math.round(filling)} s more`,
  });
  const hasOwn = async () =>
    (await listCheckpoints(stack.bus)).some((each) => each.owner === 'api' && isWhole(each));
  await until("the API's checkpoint", hasOwn, PATIENCE);
  await Promise.all(READERS.map(stack.terminate));
}

async function timeRestarts(stack: Stack) {
  for (const name of [
    'aws-actuator',
    'azure-actuator',
    'api',
    'autoscaler',
    'metrics',
    CONTROLLER,
  ] as const) {
    await stack.terminate(name);
    const value = await secondsFor(() => stack.start(name));
    const beside = `RSS ${Math.round((await usageOf(stack, name)).residentMb)} MB`;
    report({ measure: `Restart of \`${name}\` to ready`, value, unit: 's', atMost: 3, beside });
    if (name !== CONTROLLER && name !== 'aws-actuator') await stack.terminate(name);
  }
  expect(stack.logs(CONTROLLER)).toContain('starting from the checkpoint');
}

async function commitAfter({ bus }: Stack, after: number, kind: string) {
  for await (const { data, seq } of scan(bus, LOG, { after })) {
    const { commit } = decodeCommit(data, seq);
    if (commit.object.kind === kind) return commit;
  }
}

async function timeQuestions(stack: Stack) {
  const time = async (args: string[], expected: string | RegExp) => {
    let stdout = '';
    const seconds = await secondsFor(async () => ({ stdout } = await stack.cli(args)));
    expect(stdout).toMatch(expected);
    return seconds;
  };
  const slowest = (measure: string, seconds: number[], beside: string) =>
    report({ measure, value: Math.max(...seconds), unit: 's', atMost: 2, beside });
  const listed = (seconds: number[]) => seconds.map((each) => each.toFixed(2)).join(', ');

  // Just before a checkpoint, where the most commits are replayed, and once the live Machines were there.
  const past = (await listCheckpoints(stack.bus)).filter(({ owner }) => owner === CONTROLLER);
  const moments = [0.1, 0.5, 0.9].map((share) => past[Math.floor(share * past.length)].time - 1000);
  const gets = [];
  for (const at of moments)
    gets.push(await time(['get', 'machines', '--at', new Date(at).toISOString()], 'pool-'));
  const now = await time(['get', 'machines'], 'pool-');
  slowest(
    '`get machines --at`, slowest of three days',
    gets,
    `${listed(gets)}; ${listed([now])} without \`--at\``,
  );

  slowest('`events --since 1h`', [await time(['events', '--since', '1h'], sized(/churn-/, /./))], '');

  const [live] = await stack.list('Machine');
  const gone = (await commitAfter(stack, COMMITS / 2, 'Machine')).object;
  const explained = [
    await time(['explain', 'machine', live.metadata.name], live.metadata.name),
    await time(['explain', 'machine', gone.name], 'scaled the set from'),
    await time(['explain', 'machineset', 'pool'], 'pool'),
  ];
  const beside = `${listed(explained)} for a live Machine, one that went in mid-month, and the large set`;
  slowest('`explain`, slowest', explained, beside);
}

it('restarts and answers quickly with a month of churn', { timeout: 1_800_000 }, async () => {
  const size = { machines: MACHINES, commits: COMMITS, heldBack: SINCE_CHECKPOINT };
  const { appendRest, ...stack } = await startLongLog(size, { ...REAL_DELAYS, DROVER_LOG_LEVEL: 'info' });
  onTestFinished(stack.stop);
  await startFirst(stack);
  await appendRest();
  await timeRestarts(stack);
  const began = await usageOf(stack, CONTROLLER);
  const value = await secondsFor(() => untilAtRest(stack));
  const ended = await usageOf(stack, CONTROLLER);
  const beside = `${(ended.cpuSeconds - began.cpuSeconds).toFixed(1)} s of its CPU; RSS ${Math.round(ended.residentMb)} MB`;
  report({
    measure: 'From ready until the controller has checked the whole log and every VM',
    value,
    unit: 's',
    beside,
  });
  await timeQuestions(stack);
  const megabytes = async (stream) => (await stack.bus.manager.streams.info(stream)).state.bytes / MEGABYTE;
  report({
    measure: 'All checkpoints',
    value: await megabytes(FLEET_CHECKPOINTS),
    unit: 'MB',
    beside: `the log has ${Math.round(await megabytes(LOG))} MB`,
  });
});
