// Kills and pauses services and NATS servers while sets scale on both clouds.
// CHAOS_FAULTS sets how many times, and CHAOS_SEED which. The seed fixes the faults and their order, not the timing.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { replayLog } from '../../libs/eventlog/replay.js';
import { untilCloudsMatch } from '../support/agreement.js';
import { CLOUDS } from '../support/clouds.js';
import { obtainNatsClusterServer } from '../support/nats-cluster.js';
import { type ReplicatedStack, startReplicatedStack } from '../support/replicated-stack.js';
import { until } from '../support/until.js';

const FAULTS = wholeNumber('CHAOS_FAULTS', 20);
const SEED = wholeNumber('CHAOS_SEED', 1);
const DOWNLOAD_MS = 600_000;
const PATIENCE = { timeoutMs: 180_000, intervalMs: 100 };
const LARGEST_SET = 5;

function wholeNumber(variable: string, fallback: number): number {
  const text = process.env[variable] || String(fallback);
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${variable} must be a whole number above 0, not "${text}"`);
  return Number(text);
}

const draw = (arbitrary, count: number, salt = 0) =>
  fc.sample(arbitrary, { seed: SEED * 100 + salt, numRuns: count, unbiased: true });

/** Each is a process of this stack, with that signal. The processes that hold state come up most. */
function planFaults(stack: ReplicatedStack) {
  const holdsWork = stack.replicas.filter(({ service }) => /controller|actuator/.test(service));
  const { nodes } = stack.nats;
  const fault = fc.record({
    target: fc.constantFrom(...stack.replicas, ...holdsWork, ...nodes, ...nodes),
    kind: fc.constantFrom('kill', 'pause'),
    // The longer ones outlast a leader's election, and a gRPC client's patience.
    downMs: fc.constantFrom(50, 300, 300, 1000, 1000, 3000, 8000),
    thenMs: fc.integer({ min: 200, max: 1500 }),
  });
  return draw(fault, FAULTS);
}

async function inflict({ target, kind, downMs }): Promise<void> {
  const pid = target.pid();
  if (pid === undefined) throw new Error(`${target.name} ended by itself:\n${target.logs().slice(-1000)}`);
  if (kind === 'kill') await target.kill();
  else process.kill(pid, 'SIGSTOP');
  await sleep(downMs);
  if (kind === 'kill') await target.start();
  else process.kill(pid, 'SIGCONT');
}

/** Faults overlap, also on both replicas of a service. Only NATS keeps its majority, so that work goes on. */
async function runFaults(stack: ReplicatedStack): Promise<void> {
  const underWay = new Map<string, Promise<void>>();
  for (const fault of planFaults(stack)) {
    const group = stack.nats.nodes.includes(fault.target) ? 'nats' : fault.target.name;
    await underWay.get(group);
    const done = inflict(fault);
    done.catch(() => 'reported where it is awaited');
    underWay.set(group, done);
    await sleep(fault.thenMs);
  }
  await Promise.all(underWay.values());
}

/** Scales one set, a command at a time, sending each until it is acknowledged. Gives the sizes in order. */
async function keepScaling(stack: ReplicatedStack, set: string, salt: number, stop: AbortSignal) {
  const acknowledged = [];
  let size = 1;
  for (const step of draw(fc.integer({ min: 1, max: LARGEST_SET - 1 }), FAULTS * 50, salt)) {
    if (stop.aborted) break;
    size = ((size - 1 + step) % LARGEST_SET) + 1;
    await until(`${set} to be scaled`, () => stack.scale(set, size), PATIENCE);
    acknowledged.push(size);
    await sleep(step * 500);
  }
  return acknowledged;
}

beforeAll(() => obtainNatsClusterServer().then(() => {}), DOWNLOAD_MS);

it(`loses no command and leaks no VM in ${FAULTS} faults, with CHAOS_SEED=${SEED}`, {
  timeout: 300_000 + FAULTS * 10_000,
}, async () => {
  const stack = await startReplicatedStack({ simulator: { latencyMs: 50, readLagMs: 300 } });
  onTestFinished(stack.stop);
  await stack.apply(...CLOUDS.map((cloud) => cloud.machineSet(cloud.name, { replicas: 1 })));

  const calm = new AbortController();
  const [, ...acknowledged] = await Promise.all([
    runFaults(stack).finally(() => calm.abort()),
    ...CLOUDS.map(({ name }, index) => keepScaling(stack, name, index + 1, calm.signal)),
  ]);
  const sizes = Object.fromEntries(CLOUDS.map(({ name }, index) => [name, acknowledged[index].at(-1)]));
  await untilCloudsMatch(stack, sizes, PATIENCE.timeoutMs);

  const events = await until('the whole log', async () => {
    const all = [];
    for await (const { commit } of replayLog(stack.bus))
      all.push(...commit.events.map(({ kind }) => ({ ...kind, object: commit.object })));
    return all;
  });
  const ofType = (type: string) => events.filter(({ $case }) => $case === type);
  for (const [index, { name }] of CLOUDS.entries()) {
    const logged = ofType('replicasChanged').filter(({ object }) => object.name === name);
    expect(logged.map(({ value }) => value.replicas)).toEqual(acknowledged[index]);
  }
  // A Machine that lost its VM would have failed, and one that got two would be here twice.
  expect(ofType('machineFailed')).toEqual([]);
  const holders = ofType('instanceLaunched').map(({ object }) => object.uid);
  expect(holders).toEqual([...new Set(holders)]);
  expect(
    [...stack.replicas, ...stack.nats.nodes].filter(({ pid }) => !pid()).map(({ name }) => name),
  ).toEqual([]);
  console.log(`${FAULTS} faults, ${acknowledged.flat().length} commands, ${holders.length} VMs`);
});
