// How soon work resumes after the loss of a replica or a NATS server.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { LOG } from '../../libs/eventlog/streams.js';
import { untilCloudsMatch } from '../support/agreement.js';
import { bounds, clusterAutoscaler, podSpec, poolSet, workloadsOn } from '../support/autoscaling.js';
import { AWS, AZURE, CLOUDS } from '../support/clouds.js';
import { untilHeld } from '../support/fleet.js';
import { type Kubectl, kubectlFor } from '../support/kubectl.js';
import { NAMESPACE } from '../support/manifests.js';
import { obtainNatsClusterServer } from '../support/nats-cluster.js';
import { type ReplicatedStack, startReplicatedStack } from '../support/replicated-stack.js';
import { scrape } from '../support/samples.js';
import { until } from '../support/until.js';
import { REAL_DELAYS, report, secondsFor } from './figures.js';
import { sized } from './size.js';

const PATIENCE = { timeoutMs: 80_000 };
/** Longer than a client passes over a replica that has failed it, so that the first is in use again. */
const RETURN_MS = sized(6000, 0);
const [LEADER, FOLLOWER] = ["the log's leader", 'another NATS server'];

let stack: ReplicatedStack;
let kubectl: Kubectl;
const sizes = { aws: 1, azure: 1, auto: 0 };

beforeAll(async () => {
  await obtainNatsClusterServer();
  stack = await startReplicatedStack({ cluster: true, env: REAL_DELAYS, simulator: { latencyMs: 50 } });
  kubectl = await kubectlFor(join(stack.dataDir, 'kubeconfig'), stack.dataDir);
  const sets = CLOUDS.map((cloud) => cloud.machineSet(cloud.name, { replicas: 1 }));
  await stack.apply(...sets, clusterAutoscaler(), poolSet('auto', 'auto', { annotations: bounds(0, 9) }));
  await workloadsOn(stack).deploy('app', 0, podSpec('auto', { cpu: '1200m' }));
  await untilLaunched();
}, 600_000);
afterAll(async () => {
  await untilCloudsMatch(stack, sizes).finally(stack.stop);
});

const grow = ({ name }) => {
  const size = ++sizes[name];
  return until('the command', () => stack.scale(name, size), PATIENCE);
};

const untilLaunched = () =>
  until(
    'every instance id to be in the log',
    async () => {
      const launched = (await stack.list('Machine')).filter(({ spec }) => spec.providerID);
      return launched.length === sizes.aws + sizes.azure + sizes.auto;
    },
    PATIENCE,
  );

async function growBoth() {
  await Promise.all(CLOUDS.map(grow));
  await untilLaunched();
}

const second = (service) => stack.replicasOf(service)[1];

async function callsCounted() {
  const samples = await scrape(`http://${second('metrics').http}/metrics`);
  return samples.reduce((sum, { name, value }) => sum + (name === 'drover_cloud_calls_total' ? value : 0), 0);
}

/** What shows that a service works again, where growing a set on each cloud does not. */
const WORK = {
  async autoscaler() {
    await workloadsOn(stack).rescale('app', ++sizes.auto);
    await untilLaunched();
  },
  async api() {
    await kubectl(
      `--server https://${second('api').https} -n ${NAMESPACE} scale machineset aws --replicas ${++sizes.aws}`,
    );
    await untilLaunched();
  },
  async metrics() {
    const before = await callsCounted();
    await grow(AWS);
    await until('the calls to be counted', async () => (await callsCounted()) > before, PATIENCE);
    await untilLaunched();
  },
};

describe.each(sized(['SIGKILL', 'SIGSTOP'], ['SIGKILL']))('after a %s', (signal) => {
  async function measure(what: string, lost, atMost: number, work: () => Promise<unknown>) {
    const value = await secondsFor(async () => {
      if (signal === 'SIGKILL') await lost.kill();
      else process.kill(lost.pid(), signal);
      await work();
    });
    report({ measure: `Work resumes after a ${signal} of ${what}`, value, unit: 's', atMost });
    if (signal === 'SIGKILL') await lost.start();
    else process.kill(lost.pid(), 'SIGCONT');
    await sleep(RETURN_MS);
  }

  it.each([...sized(['machine-controller', 'aws-actuator', 'azure-actuator'], []), ...Object.keys(WORK)])(
    'of %s, new work is done within 10 s',
    (service) => measure(service, stack.replicasOf(service)[0], 10, WORK[service] ?? growBoth),
  );

  const senders = [
    ['machine-controller', 'aws', AWS],
    ['machine-controller', 'azure', AZURE],
    ['aws-actuator', 'aws', AWS],
    ['azure-actuator', 'azure', AZURE],
  ];
  it.each(sized(senders, senders.slice(-1)))(
    'of %s, a launch on %s that it cuts off is done within 10 s',
    async (service, _, cloud) => {
      const [sender, heir] = stack.replicasOf(service);
      // With the other away, it is certain which replica sends.
      await heir.kill();
      const held = await stack.cloud.addFault({ kind: 'hold', action: cloud.actions.launch, times: 1 });
      await grow(cloud);
      await untilHeld(stack, held);
      await heir.start();
      await measure(`${service}, amid a launch on ${cloud.name}`, sender, 10, untilLaunched);
      await stack.cloud.release(held);
    },
  );

  it.each(sized([LEADER, FOLLOWER], [FOLLOWER]))('of %s, new work is done within 20 s', async (what) => {
    const leader = await stack.leaderOf(LOG);
    const lost = what === LEADER ? leader : stack.nats.nodes.find((node) => node !== leader);
    await measure(what, lost, 20, growBoth);
  });
});
