import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ActuatorDefinition } from '../../libs/gen/drover/v1/actuator.js';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { withCorrelation } from '../../libs/service/logger.js';
import { awsProviderSpec, CLUSTER_ID, NAMESPACE, REGION, startStack, until } from '../support/index.js';
import { machines, unwrap } from './aws-actuator.fixture.js';

const ACTUATOR = 'aws-actuator';
const credentials = { namespace: NAMESPACE, name: 'aws-cloud-credentials' };
const scope = { account: { provider: 'aws', region: REGION, credentials }, purpose: Purpose.CREATE };
const blueprint = {
  providerSpecJson: JSON.stringify(awsProviderSpec()),
  namespace: NAMESPACE,
  clusterId: CLUSTER_ID,
};

let stack;
let connection;

beforeAll(async () => {
  stack = await startStack({ metrics: false });
  connection = connectGrpc(ActuatorDefinition, {
    address: stack.addresses[ACTUATOR].grpc,
    token: readCredential(stack.dataDir, 'grpc-token'),
    actor: 'test',
    deadlineMs: 60_000,
    connectMs: 30_000,
  });
});
afterEach(() => stack.cloud.clearFaults());
afterAll(async () => {
  connection?.close();
  await stack?.stop();
});

/** Starts a launch that the cloud holds. */
async function heldLaunch(launchId) {
  if (!stack.pid(ACTUATOR)) await stack.start(ACTUATOR);
  const { requestJson } = unwrap(await connection.client.resolve({ scope, blueprint }), 'resolved');
  const hold = await stack.cloud.addFault({ kind: 'hold', action: 'RunInstances' });
  const request = { scope, launchId, requestJson, members: machines(1) };
  const reply = withCorrelation(launchId, () => connection.client.launch(request)).catch((error) => error);
  await until('the launch to arrive', async () => (await stack.cloud.fault(hold)).holding === 1);
  const events = async () =>
    (await stack.callEvents()).filter(({ correlationId }) => correlationId === launchId);
  return { hold, reply, events };
}

test('a call made while NATS is away has its event by the time of the answer', async () => {
  const { hold, reply, events } = await heldLaunch('outage');
  await stack.kill('nats');
  await stack.cloud.release(hold);
  await stack.start('nats');
  expect(unwrap(await reply, 'launched').instances).toHaveLength(1);
  expect(await events()).toMatchObject([{ action: 'RunInstances', account: scope.account }]);
});

test('on SIGTERM a call in flight is finished and answered', async () => {
  const { hold, reply, events } = await heldLaunch('finished');
  const exit = stack.terminate(ACTUATOR);
  await until('shutdown to begin', () => stack.logs(ACTUATOR).includes('"stopping"'));
  await stack.cloud.release(hold);
  expect(unwrap(await reply, 'launched').instances).toHaveLength(1);
  expect(await exit).toBe(0);
  expect(await events()).toMatchObject([{ action: 'RunInstances', error: undefined }]);
});

test('on SIGTERM a call that never ends is cut off, and still has its event', async () => {
  const { events } = await heldLaunch('hung');
  expect(await stack.terminate(ACTUATOR)).toBe(0);
  expect(await events()).toMatchObject([{ action: 'RunInstances', error: { code: 'ConnectionLost' } }]);
  expect(stack.logs(ACTUATOR)).not.toContain('NodeVersionSupportWarning');
});
