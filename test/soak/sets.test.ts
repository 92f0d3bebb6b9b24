// Rolling replacement, hand-back and take-over, with VMs that are Nodes of a real control plane.
import { expect, it } from 'vitest';
import { readCommits } from '../../libs/eventlog/commits.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { conditionOf, metric, sharedStack, untilMachines, untilResyncs } from '../support/fleet.js';
import { awsProviderSpec, azureProviderSpec, machineSet, NAMESPACE, until } from '../support/index.js';
import { getNode, nodeNameOf, workloads } from '../support/workloads.js';

const stack = sharedStack({ cluster: true, clouds: ['aws', 'azure'] });

async function restart() {
  await stack.kill('machine-controller');
  await stack.start('machine-controller');
}

const REPLICAS = 3;
const pool = (change = {}) =>
  machineSet('pool', {
    replicas: REPLICAS,
    annotations: { 'drover.dev/rollout-strategy': 'RollingUpdate' },
    providerSpec: awsProviderSpec(change),
  });
const names = (machines) => machines.map(({ metadata }) => metadata.name);
const untilSet = (type, status) =>
  until(
    `${type} to be ${status}`,
    async () => {
      const found = conditionOf(await stack.get('MachineSet', 'pool'), type);
      return found?.status === status && found;
    },
    { timeoutMs: 90_000 },
  );

/** Every commit on these Machines, in the log's order. */
async function commitsOn(machineNames) {
  const read = (name) => readCommits(stack.bus, { kind: 'Machine', namespace: NAMESPACE, name });
  return (await Promise.all(machineNames.map(read))).flat().sort((a, b) => a.sequence - b.sequence);
}

/** Samples what Kubernetes and the cloud have, until the result is called. */
function watchFromOutside(apps) {
  const seen = { nodes: [], pods: [], vms: [] };
  let watching = true;
  const loop = (async () => {
    while (watching) {
      const { items } = await stack.cluster.api.request('GET', '/api/v1/nodes');
      const isReady = ({ status }) =>
        status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True');
      seen.nodes.push(items.filter((node) => isReady(node) && !node.spec.unschedulable).length);
      seen.pods.push(
        (await apps.pods('web')).filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length,
      );
      seen.vms.push((await stack.cloud.liveInstances()).length);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  })();
  return async () => {
    watching = false;
    await loop;
    return seen;
  };
}

it('stops at a bad image, recovers on a revert, and keeps its limits under pods across a kill -9', async () => {
  await stack.apply(pool());
  const old = names(await untilMachines(stack, REPLICAS, 'Running'));
  const apps = await workloads(stack);
  await apps.deployment('web', 2);
  const dropBudget = await apps.budget('web');

  await stack.apply(pool({ ami: { id: 'ami-bad' } }));
  expect(await untilSet('RolloutStalled', 'True')).toMatchObject({
    reason: 'MachineFailed',
    message: expect.stringContaining('ami-bad'),
  });
  await until('the series', () => metric(stack, 'drover_machineset_rollout_stalled', { name: 'pool' }));
  await stack.apply(pool());
  await untilSet('RolledOut', 'True');
  expect(names(await stack.list('Machine'))).toEqual(old);

  const stopWatching = watchFromOutside(apps);
  await stack.apply(pool({ instanceType: 'm6i.xlarge' }));
  await until('a first deletion', async () => {
    const staying = (await stack.list('Machine')).filter(({ metadata }) => !metadata.deletionTimestamp);
    return old.some((name) => !names(staying).includes(name));
  });
  await restart();
  await untilSet('RolledOut', 'True');
  const seen = await stopWatching();
  expect(Math.min(...seen.nodes)).toBe(REPLICAS);
  expect(Math.min(...seen.pods)).toBeGreaterThanOrEqual(1);
  expect(Math.max(...seen.vms)).toBe(REPLICAS + 1);

  const replacements = await untilMachines(stack, REPLICAS, 'Running');
  for (const { metadata } of replacements)
    expect(metadata.labels['machine.openshift.io/instance-type']).toBe('m6i.xlarge');
  await apps.untilRunning('web', 2);
  await dropBudget();

  // Samples can miss a dip, and the log cannot.
  const fleet = new Fleet();
  const deletions = [];
  for (const stored of await commitsOn([...old, ...names(replacements)])) {
    fleet.apply(stored);
    if (!stored.commit.events.some(({ kind }) => kind.$case === 'deletionRequested')) continue;
    const ready = fleet.machines().filter(({ node, deletion }) => node?.ready && !deletion).length;
    deletions.push({ reason: stored.commit.cause.reason, ready, all: fleet.machines().length });
  }
  expect(deletions).toEqual(old.map(() => ({ reason: 'rollout', ready: REPLICAS, all: REPLICAS + 1 })));
}, 180_000);

const READS = /^Describe|\.(Get|List)|Token/;
const TAGGING = /^CreateTags$/;

const identities = (machines) => machines.map(({ metadata, spec }) => [metadata.name, spec.providerID]);

it('hands a mixed fleet back and takes it over, sets first and across restarts, changing no VM or Node', async () => {
  const drover = async (args, items?) => {
    const stdin = items && JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    const result = await stack.cli(args, { stdin });
    expect(result.code, result.stderr).toBe(0);
    return result;
  };
  await stack.apply(
    machineSet('on-aws', { replicas: 2 }),
    machineSet('on-azure', { replicas: 2, providerSpec: azureProviderSpec() }),
  );
  const machines = await untilMachines(stack, 4, 'Running');
  const { items } = JSON.parse((await drover(['get', 'machinesets,machines', '-o', 'json'])).stdout);
  const sets = items.filter(({ kind }) => kind === 'MachineSet');
  await until('the instances to be named', async () =>
    JSON.stringify(await stack.cloud.liveInstances()).includes(`"${machines[0].metadata.name}"`),
  );
  await stack.cloud.clearRequests();

  const annotations = { 'drover.dev/release': 'true' };
  await stack.apply(...sets.map((set) => ({ ...set, metadata: { ...set.metadata, annotations } })));
  await stack.delete('Machine', machines[0].metadata.name);
  await untilMachines(stack, 3, 'Running');
  await drover(['delete', 'machineset', 'on-aws', 'on-azure']);
  await restart();
  await untilMachines(stack, 0);
  await until('the sets to go', async () => (await stack.list('MachineSet')).length === 0);

  // As older versions of OpenShift print them, so only the cloud can tell that they are no copies.
  const older = sets.map((set) => ({ ...set, status: { ...set.status, labelSelector: undefined } }));
  expect((await drover(['apply', '-f', '-'], older)).stderr).toContain('waits for its 2 Machines');
  await until('both sets to find their VMs', async () =>
    (await stack.list('MachineSet')).every((set) => conditionOf(set, 'TakenOver').message.includes('0 of 2')),
  );
  await stack.apply(machines[1], machines[2]);
  await restart();
  // Both accounts are listed again, with a released VM in each for the sweep to see.
  await untilMachines(stack, 2, 'Running');
  await untilResyncs(stack, 2);
  expect(conditionOf(await stack.get('MachineSet', 'on-aws'), 'TakenOver').message).toContain('1 of 2');
  expect(await metric(stack, 'drover_machineset_awaiting_take_over')).toBe(2);

  await drover(['apply', '-f', '-'], items);
  expect(identities(await untilMachines(stack, 4, 'Running'))).toEqual(identities(machines));
  await until('the take-over to end', async () =>
    (await stack.list('MachineSet')).every(({ status }) => status.readyReplicas === 2 && !status.conditions),
  );
  const actions = new Set((await stack.cloud.requests()).map(({ action }) => action));
  expect([...actions].filter((action) => !READS.test(action) && !TAGGING.test(action))).toEqual([]);
  expect(await stack.cloud.liveInstances()).toHaveLength(4);
  for (const each of machines) {
    const { metadata, spec } = await getNode(stack, nodeNameOf(each));
    expect(metadata.uid).toBe(each.status.nodeRef.uid);
    expect(metadata.annotations['machine.openshift.io/machine']).toBe(`${NAMESPACE}/${each.metadata.name}`);
    expect(spec.unschedulable).toBeUndefined();
  }
  // The clean-up shows that they are Drover's again: an ordinary deletion ends them.
}, 180_000);
