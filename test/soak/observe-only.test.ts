// Observe-only mode against a real control plane: every kind of write is held back, reported and resumed.
import { expect, it, onTestFinished } from 'vitest';
import { ActuatorDefinition } from '../../libs/gen/drover/v1/actuator.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { instanceIdOf, metric, untilMachines, untilResyncs } from '../support/fleet.js';
import { awsProviderSpec, healthCheck, machine, machineSet, startStack, until } from '../support/index.js';
import { CLUSTER_ID, NAMESPACE, REGION } from '../support/manifests.js';
import { getNode, nodeNameOf } from '../support/workloads.js';
import { cloudWrites } from '../support/writes.js';

const OBSERVE = { DROVER_OBSERVE_ONLY: 'true' };

it('withholds and reports every write, goes on linking, and resumes it all afterwards', async () => {
  const stack = await startStack({ cluster: true });
  onTestFinished(stack.stop);
  const spot = awsProviderSpec({ spotMarketOptions: {} });
  await stack.apply(machineSet('pool'), machineSet('spot', { providerSpec: spot }), machine('doomed'));
  const [doomed, pooled, spotted] = await untilMachines(stack, 3, 'Running', 60_000);
  const tags = { [`kubernetes.io/cluster/${CLUSTER_ID}`]: 'owned' };
  const seeded = await stack.cloud.seedInstance({ region: REGION, tags });
  await until(
    'the names',
    async () => (await cloudWrites(stack)).filter((a) => a === 'CreateTags').length >= 3,
  );

  await stack.terminate('machine-controller');
  await stack.start('machine-controller', OBSERVE);
  await stack.cloud.clearRequests();
  await stack.apply(
    machine('new'),
    machine('taken', { spec: { providerID: seeded.providerId, metadata: { labels: { team: 'blue' } } } }),
    healthCheck('check', {
      selector: { matchLabels: { 'machine.openshift.io/cluster-api-machineset': 'pool' } },
    }),
  );
  await stack.delete('Machine', 'doomed');
  await stack.scale('pool', 2);
  await stack.cloud.terminateInstance(instanceIdOf(pooled));
  await stack.cloud.interruptInstance(instanceIdOf(spotted), 3_600_000);

  const expected = [
    'configure taken',
    `delete ${pooled.metadata.name}`,
    `delete ${spotted.metadata.name}`,
    'delete-node doomed',
    'drain doomed',
    'launch new',
    'patch-node taken',
    'scale-up pool',
    'terminate doomed',
  ];
  await until(
    'the metric',
    async () => (await metric(stack, 'drover_withheld_actions')) === expected.length,
    {
      timeoutMs: 60_000,
    },
  );
  const { items } = JSON.parse((await stack.cli(['withheld', '-o', 'json'])).stdout);
  expect(items.map(({ type, name }) => `${type} ${name}`)).toEqual(expected);
  expect(stack.logs('machine-controller')).toContain(`withheld: Terminate ${instanceIdOf(doomed)}`);
  expect(await metric(stack, 'drover_observe_only')).toBe(1);

  const taken = await stack.get('Machine', 'taken');
  expect(taken.status.phase).toBe('Running');
  // News such as the ended VM's Node turning unready still arrives, but a loop would never come to rest.
  await until('two resyncs with no commit and few calls', async () => {
    const [length, calls] = [await stack.logLength(), (await stack.cloud.requests()).length];
    await untilResyncs(stack, 2);
    return (await stack.logLength()) === length && (await stack.cloud.requests()).length - calls < 10;
  });
  expect(await cloudWrites(stack)).toEqual([]);
  expect((await getNode(stack, nodeNameOf(taken))).metadata.labels.team).toBeUndefined();
  expect((await getNode(stack, nodeNameOf(doomed))).spec.unschedulable).toBeUndefined();
  const deleting = (await stack.list('Machine')).filter(({ metadata }) => metadata.deletionTimestamp);
  expect(deleting.map(({ metadata }) => metadata.name)).toEqual(['doomed']);
  expect((await stack.history('Machine', 'new')).map(({ type }) => type)).toEqual(['ObjectCreated']);
  expect(await metric(stack, 'drover_overdue_wakeups')).toBe(0);

  await stack.kill('machine-controller');
  await stack.start('machine-controller');
  const gone = [doomed, pooled, spotted].map(({ metadata }) => metadata.name);
  const replaced = async () =>
    (await stack.list('Machine')).every(({ metadata }) => !gone.includes(metadata.name));
  await until('the deletions', replaced, { timeoutMs: 60_000 });
  await untilMachines(stack, 5, 'Running', 60_000);
  expect((await getNode(stack, nodeNameOf(taken))).metadata.labels.team).toBe('blue');
  await until('the tag', async () => (await stack.cloud.instance(seeded.id)).tags.Name === 'taken');
  expect(await metric(stack, 'drover_observe_only')).toBe(0);
  expect(await metric(stack, 'drover_withheld_actions')).toBe(0);

  // An actuator with the setting refuses by itself, whatever its caller says.
  await stack.kill('aws-actuator');
  await stack.start('aws-actuator', OBSERVE);
  const { client, close } = connectGrpc(ActuatorDefinition, {
    address: stack.addresses['aws-actuator'].grpc,
    token: readCredential(stack.dataDir, 'grpc-token'),
    actor: 'test',
    deadlineMs: 30_000,
    connectMs: 10_000,
  });
  onTestFinished(close);
  const credentials = { namespace: NAMESPACE, name: 'aws-cloud-credentials' };
  const { results } = await client.terminate({
    scope: { account: { provider: 'aws', region: REGION, credentials }, observeOnly: false },
    items: [{ instance: { instanceId: seeded.id } }],
  });
  expect(results[seeded.id].result.value).toMatchObject({
    code: 'ObserveOnly',
    action: 'TerminateInstances',
  });
  expect((await stack.cloud.instance(seeded.id)).state).toBe('running');
}, 180_000);
