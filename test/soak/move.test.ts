// Drover beside a running Machine API. move-interrupted.test.ts interrupts the moves.
import { expect, it } from 'vitest';
import { AWS, AZURE } from '../support/clouds.js';
import { conditionOf, metric, untilCondition } from '../support/fleet.js';
import { healthCheck, infrastructure, SET_LABEL } from '../support/manifests.js';
import { besideMachineApi, machineAutoscaler, namesIn } from '../support/moves.js';
import { until } from '../support/until.js';
import { getNode, nodeNameOf, workloads } from '../support/workloads.js';

const { stack, theirs, move, upheaval, growInCluster, runningInDrover, expectInCluster, expectInDrover } =
  besideMachineApi();

const checkOf = (set: string) =>
  healthCheck(set, {
    selector: { matchLabels: { [SET_LABEL]: set } },
    unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '300s' }],
  });

it('moves an AWS and an Azure set in and back under load, and touches no VM or pod', async () => {
  const clusterAutoscaler = {
    apiVersion: 'autoscaling.openshift.io/v1',
    kind: 'ClusterAutoscaler',
    metadata: { name: 'default' },
    spec: {},
  };
  const masters = AWS.machineSet('masters', {
    replicas: 0,
    labels: { 'machine.openshift.io/cluster-api-machine-role': 'master' },
  });
  await theirs.create(infrastructure(), clusterAutoscaler, checkOf('east'), checkOf('masters'), masters);
  const east = await growInCluster(AWS.machineSet('east', { replicas: 2 }), machineAutoscaler('east'));
  const west = await growInCluster(AZURE.machineSet('west', { replicas: 2 }));
  const load = await workloads(stack);
  const placed = (pods) => pods.map(({ metadata, spec }) => [metadata.uid, spec.nodeName]).sort();
  const pods = placed(await load.deployment('web', 8));
  const before = await upheaval();

  const unconfirmed = await stack.cli(
    ['adopt', 'machineset', '--all', '--kubeconfig', stack.cluster.kubeconfig],
    { stdin: 'n\n' },
  );
  expect(unconfirmed.stdout).toContain(`with 2 Machines (${east.join(', ')})`);
  expect(unconfirmed).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('[y/N] error: not confirmed'),
  });
  expect(await stack.list('MachineSet')).toEqual([]);

  expect(await move('adopt', 'machineset', '--all', '--yes')).toMatchObject({ code: 0 });
  await expectInDrover('east', east);
  await expectInDrover('west', west);
  expect(namesIn(await theirs.list('MachineSet'))).toEqual(['masters']);
  expect(await theirs.list('MachineAutoscaler')).toEqual([]);
  expect((await stack.get('MachineAutoscaler', 'east')).spec).toEqual(machineAutoscaler('east').spec);
  expect(namesIn(await stack.list('MachineHealthCheck'))).toEqual(['east']);
  expect(namesIn(await stack.list('ClusterAutoscaler'))).toEqual(['default']);
  expect((await stack.get('Infrastructure', 'cluster')).status.infrastructureName).toBe('test');
  expect(await upheaval()).toEqual(before);

  expect(await move('hand-back', 'machineset', '--all', '--yes')).toMatchObject({ code: 0 });
  await expectInCluster('east', east);
  await expectInCluster('west', west);
  expect(namesIn(await theirs.list('MachineAutoscaler'))).toEqual(['east']);
  await until(
    "Drover's MachineAutoscaler to go",
    async () => !(await stack.get('MachineAutoscaler', 'east')),
  );
  expect(await upheaval()).toEqual(before);
  expect(placed(await load.untilRunning('web', 8))).toEqual(pods);
});

it('neither drains nor ends a VM that a Machine of the cluster holds too, until that has gone', async () => {
  const hooks = { lifecycleHooks: { preDrain: [{ name: 'wait', owner: 'test' }] } };
  await stack.apply(AWS.machine('both', { labels: { [SET_LABEL]: 'both' }, spec: hooks }));
  const [own] = await runningInDrover('both', 1);
  const load = await workloads(stack);
  const [pod] = await load.pod('app', nodeNameOf(own));
  await stack.delete('Machine', 'both');

  const held = { lifecycleHooks: { ...hooks.lifecycleHooks, preTerminate: hooks.lifecycleHooks.preDrain } };
  await theirs.create(AWS.machine('rival', { spec: { ...held, providerID: own.spec.providerID } }));
  await stack.apply(AWS.machine('both', { labels: { [SET_LABEL]: 'both' } }));
  const waiting = await untilCondition(
    stack,
    'both',
    'Drained',
    "rival in the cluster's own API holds its VM",
  );
  expect(conditionOf(waiting, 'SoleManager')).toMatchObject({ status: 'False', reason: 'TwoManagers' });
  expect((await stack.cli(['explain', 'machine', 'both'])).stdout).toContain('drover.dev/release=true');
  await until(
    'the series',
    async () => (await metric(stack, 'drover_machine_two_managers', { name: 'both' })) === 1,
  );
  expect((await getNode(stack, nodeNameOf(own))).spec.unschedulable).toBeUndefined();
  expect((await load.untilRunning('app', 1))[0].metadata.uid).toBe(pod.metadata.uid);

  await theirs.remove('Machine', 'rival');
  await until('its finalizer to go', async () => {
    const rival = await theirs.get('Machine', 'rival');
    return !rival || theirs.patch(rival, { metadata: { finalizers: [] } });
  });
  await until('the deletion to go on', async () => !(await stack.get('Machine', 'both')));
  expect((await stack.cloud.instance(own.status.providerStatus.instanceId)).state).toBe('terminated');
});
