// Two replicas of every service on a NATS cluster. Each test builds on the one before.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { hearSending } from '../../libs/eventlog/heartbeats.js';
import { CALLS, LOG, WAKE } from '../../libs/eventlog/streams.js';
import { SILENCE_MS } from '../../services/machine-controller/launch/decide.js';
import { untilCloudsMatch } from '../support/agreement.js';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  workloadsOn,
} from '../support/autoscaling.js';
import { AWS, AZURE } from '../support/clouds.js';
import { connectController } from '../support/commands.js';
import { untilHeld } from '../support/fleet.js';
import { kubectlFor } from '../support/kubectl.js';
import { NAMESPACE } from '../support/manifests.js';
import { obtainNatsClusterServer } from '../support/nats-cluster.js';
import { type ReplicatedStack, startReplicatedStack } from '../support/replicated-stack.js';
import { scrape } from '../support/samples.js';
import { until } from '../support/until.js';

const CHECKPOINTS = 'OBJ_CHECKPOINTS';
const DOWNLOAD_MS = 600_000;
const START_MS = 180_000;

let stack: ReplicatedStack, kubectl;
const sizes = { aws: 2, azure: 2, auto: 0 };

beforeAll(() => obtainNatsClusterServer().then(() => {}), DOWNLOAD_MS);
beforeAll(async () => {
  stack = await startReplicatedStack({ cluster: true, env: QUICK_AUTOSCALER });
  kubectl = await kubectlFor(join(stack.dataDir, 'kubeconfig'), stack.dataDir);
}, START_MS);
afterAll(() => stack?.stop());

/** A command that is cut off may be sent again. */
async function scale(set: string, replicas: number) {
  await until(`${set} to be scaled`, () => stack.scale(set, replicas), { timeoutMs: 60_000 });
  sizes[set] = replicas;
}

async function resize(aws: number, azure: number) {
  await Promise.all([scale('aws', aws), scale('azure', azure)]);
  await untilCloudsMatch(stack, sizes);
}

const throughApi = (index: number, command: string) =>
  kubectl(`--server https://${stack.replicasOf('api')[index].https} -n ${NAMESPACE} ${command}`);

async function callsCounted({ http }) {
  const samples = await scrape(`http://${http}/metrics`);
  return samples
    .filter(({ name }) => name === 'drover_cloud_calls_total')
    .reduce((sum, { value }) => sum + value, 0);
}

const untilEachCallCountsOnce = () =>
  until('both metrics replicas to count each call once', async () => {
    const counts = await Promise.all(stack.replicasOf('metrics').map(callsCounted));
    const { messages } = (await stack.streamInfo(CALLS)).state;
    expect(counts).toEqual([messages, messages]);
    return messages;
  });

it('launches one VM for each Machine on both clouds, and keeps everything on three servers', async () => {
  await stack.apply(AWS.machineSet('aws', { replicas: 2 }), AZURE.machineSet('azure', { replicas: 2 }));
  await untilCloudsMatch(stack, sizes);
  expect(await stack.cloud.instances()).toHaveLength(4);
  for (const stream of [LOG, WAKE, CALLS, CHECKPOINTS])
    expect((await stack.streamInfo(stream)).config.num_replicas, stream).toBe(3);
  await untilEachCallCountsOnce();
});

it('shows a write through one API replica on the other at once', async () => {
  await throughApi(0, 'scale machineset aws --replicas 3');
  sizes.aws = 3;
  expect(await throughApi(1, 'get machineset aws -o jsonpath={.spec.replicas}')).toBe('3');
});

it('scales up once for pending pods, though two autoscalers see them', async () => {
  await stack.apply(clusterAutoscaler(), poolSet('auto', 'auto', { annotations: bounds(0, 9) }));
  const workloads = workloadsOn(stack);
  await workloads.deploy('app', 2, podSpec('auto', { cpu: '1200m' }));
  await workloads.untilRunning('app', 2);
  sizes.auto = 2;
  await untilCloudsMatch(stack, sizes);
  expect(await stack.cloud.instances()).toHaveLength(7);
});

it('goes on when the first replica of every service is killed', async () => {
  const firsts = stack.replicas.filter(({ name }) => name.endsWith('-0'));
  await Promise.all(firsts.map(({ kill }) => kill()));
  await until('the other API', () => throughApi(1, 'scale machineset aws --replicas 2'));
  await workloadsOn(stack).rescale('app', 3);
  Object.assign(sizes, { aws: 2, auto: 3 });
  await scale('azure', 3);
  await untilCloudsMatch(stack, sizes);
  expect((await stack.cli(['get', 'machinesets'])).stdout).toMatch(/^azure +3 /m);

  await Promise.all(firsts.map(({ start }) => start()));
  await untilEachCallCountsOnce();
  expect((await stack.cli(['history', 'machineset', 'aws'])).code).toBe(0);
});

it('goes on when a controller hangs, and drops the command that it held when it wakes', async () => {
  const [hung] = stack.replicasOf('machine-controller');
  const direct = connectController(hung.grpc, stack.dataDir, stack.grpcCaFile);
  await direct.get('MachineSet', 'aws');
  process.kill(hung.pid(), 'SIGSTOP');
  const machineSet = { kind: 'MachineSet', namespace: NAMESPACE, name: 'aws' };
  await expect(direct.controller.scale({ machineSet, replicas: 0 }, { deadlineMs: 500 })).rejects.toThrow(
    'no answer',
  );
  await resize(3, 2);

  process.kill(hung.pid(), 'SIGCONT');
  // Commands on one object take turns, so this one ends after the one that was held.
  await direct.apply(AWS.machineSet('aws', { replicas: 3 }));
  direct.close();
  const history = await stack.history('MachineSet', 'aws');
  expect(history.map(({ summary }) => summary).filter((text) => /to 0\b/.test(text))).toEqual([]);
  await untilCloudsMatch(stack, sizes);
});

it('leaves a slow launch to its sender, and takes it over once that controller is killed', async () => {
  const [sender, heir] = stack.replicasOf('machine-controller');
  // So long that only the sender's silence can bring a second attempt.
  const patient = { DROVER_PENDING_REQUEUE: '1h' };
  await Promise.all([sender.kill(), heir.kill()]);
  await sender.start(patient);
  await stack.cloud.clearRequests();
  const held = await stack.cloud.addFault({
    kind: 'hold',
    action: AWS.actions.launch,
    when: 'after',
    times: 1,
  });
  await scale('aws', 4);
  await untilHeld(stack, held);
  await heir.start();

  let beats = 0;
  hearSending(stack.bus, () => beats++);
  await until('heartbeats for longer than a silence may last', () => beats > SILENCE_MS / 1000 + 4);
  const attempts = async () => (await stack.cloud.requests({ action: AWS.actions.launch })).map(AWS.tokenOf);
  expect(await attempts()).toHaveLength(1);

  await sender.kill();
  await untilCloudsMatch(stack, sizes);
  const [token, ...replays] = await attempts();
  expect(replays).toEqual([token]);
  await Promise.all([stack.cloud.release(held), sender.start()]);
});

it("goes on when the log's leader is killed", async () => {
  const leader = await stack.leaderOf(LOG);
  await leader.kill();
  await resize(2, 3);
  await leader.start();
});

it('refuses commands while two NATS servers are away, and takes none of them later', async () => {
  // A leader that is left alone takes some seconds to notice, and a command sent then just times out.
  const leader = await stack.leaderOf(LOG);
  const lost = [leader, stack.nats.nodes.find((node) => node !== leader)];
  await Promise.all(lost.map(({ kill }) => kill()));
  await expect(stack.scale('aws', 0)).rejects.toThrow(/UNAVAILABLE: the controller is waiting for/);
  await Promise.all(lost.map(({ start }) => start()));
  await scale('azure', 2);
  await untilCloudsMatch(stack, sizes);
});

it('compacts the log with two controllers at it, and changes no Machine', async () => {
  const before = await stack.list('Machine');
  const controllers = stack.replicasOf('machine-controller');
  await Promise.all(controllers.map(({ kill }) => kill()));
  const length = (await stack.streamInfo(LOG)).state.last_seq;
  const hasty = { DROVER_HISTORY_RETENTION: '1s', DROVER_COMPACT_EVERY: '500ms' };
  await Promise.all(controllers.map(({ start }) => start(hasty)));
  // It takes seconds, unless the outage before left a reader's consumer behind, which is waited for until it expires.
  await until('the purge', async () => (await stack.streamInfo(LOG)).state.first_seq > length, {
    timeoutMs: 360_000,
  });
  const specs = (machines) => machines.map(({ metadata, spec }) => [metadata.uid, spec]);
  expect(specs(await untilCloudsMatch(stack, sizes))).toEqual(specs(before));
}, 480_000);

it('keeps one checkpoint, and no service asked NATS for more than its user may', async () => {
  await untilEachCallCountsOnce();
  await until('one checkpoint', async () => (await stack.streamInfo(CHECKPOINTS)).state.num_subjects === 2);
  const refusals = stack.nats.nodes.flatMap(({ logs }) => logs().match(/^.*Violation.*$/gm) ?? []);
  expect(refusals).toEqual([]);
});

it('is backed up and restored as the NATS user admin', async () => {
  const file = join(stack.dataDir, 'fleet.backup');
  expect(await stack.cli(['backup', file])).toMatchObject({ code: 0 });
  await Promise.all(stack.replicas.map(({ kill }) => kill()));
  await until('the restore', async () => {
    expect(await stack.cli(['restore', file, '--replace'])).toMatchObject({ code: 0 });
    return true;
  });
  expect((await stack.streamInfo(LOG)).config.num_replicas).toBe(3);
  await stack.replicasOf('machine-controller')[1].start();
  await untilCloudsMatch(stack, sizes);
});
