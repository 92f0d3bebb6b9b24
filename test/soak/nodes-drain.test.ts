// Linking and draining, on a real control plane.
import { describe, expect, it } from 'vitest';
import {
  conditionOf,
  instanceIdOf,
  metric,
  sharedStack,
  untilCondition,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, NAMESPACE, REGION, until } from '../support/index.js';
import { needsShared, sharedPath } from '../support/shared.js';
import { getNode, nodeCondition, nodeNameOf, patchNode, workloads } from '../support/workloads.js';

const stack = sharedStack({
  cluster: true,
  chartRoles: true,
  env: { DROVER_VOLUME_DETACH_TIMEOUT: '2s', DROVER_PENDING_REQUEUE: '500ms' },
});

const untilRunning = (count) => untilMachines(stack, count, 'Running');
const untilGone = (name) => until(`${name} to go`, async () => !(await stack.get('Machine', name)));
const isCordoned = async (each) => (await getNode(stack, nodeNameOf(each)))?.spec.unschedulable === true;
const stateOf = async (each) => (await stack.cloud.instance(instanceIdOf(each))).state;
const eventsOf = async (name, type) =>
  (await stack.history('Machine', name)).filter((each) => each.type === type);

describe('linking', () => {
  it("gives the Node its Machine's labels, annotations and taints, puts them back, and counts it", async () => {
    const taint = { key: 'dedicated', value: 'batch', effect: 'NoSchedule' };
    const machineSpec = {
      metadata: { labels: { tier: 'batch' }, annotations: { note: 'ours' } },
      taints: [taint],
    };
    await stack.apply(machineSet('pool', { machineSpec, spec: { minReadySeconds: 2 } }));
    const [each] = await untilRunning(1);
    const name = nodeNameOf(each);
    const synced = {
      metadata: {
        uid: each.status.nodeRef.uid,
        labels: { tier: 'batch' },
        annotations: { note: 'ours', 'machine.openshift.io/machine': `${NAMESPACE}/${each.metadata.name}` },
      },
      spec: { taints: [taint] },
    };
    await expect.poll(() => getNode(stack, name), { timeout: 30_000 }).toMatchObject(synced);
    await patchNode(stack, name, { metadata: { labels: { tier: null } }, spec: { taints: [] } });
    await expect.poll(() => getNode(stack, name), { timeout: 30_000 }).toMatchObject(synced);

    await until(
      'it to be available',
      async () => (await stack.get('MachineSet', 'pool')).status.availableReplicas === 1,
    );
    const [available] = await eventsOf(each.metadata.name, 'NodeStayedReady');
    const { lastTransitionTime } = (await getNode(stack, name)).status.conditions.find(
      ({ type }) => type === 'Ready',
    );
    expect(available.time).toBeGreaterThanOrEqual(Date.parse(lastTransitionTime) + 2000);
    await until('the series', () => metric(stack, 'mapi_machine_set_status_replicas_available'));
    expect(
      await metric(stack, 'mapi_machine_created_timestamp_seconds', { node: name, phase: 'Running' }),
    ).toBeGreaterThan(0);
  });

  it('falls back to the address for a Node with no provider id', async () => {
    await stack.cloud.configure({ nodeProviderId: false });
    await stack.apply(machine('bare'));
    const [each] = await untilRunning(1);
    expect((await getNode(stack, nodeNameOf(each))).spec.providerID).toBeUndefined();
  });
});

describe('a drain', () => {
  it('moves a Deployment, leaves DaemonSet and mirror pods, and ends with the Node deleted', async () => {
    await stack.apply(machineSet('pool', { replicas: 2 }));
    const machines = await untilRunning(2);
    const apps = await workloads(stack);
    await apps.daemonSet('agent', 2);
    const [web] = await apps.deployment('web');
    const victim = machines.find((each) => nodeNameOf(each) === web.spec.nodeName);
    const { name } = victim.metadata;
    await apps.pod('static', web.spec.nodeName, { 'kubernetes.io/config.mirror': 'hash' });
    const hooks = (lifecycleHooks) => stack.apply({ ...victim, spec: { ...victim.spec, lifecycleHooks } });
    const hook = [{ name: 'Hold', owner: 'test-suite' }];
    await hooks({ preDrain: hook, preTerminate: hook });

    await stack.delete('Machine', name);
    await untilResyncs(stack, 1);
    expect(await isCordoned(victim)).toBe(false);
    await hooks({ preTerminate: hook });
    await untilCondition(stack, name, 'Drained', 'Node drained');
    expect(await isCordoned(victim)).toBe(true);
    expect((await apps.untilRunning('web', 1))[0].spec.nodeName).not.toBe(web.spec.nodeName);
    const staying = [...(await apps.pods('agent')), ...(await apps.pods('static'))].filter(
      ({ spec }) => spec.nodeName === web.spec.nodeName,
    );
    expect(staying.map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined, undefined]);
    expect(await stateOf(victim)).toBe('running');

    await hooks({});
    await untilGone(name);
    expect(await stateOf(victim)).toBe('terminated');
    expect(await getNode(stack, web.spec.nodeName)).toBeUndefined();
  });

  it('is held by a budget, holds up no other, and resumes after a kill -9', async () => {
    await stack.apply(machine('free'), machine('held'));
    const [free, held] = await untilRunning(2);
    const apps = await workloads(stack);
    await apps.pod('db', nodeNameOf(held));
    await apps.pod('cache', nodeNameOf(free));
    const removeBudget = await apps.budget('db');

    await stack.delete('Machine', 'held');
    const blocked = await untilCondition(stack, 'held', 'Drained', 'db-budget');
    expect(conditionOf(blocked, 'Drained')).toMatchObject({
      status: 'False',
      reason: 'DrainError',
      message: expect.stringContaining(`${apps.namespace}/db`),
    });
    await stack.delete('Machine', 'free');
    await untilGone('free');
    expect(await apps.pods('cache')).toEqual([]);

    await stack.kill('machine-controller');
    await stack.start('machine-controller');
    const passes = (await eventsOf('held', 'DrainBlocked')).length;
    await until('another pass', async () => (await eventsOf('held', 'DrainBlocked')).length > passes);
    expect(await stateOf(held)).toBe('running');
    await apps.untilRunning('db', 1);
    await removeBudget();
    await untilGone('held');
  });

  it('F4: of a dead Node keeps its budget while the instance runs, and ends once it is stopped', async () => {
    await stack.apply(machine('dead'));
    const [dead] = await untilRunning(1);
    const apps = await workloads(stack);
    await apps.pod('db', nodeNameOf(dead));
    await apps.budget('db');
    await stack.cloud.silenceKubelet(instanceIdOf(dead));
    await until(
      'the Node to be unreachable',
      async () => nodeCondition(await getNode(stack, nodeNameOf(dead)), 'Ready') === 'Unknown',
    );

    await stack.delete('Machine', 'dead');
    expect(
      conditionOf(await untilCondition(stack, 'dead', 'Drained', 'db-budget'), 'Drained').message,
    ).toContain(`${apps.namespace}/db`);
    await until(
      'passes well beyond the bound',
      async () => (await eventsOf('dead', 'DrainBlocked')).length >= 7,
    );
    expect(await stateOf(dead)).toBe('running');
    await stack.cloud.stopInstance(instanceIdOf(dead));
    await untilGone('dead');
    expect((await eventsOf('dead', 'DrainFinished'))[0].summary).toMatch(/not running/);
  });

  it('waits for volumes to detach, for a bounded time', async () => {
    await stack.apply(machine('attached'));
    const [each] = await untilRunning(1);
    await patchNode(
      stack,
      nodeNameOf(each),
      { status: { volumesAttached: [{ name: 'vol-1', devicePath: '' }] } },
      '/status',
    );
    await stack.delete('Machine', 'attached');
    await untilGone('attached');
    const [[waiting], [finished]] = await Promise.all(
      ['DrainProgressed', 'DrainFinished'].map((type) => eventsOf('attached', type)),
    );
    expect(waiting.summary).toContain('vol-1');
    expect(finished.time - waiting.time).toBeGreaterThanOrEqual(2000);
  });

  it('takes one control plane Node at a time', async () => {
    const spec = { metadata: { labels: { 'node-role.kubernetes.io/control-plane': '' } } };
    const annotations = { 'drover.dev/allow-quorum-loss': 'true' };
    await stack.apply(machine('master-0', { spec, annotations }), machine('master-1', { spec, annotations }));
    const [first, second] = await untilRunning(2);
    const apps = await workloads(stack);
    await apps.pod('etcd', nodeNameOf(first));
    const removeBudget = await apps.budget('etcd');

    await stack.delete('Machine', 'master-0');
    await untilCondition(stack, 'master-0', 'Drained', 'etcd-budget');
    await stack.delete('Machine', 'master-1');
    await untilCondition(stack, 'master-1', 'Drained', 'Another control plane Node');
    expect(await isCordoned(second)).toBe(false);
    await removeBudget();
    await untilMachines(stack, 0);
    const [[removed], [drained]] = [
      await eventsOf('master-0', 'ObjectRemoved'),
      await eventsOf('master-1', 'DrainFinished'),
    ];
    expect(drained.sequence).toBeGreaterThan(removed.sequence);
  });
});

describe('spot', () => {
  const providerSpec = awsProviderSpec({ spotMarketOptions: {} });
  const inPhase = async (phase) =>
    (await stack.list('Machine')).filter(({ status }) => status.phase === phase);

  it('F11: 20 of 30 get a notice, are drained independently, and are replaced once', async () => {
    await stack.apply(machineSet('spot', { replicas: 30, providerSpec }));
    const [held, ...others] = (await untilRunning(30)).slice(0, 20);
    const apps = await workloads(stack);
    await apps.pod('db', nodeNameOf(held));
    await apps.budget('db');

    await Promise.all([held, ...others].map((each) => stack.cloud.interruptInstance(instanceIdOf(each))));
    await until(
      '19 to go and 20 to come',
      async () => (await inPhase('Running')).length === 30 && (await inPhase('Deleting')).length === 1,
    );
    await untilCondition(stack, held.metadata.name, 'Drained', 'db-budget');
    expect(await isCordoned(held)).toBe(true);
    for (const { metadata } of others)
      expect((await eventsOf(metadata.name, 'DrainFinished'))[0].summary).toBe('Node drained');

    await stack.cloud.terminateInstance(instanceIdOf(held), { code: 'Server.SpotInstanceTermination' });
    await untilRunning(30);
    const asked = (await stack.cloud.requests({ action: 'RunInstances' })).map(({ params }) =>
      Number(params.MaxCount),
    );
    expect(asked.reduce((sum, count) => sum + count)).toBe(50);
  });

  it('an instance that is reclaimed without notice is replaced', async () => {
    await stack.apply(machineSet('spot', { providerSpec }));
    const [before] = await untilRunning(1);
    await stack.cloud.terminateInstance(instanceIdOf(before), { code: 'Server.SpotInstanceTermination' });
    await untilGone(before.metadata.name);
    await untilRunning(1);
    expect(await getNode(stack, nodeNameOf(before))).toBeUndefined();
  });
});

it('a printed control plane Machine takes over its instance and Node, and its hook holds the drain', async (context) => {
  needsShared(context, 'manifests');
  await stack.cloud.seedInstance({ region: REGION, zone: `${REGION}a`, id: 'i-0a1b2c3d4e5f60007' });
  expect(
    await stack.cli(['apply', '-f', sharedPath('manifests/aws-control-plane-machine.yaml')]),
  ).toMatchObject({ code: 0 });
  const [printed] = await untilRunning(1);
  await expect(stack.delete('Machine', printed.metadata.name)).rejects.toThrow('would lose its majority');
  const annotations = { ...printed.metadata.annotations, 'drover.dev/allow-quorum-loss': 'true' };
  const master = { ...printed, metadata: { ...printed.metadata, annotations } };
  await stack.apply(master);
  await stack.delete('Machine', master.metadata.name);
  await untilResyncs(stack, 2);
  expect(await isCordoned(master)).toBe(false);

  await stack.apply({ ...master, spec: { ...master.spec, lifecycleHooks: {} } });
  await untilMachines(stack, 0);
  expect(await getNode(stack, nodeNameOf(master))).toBeUndefined();
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toEqual([]);
});
