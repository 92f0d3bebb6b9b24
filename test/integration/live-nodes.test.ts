// A cloud that denies running VMs, against Nodes that report in to a real control plane (P7).
import { expect, it } from 'vitest';
import { CLOUDS, withClouds } from '../support/clouds.js';
import { conditionOf, instanceIdOf, metric, sharedStack, untilMachines } from '../support/fleet.js';
import { healthCheck, until } from '../support/index.js';

const stack = sharedStack(withClouds(CLOUDS, { cluster: true, env: { DROVER_MISSING_TIMEOUT: '1s' } }));

const nameOf = ({ metadata }) => metadata.name;
const untilAll = (what, machines, holds) =>
  until(
    what,
    async () => (await Promise.all(machines.map((each) => stack.get('Machine', nameOf(each))))).every(holds),
    { timeoutMs: 60_000 },
  );

it('no VM is lost or leaked while its Node reports in, and one that has gone is replaced', async () => {
  await stack.apply(...CLOUDS.map((cloud) => cloud.machineSet(cloud.name, { replicas: 3 })));
  const all = await untilMachines(stack, 6, 'Running', 60_000);
  await untilAll('reads to show the VMs', all, ({ metadata }) =>
    /running/i.test(metadata.annotations['machine.openshift.io/instance-state']),
  );
  const [kept, deleted, dead] = [0, 1, 2].map((place) => [all[place], all[place + 3]]);
  await stack.apply(
    healthCheck('check', { unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '1h' }] }),
  );

  await Promise.all(all.map((each) => stack.cloud.hideInstance(instanceIdOf(each))));
  await Promise.all(dead.map((each) => stack.cloud.terminateInstance(instanceIdOf(each))));
  await Promise.all(deleted.map((each) => stack.delete('Machine', nameOf(each))));
  // Their Nodes go silent long after the time for which a VM may be missing.
  await untilAll('the Machines of the ended VMs to go', dead, (each) => !each);

  await untilAll(
    'the contradiction',
    [...kept, ...deleted],
    (each) => conditionOf(each, 'InstanceExists').reason === 'NodeReportsIn',
  );
  await untilAll('the others to run on', kept, ({ status }) => status.phase === 'Running');
  for (const each of [...kept, ...deleted]) {
    expect(await metric(stack, 'drover_machine_vm_denied', { name: nameOf(each) })).toBe(1);
  }
  const { stdout } = await stack.cli(['explain', 'machine', nameOf(kept[1])]);
  expect(stdout).toContain('reports in');
  expect(stdout).not.toMatch(/delete/i);

  await Promise.all([...kept, ...deleted].map((each) => stack.cloud.showInstance(instanceIdOf(each))));
  await untilAll('the deletions to end', deleted, (each) => !each);
  await untilAll('the VMs to show', kept, (each) => conditionOf(each, 'InstanceExists').status === 'True');
  const live = (await stack.cloud.liveInstances()).map(({ providerId }) => providerId);
  expect(live).toEqual(expect.arrayContaining(kept.map(({ spec }) => spec.providerID)));
  for (const { spec } of deleted) expect(live).not.toContain(spec.providerID);
}, 120_000);
