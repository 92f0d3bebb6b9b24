// How long kubectl takes to list 10,000 Machines, and the api service to start on their log.
import { expect, it, onTestFinished } from 'vitest';
import { followLog } from '../../libs/eventlog/commits.js';
import { machineSet, startStack, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { scrape } from '../support/samples.js';

const MACHINES = 10_000;

async function timed<T>(work: () => Promise<T>): Promise<[T, string]> {
  const start = performance.now();
  return [await work(), ((performance.now() - start) / 1000).toFixed(1)];
}

it(`kubectl lists ${MACHINES} Machines`, { timeout: 600_000 }, async () => {
  const stack = await startStack({
    also: ['api'],
    env: { DROVER_PENDING_REQUEUE: '20s', DROVER_RESYNC: '60s' },
  });
  onTestFinished(stack.stop);
  let launched = 0;
  followLog(stack.bus, ({ commit }) => {
    if (commit.events.some(({ kind }) => kind.$case === 'instanceLaunched')) launched++;
  });
  await stack.apply(machineSet('pool', { replicas: MACHINES }));
  await until('every instance', () => launched === MACHINES, { timeoutMs: 500_000 });
  // They would go on tagging instances for minutes.
  await Promise.all([stack.kill('machine-controller'), stack.kill('aws-actuator')]);

  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  await kubectl('get machinesets');
  const [table, listing] = await timed(() => kubectl('get machines --no-headers'));
  expect(table.trim().split('\n')).toHaveLength(MACHINES);
  const memory = (await scrape(`http://${stack.addresses.api.http}/metrics`)).find(
    ({ name }) => name === 'process_resident_memory_bytes',
  );
  await stack.kill('api');
  const [, start] = await timed(() => stack.start('api'));
  console.log(
    `${MACHINES} Machines listed in ${listing} s, with ${Math.round(memory.value / 2 ** 20)} MiB resident; a start on ${await stack.logLength()} commits took ${start} s`,
  );
});
