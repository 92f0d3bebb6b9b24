// How soon work resumes after a loss: from the loss until a new Machine has an instance in each cloud.
import { afterAll, beforeAll, it } from 'vitest';
import { LOG } from '../../libs/eventlog/streams.js';
import { obtainNatsClusterServer } from '../../libs/programs/nats-cluster-server.js';
import { untilCloudsMatch } from '../support/agreement.js';
import { CLOUDS } from '../support/clouds.js';
import { type ReplicatedStack, startReplicatedStack } from '../support/replicated-stack.js';
import { until } from '../support/until.js';
import { report } from './figures.js';

const PATIENCE = { timeoutMs: 80_000 };
const LOSSES = [
  ['machine-controller', 10],
  ['aws-actuator', 10],
  ['azure-actuator', 10],
  ["the log's leader", 20],
  ['another NATS server', 20],
].flatMap(([what, target]) => ['SIGKILL', 'SIGSTOP'].map((signal) => ({ what, signal, target })));

let stack: ReplicatedStack;
let size = 1;

const untilSettled = () => untilCloudsMatch(stack, { aws: size, azure: size });

beforeAll(async () => {
  await obtainNatsClusterServer();
  // An empty variable gives the default. The requeue only spaces the losses, so that clients return to a replica.
  const env = { DROVER_RESYNC: '', DROVER_RETRY_MIN: '', DROVER_RETRY_MAX: '', DROVER_PENDING_REQUEUE: '6s' };
  stack = await startReplicatedStack({ env, simulator: { latencyMs: 50 } });
  await stack.apply(...CLOUDS.map((cloud) => cloud.machineSet(cloud.name, { replicas: size })));
  await untilSettled();
}, 600_000);
afterAll(() => stack?.stop());

async function victim(what: string) {
  const leader = await stack.leaderOf(LOG);
  if (what === "the log's leader") return leader;
  return stack.replicasOf(what)[0] ?? stack.nats.nodes.find((node) => node !== leader);
}

it.each(LOSSES)(
  'work resumes within $target s of a $signal of $what',
  { timeout: 240_000 },
  async ({ what, signal, target }) => {
    const lost = await victim(what);
    const lostAt = Date.now();
    if (signal === 'SIGKILL') await lost.kill();
    else process.kill(lost.pid(), signal);
    size++;
    await Promise.all(
      CLOUDS.map(({ name }) => until('the command', () => stack.scale(name, size), PATIENCE)),
    );
    await until(
      'the instances',
      async () => (await stack.cloud.liveInstances()).length === 2 * size,
      PATIENCE,
    );
    const seconds = (Date.now() - lostAt) / 1000;
    report({
      measure: `Work resumes after a ${signal} of ${what}`,
      value: seconds,
      unit: 's',
      atMost: target,
    });

    if (signal === 'SIGKILL') await lost.start();
    else process.kill(lost.pid(), 'SIGCONT');
    await untilSettled();
  },
);
