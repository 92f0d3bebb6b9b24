// Azure Machines through the real services, on a real control plane.
import { describe, expect, it } from 'vitest';
import { DEMO_SECRETS, DEMO_SUBSCRIPTION } from '../../cli/up/demo.js';
import { AZURE, withClouds } from '../support/clouds.js';
import {
  conditionOf,
  emptyFleet,
  instanceIdOf,
  metric,
  sharedStack,
  untilCondition,
  untilHeld,
  untilHits,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import {
  azureInfrastructure,
  azureProviderSpec,
  LOCATION,
  machine,
  NAMESPACE,
  until,
} from '../support/index.js';
import { needsShared, sharedPath } from '../support/shared.js';
import { getNode, nodeNameOf } from '../support/workloads.js';

const stack = sharedStack(withClouds([AZURE], { cluster: true }));

const typesOf = async (name) => (await stack.history('Machine', name)).map(({ type }) => type);
const namesOf = async (kind) =>
  (await stack.cloud.azureResources())
    .filter((each) => !kind || each.kind === kind)
    .map(({ name }) => name)
    .sort();

it('P4: a set in a mixed-case group reaches Running and stays there', async () => {
  const resourceGroup = 'rg-shopApp001-dev';
  await stack.apply(AZURE.machineSet('shop', { replicas: 3, providerSpec: AZURE.spec({ resourceGroup }) }));
  const machines = await untilMachines(stack, 3, 'Running');
  for (const each of machines) {
    const id = `/subscriptions/${DEMO_SUBSCRIPTION}/resourceGroups/rg-shopapp001-dev/providers/Microsoft.Compute/virtualMachines/${each.metadata.name}`;
    expect(each.spec).toMatchObject({
      providerID: `azure://${id}`,
      providerSpec: { value: { resourceGroup } },
    });
    expect(instanceIdOf(each)).toBe(id);
    expect((await getNode(stack, nodeNameOf(each))).spec.providerID).toContain('/rg-shopapp001-dev/');
  }
  const states = async () => (await stack.list('Machine')).map(({ status }) => status.providerStatus.vmState);
  await until('every VM to be seen running', async () =>
    (await states()).every((state) => state === 'Running'),
  );
  await untilResyncs(stack, 2, AZURE);

  // The lists give the group in upper case. A Machine that they seemed to lack would be read by id.
  await stack.cloud.clearRequests();
  await untilResyncs(stack, 3, AZURE);
  expect(await stack.cloud.requests({ action: AZURE.actions.look })).toEqual([]);
  expect((await untilMachines(stack, 3, 'Running')).map(({ metadata }) => metadata.uid)).toEqual(
    machines.map(({ metadata }) => metadata.uid),
  );
  expect(await metric(stack, 'mapi_instance_create_failed')).toBe(0);
  expect((await stack.get('MachineSet', 'shop')).metadata.annotations).toMatchObject({
    'machine.openshift.io/vCPU': '4',
    'machine.openshift.io/memoryMb': '16384',
    'machine.openshift.io/GPU': '0',
    'capacity.cluster-autoscaler.kubernetes.io/labels': 'kubernetes.io/arch=amd64',
  });
});

it('F2: a quota shows at once, and the reserved NICs go in the end, across restarts', async () => {
  await stack.cloud.configure({ coreQuota: 16, nicReservationMs: 180_000, joinNodes: false });
  await stack.apply(AZURE.machineSet('greedy', { replicas: 10 }));
  const refused = await until('four VMs and six refusals', async () => {
    const machines = await stack.list('Machine');
    const short = machines.filter(
      (each) =>
        !instanceIdOf(each) && /OperationNotAllowed.*quota/.test(conditionOf(each, 'InstanceExists').message),
    );
    return short.length === 6 && machines.filter(instanceIdOf).length === 4 && short;
  });
  await stack.scale('greedy', 4);
  for (const { metadata } of refused)
    await untilCondition(stack, metadata.name, 'InstanceTerminated', 'NicReservedForAnotherVm');
  expect(await stack.cloud.requests({ action: 'NetworkInterfaces.CreateOrUpdate' })).toHaveLength(10);

  const services = ['machine-controller', 'azure-actuator'];
  await Promise.all(services.map((name) => stack.kill(name)));
  await stack.cloud.configure({ nicReservationMs: 0 });
  expect(await namesOf('networkInterface')).toHaveLength(10);
  await Promise.all(services.map((name) => stack.start(name)));
  const kept = await untilMachines(stack, 4);
  expect(await namesOf('networkInterface')).toEqual(
    kept.map(({ metadata }) => `${metadata.name}-nic`).sort(),
  );
});

it.each(['InternalExecutionError', 'OverconstrainedZonalAllocationRequest'])(
  'a creation that ends in %s is tried again, and is not the result of a delete',
  async (code) => {
    const fault = await stack.cloud.addFault({ kind: 'die', action: AZURE.actions.launch, code });
    await stack.apply(AZURE.machine('unlucky', { providerSpec: AZURE.spec({ spotVMOptions: {} }) }));
    await untilHits(stack, fault, 2);
    await stack.delete('Machine', 'unlucky');
    await untilMachines(stack, 0);
    expect(await namesOf()).toEqual([]);
    const types = await typesOf('unlucky');
    expect(types).not.toContain('MachineFailed');
    expect(types.slice(types.lastIndexOf('DeletionRequested'))).not.toContain('StepFailed');
  },
);

it('a Machine that fails or is deleted half-way leaves no public IP, NIC or availability set', async () => {
  const providerSpec = AZURE.spec({ location: 'westus', zone: undefined, publicIP: true });
  const quota = await stack.cloud.addFault({
    kind: 'error',
    action: AZURE.actions.launch,
    code: 'QuotaExceeded',
  });
  await stack.apply(AZURE.machineSet('half', { replicas: 2, providerSpec }));
  await untilHits(stack, quota, 4);
  await until('both to be half made', async () => (await namesOf()).length === 5);
  await stack.scale('half', 0);
  await untilMachines(stack, 0);
  expect(await namesOf()).toEqual([]);

  await stack.cloud.clearFaults();
  await stack.cloud.addFault({ kind: 'error', action: AZURE.actions.launch, code: 'InvalidParameter' });
  await stack.scale('half', 1);
  await untilMachines(stack, 1, 'Failed');
  await until('its parts to go', async () => (await namesOf()).length === 0);
});

it('a VM that is taken over, by an id in any case, is cleaned up although it has no deleteOption', async () => {
  await stack.cloud.configure({ nicReservedAfterDelete: true });
  const { id } = await stack.cloud.seedAzureInstance({
    subscription: DEMO_SUBSCRIPTION,
    resourceGroup: 'rg-Old',
    region: LOCATION,
    name: 'Veteran',
  });
  await stack.apply(AZURE.machine('veteran', { spec: { providerID: `azure://${id.toUpperCase()}` } }));
  await untilMachines(stack, 1, 'Running');
  await until('a read', async () => instanceIdOf(await stack.get('Machine', 'veteran')).endsWith('/Veteran'));
  await stack.delete('Machine', 'veteran');
  await untilMachines(stack, 0);
  expect(await namesOf()).toEqual([]);
  expect(await stack.cloud.requests({ action: AZURE.actions.launch })).toEqual([]);
});

it('a spot VM that is evicted without notice is replaced', async () => {
  await stack.cloud.configure({ joinNodes: false });
  await stack.apply(
    AZURE.machineSet('spot', { providerSpec: AZURE.spec({ spotVMOptions: { maxPrice: '70m' } }) }),
  );
  const [evicted] = await untilMachines(stack, 1);
  await stack.cloud.terminateInstance(instanceIdOf(evicted));
  await until('it to go', async () => !(await stack.get('Machine', evicted.metadata.name)));
  await untilMachines(stack, 1);
  expect(await typesOf(evicted.metadata.name)).toContain('InterruptionNoticed');
});

describe("users' sample manifests", () => {
  async function apply(context, file, count) {
    needsShared(context, 'manifests');
    const { code, stderr } = await stack.cli([
      'apply',
      '-n',
      'openshift-machine-api',
      '-f',
      sharedPath(`manifests/${file}`),
    ]);
    expect(code, stderr).toBe(0);
    const machines = await untilMachines(stack, count, 'Running');
    return { machines, vms: await stack.cloud.liveInstances(), set: (await stack.list('MachineSet'))[0] };
  }

  it('a mixed-case export: three Machines in no zone, linked, with the spec as it was spelled', async (context) => {
    const { vms, set } = await apply(context, 'azure-mixed-case-autoscaled.yaml', 3);
    expect(vms.map(({ zone }) => zone)).toEqual([undefined, undefined, undefined]);
    expect(set.spec.template.spec.providerSpec.value).toMatchObject({
      resourceGroup: 'rg-shopApp001-dev',
      networkResourceGroup: 'rg-shopNet001-dev',
    });
    expect(set.spec.template.metadata).not.toHaveProperty('creationTimestamp');
    expect(set.spec.template.spec.metadata).not.toHaveProperty('creationTimestamp');
    expect(await stack.list('MachineAutoscaler')).toHaveLength(1);
  });

  it('a marketplace spot set: two spot VMs at the regular price', async (context) => {
    const { machines, vms, set } = await apply(context, 'azure-spot-marketplace.yaml', 2);
    expect(set.spec.template.spec.providerSpec.value.spotVMOptions).toEqual({});
    for (const { launch } of vms) {
      expect(launch.properties).toMatchObject({
        priority: 'Spot',
        storageProfile: { imageReference: { version: '412.86.20230101' } },
      });
      expect(launch.properties.billingProfile).toBeUndefined();
      expect(launch.plan).toBeUndefined();
    }
    for (const { metadata } of machines)
      expect(metadata.labels['machine.openshift.io/interruptible-instance']).toBe('');
  });

  it('data disks: one VM with both, of which one stays', async (context) => {
    stack.writeSecret('worker-user-data-disks', { userData: 'disks' });
    const { vms } = await apply(context, 'azure-data-disks.yaml', 1);
    const [{ name, tags, launch }] = vms;
    expect(tags.CostCentre).toBe('0420');
    expect(launch.properties.additionalCapabilities.ultraSSDEnabled).toBe(true);
    expect(await namesOf('disk')).toEqual([`${name}_OSDisk`, `${name}_keep`, `${name}_scratch`]);
    await emptyFleet(stack);
    expect(await namesOf()).toEqual([`${name}_keep`]);
  });

  it("a numeric zone: one infra Node, on the cluster's default network group", async (context) => {
    await stack.apply(azureInfrastructure({ resourceGroupName: 'default-rg' }));
    const { machines, vms } = await apply(context, 'azure-infra-numeric-zone.yaml', 1);
    expect(vms[0].zone).toBe('3');
    expect(await stack.cloud.requests({ action: 'Subnets.Get' })).toMatchObject([
      { params: { resourceGroup: 'default-rg' } },
    ]);
    const role = 'node-role.kubernetes.io/infra';
    await until('the label and the taint', async () => {
      const { metadata, spec } = await getNode(stack, nodeNameOf(machines[0]));
      return (
        metadata.labels[role] === '' &&
        spec.taints?.some(({ key, effect }) => key === role && effect === 'NoSchedule')
      );
    });
  });
});

it("a spec with no location takes the secret's, and waits for a secret that has one", async () => {
  const secret = DEMO_SECRETS['azure-cloud-credentials'];
  const credentialsSecret = { name: 'located', namespace: NAMESPACE };
  stack.writeSecret('located', secret);
  await stack.apply(
    machine('nowhere', { providerSpec: azureProviderSpec({ location: undefined, credentialsSecret }) }),
  );
  await untilCondition(stack, 'nowhere', 'InstanceExists', 'azure_region');
  stack.writeSecret('located', { ...secret, azure_region: 'NorthEurope\n' });
  const [{ metadata }] = await untilMachines(stack, 1, 'Running');
  expect(metadata.labels['machine.openshift.io/region']).toBe('northeurope');
  expect(await stack.cloud.liveInstances()).toMatchObject([{ region: 'northeurope' }]);
});

// Last, since it leaves a disk behind.
it('a VM that gets no host is removed, across restarts, and its Machine waits for room', async () => {
  const dataDisks = [{ nameSuffix: 'keep', diskSizeGB: 8, deletionPolicy: 'Detach' }];
  const providerSpec = AZURE.spec({ publicIP: true, dataDisks });
  await stack.cloud.configure({ soldOut: [{ size: providerSpec.vmSize }] });
  const deletion = await stack.cloud.addFault({ kind: 'hold', action: AZURE.actions.terminate, times: 1 });
  await stack.apply(AZURE.machine('patient', { providerSpec }));
  await untilHeld(stack, deletion);
  await untilCondition(stack, 'patient', 'InstanceExists', 'ZonalAllocationFailed');
  await until(
    'the failure to be counted',
    async () => (await metric(stack, 'mapi_instance_create_failed', { name: 'patient' })) === 1,
  );

  const services = ['machine-controller', 'azure-actuator'];
  await Promise.all(services.map((name) => stack.kill(name)));
  await stack.cloud.configure({ soldOut: [] });
  await Promise.all(services.map((name) => stack.start(name)));
  const [running] = await untilMachines(stack, 1, 'Running');
  // The first DELETE arrives only now, and the second VM has another name.
  await stack.cloud.release(deletion);
  const vm = instanceIdOf(running).split('/').at(-1);
  const own = (await namesOf()).filter((name) => name.includes('patient'));
  expect(own).toEqual([vm, `${vm}-nic`, `${vm}_OSDisk`, `${vm}_keep`, `test-${vm}`]);
  expect(await stack.cloud.liveInstances()).toMatchObject([{ name: vm, state: 'running' }]);
});
