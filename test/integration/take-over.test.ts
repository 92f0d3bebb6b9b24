// Hand-back and take-over of a mixed fleet whose VMs are Nodes of a real control plane.
import { expect, it, onTestFinished } from 'vitest';
import { conditionOf, metric, untilMachines, untilResyncs } from '../support/fleet.js';
import { azureProviderSpec, machineSet, NAMESPACE, startStack, until } from '../support/index.js';
import { getNode, nodeNameOf } from '../support/workloads.js';

const READS = /^(Describe|Get|List|AssumeRole)|\/read$|token/i;
const TAGGING = /^CreateTags$|\/tags\/write$/;

const identities = (machines) => machines.map(({ metadata, spec }) => [metadata.name, spec.providerID]);

it('hands a mixed fleet back and takes it over, sets first and across restarts, changing no VM or Node', async () => {
  const stack = await startStack({ cluster: true, clouds: ['aws', 'azure'] });
  onTestFinished(stack.stop);
  const restart = async () => {
    await stack.kill('machine-controller');
    await stack.start('machine-controller');
  };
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
  await stack.cloud.clearRequests();

  const annotations = { 'drover.dev/release': 'true' };
  await stack.apply(...sets.map((set) => ({ ...set, metadata: { ...set.metadata, annotations } })));
  await stack.delete('Machine', machines[0].metadata.name);
  await untilMachines(stack, 3, 'Running');
  await drover(['delete', 'machineset', 'on-aws', 'on-azure']);
  await restart();
  await untilMachines(stack, 0);
  await until('the sets to go', async () => (await stack.list('MachineSet')).length === 0);

  expect((await drover(['apply', '-f', '-'], sets)).stderr).toContain('waits for its 2 Machines');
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

  // They are Drover's again, so an ordinary deletion ends them.
  await drover(['delete', 'machineset', 'on-aws', 'on-azure']);
  await until('every instance to end', async () => (await stack.cloud.liveInstances()).length === 0);
}, 180_000);
