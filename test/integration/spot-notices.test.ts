// Spot Machines on a real control plane with no termination handler, at the default pace of polling.
import { expect, it } from 'vitest';
import { CLOUDS, withClouds } from '../support/clouds.js';
import { instanceIdOf, sharedStack, untilMachines } from '../support/fleet.js';
import { awsProviderSpec, azureProviderSpec, machineSet, until } from '../support/index.js';
import { getNode, nodeNameOf, workloads } from '../support/workloads.js';

const stack = sharedStack(
  withClouds(CLOUDS, { cluster: true, metrics: false, env: { DROVER_RESYNC: '60s' } }),
);

it("spot Nodes get the handler's label on both clouds, and AWS's notice starts the drain within 15 s", async () => {
  await stack.apply(
    machineSet('aws', { providerSpec: awsProviderSpec({ spotMarketOptions: {} }) }),
    machineSet('azure', { providerSpec: azureProviderSpec({ spotVMOptions: {} }) }),
  );
  const machines = await untilMachines(stack, 2, 'Running', 60_000);
  for (const each of machines) {
    await expect
      .poll(async () => (await getNode(stack, nodeNameOf(each))).metadata.labels, { timeout: 20_000 })
      .toMatchObject({ 'machine.openshift.io/interruptible-instance': '' });
  }

  const [doomed] = machines;
  const apps = await workloads(stack);
  await apps.pod('db', nodeNameOf(doomed));
  await apps.budget('db');
  await stack.cloud.interruptInstance(instanceIdOf(doomed), undefined, { onNode: false });
  const isCordoned = async () => (await getNode(stack, nodeNameOf(doomed))).spec.unschedulable;
  await until('the drain', isCordoned, { timeoutMs: 15_000 });

  const history = await stack.history('Machine', doomed.metadata.name);
  expect(history.find(({ type }) => type === 'NoticeReceived').summary).toContain(
    'instance-terminated-no-capacity',
  );
  await stack.cloud.terminateInstance(instanceIdOf(doomed), { code: 'Server.SpotInstanceTermination' });
});
