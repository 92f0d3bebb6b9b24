// Real services on a log that is long enough for checkpoints. Each test builds on the one before.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CHECKPOINT_EVERY, isWhole } from '../../libs/eventlog/checkpoint-list.js';
import { listCheckpoints } from '../../libs/eventlog/fleet-checkpoints.js';
import { flipCommit } from '../support/damage.js';
import { metric } from '../support/fleet.js';
import { NAMESPACE, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { startLongLog } from '../support/long-log.js';
import { cloudWrites } from '../support/writes.js';

const CONTROLLER = 'machine-controller';
const READERS = [CONTROLLER, 'api', 'metrics'] as const;
const VERSION = /"resourceVersion": "\d+"/g;
const RESUMED = 'starting from the checkpoint';

let stack: Awaited<ReturnType<typeof startLongLog>>;

beforeAll(async () => {
  const size = { machines: 3, commits: 1.1 * CHECKPOINT_EVERY };
  stack = await startLongLog(size, { DROVER_LOG_LEVEL: 'info' });
}, 300_000);
afterAll(() => stack?.stop());

const startAll = () => Promise.all(READERS.map((name) => stack.start(name)));
const stopAll = () => Promise.all(READERS.map(stack.terminate));

const untilCheckpoints = () =>
  until("the controller's and the API's checkpoints", async () => {
    const owners = (await listCheckpoints(stack.bus)).filter(isWhole).map(({ owner }) => owner);
    return owners.includes(CONTROLLER) && owners.includes('api');
  });

async function readiness(name: (typeof READERS)[number]) {
  const response = await fetch(`http://${stack.addresses[name].http}/readyz`);
  return `${response.status} ${(await response.text()).trim()}`;
}

it('serves the same from checkpoints as from the whole log', async () => {
  await startAll();
  await untilCheckpoints();
  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  const served = async () => ({
    // As after compaction, an object's version may be that of a later commit that changed nothing in it.
    objects: (await kubectl(`-n ${NAMESPACE} get machines,machinesets,events -o json`)).replace(VERSION, ''),
    provisioned: await metric(stack, 'mapi_machine_phase_transition_seconds_count', { phase: 'Provisioned' }),
  });
  const whole = await served();
  expect(whole.objects).toContain('"kind": "Event"');
  expect(whole.provisioned).toBeGreaterThan(200);
  await stopAll();
  await startAll();
  for (const name of READERS) expect(stack.logs(name)).toContain(RESUMED);
  expect(await served()).toEqual(whole);
});

it('finds damage that a checkpoint covers, and every service then reports it', async ({ skip }) => {
  if (process.env.DROVER_TEST_NATS_IMAGE) skip("a container's files cannot be reached");
  await stopAll();
  await stack.terminate('nats');
  flipCommit(stack.dataDir, 3000);
  await Promise.all([stack.start('nats'), new Promise((resolve) => stack.bus.onReconnect(resolve))]);
  await stack.cloud.clearRequests();
  await Promise.all([stack.start('api'), stack.start('metrics')]);
  // It may have found the damage before it is seen to be ready.
  await stack.start(CONTROLLER).catch(() => {});
  await until('the controller to end', () => !stack.pid(CONTROLLER));
  await stack.start(CONTROLLER);
  await until('the others to end', () => !stack.pid('api') && !stack.pid('metrics'));
  await Promise.all([stack.start('api'), stack.start('metrics')]);
  for (const name of READERS)
    expect(await readiness(name)).toBe('503 the log is damaged: commit 3000 is missing');
  expect(await cloudWrites(stack)).toEqual([]);
  expect(await listCheckpoints(stack.bus)).toEqual([]);

  await until('the confirmation', async () => (await stack.cli(['restore', '--confirm'])).code === 0);
  await untilCheckpoints();
  await stack.terminate(CONTROLLER);
  await stack.start(CONTROLLER, { DROVER_LOG_LEVEL: 'debug' });
  await until('the check', () => stack.logs(CONTROLLER).includes('checked the whole log'));
  expect(await readiness(CONTROLLER)).toBe('200 ok');

  await stopAll();
  expect(await stack.cli(['restore', '--repair'])).toMatchObject({ code: 0 });
  expect(await listCheckpoints(stack.bus)).toEqual([]);
});
