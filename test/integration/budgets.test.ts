// A MachineDisruptionBudget, as kubectl, the CLI and Prometheus see it.
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { untilMachines } from '../support/fleet.js';
import { machineSet, NAMESPACE, startStack, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { budget } from '../support/manifests.js';

const cellsOf = (table: string) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.split(/ {3,}/));

test('a window holds a deletion until it closes, and every view says so', { timeout: 180_000 }, async () => {
  const stack = await startStack({ also: ['api'] });
  onTestFinished(stack.stop);
  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  const removals = async (...flags: string[]) => (await stack.cli(['get', 'removals', ...flags])).stdout;
  await stack.apply(machineSet('pool', { replicas: 2 }));
  const [victim] = (await untilMachines(stack, 2)).map(({ metadata }) => metadata.name);

  // It began on the last full hour, so its duration sets its end to the second.
  const began = new Date(Math.floor(Date.now() / 3_600_000 - 1) * 3_600_000);
  const freezeUntil = (end: number, timeZone = 'UTC') => {
    const window = { schedule: `0 ${began.getUTCHours()} * * *`, duration: `${end - +began}ms`, timeZone };
    return budget('freeze', [{ maxDisrupted: 0, reasons: ['Deletion'], ...window }]);
  };
  const end = +began + 5 * 3_600_000;
  const endText = new Date(end).toISOString().replace('.000', '');
  const refused = await kubectl.attempt('apply -f -', freezeUntil(end, 'Europe/Zurch'));
  expect(refused.stderr).toMatch(/timeZone.*must be UTC or a zone/);
  await kubectl('apply -f -', freezeUntil(end));
  await kubectl('wait mdb/freeze --for=jsonpath={.status.disruptionsAllowed}=0');
  expect(cellsOf(await kubectl('get mdb')).map((cells) => cells.slice(0, 5))).toEqual([
    ['NAME', 'SELECTED', 'DISRUPTED', 'ALLOWED', 'NEXT CHANGE'],
    ['freeze', '2', '0', '0', endText],
  ]);
  expect(await kubectl('explain mdb.spec.limits.maxDisrupted')).toContain('rounds up');

  await stack.delete('Machine', victim);
  const waitsFor = `MachineDisruptionBudget freeze allows none until ${endText}`;
  await until('the hold', async () => (await removals()).includes(waitsFor));
  expect(parse(await removals('-o', 'yaml')).items).toMatchObject([
    { machine: victim, reason: 'Deletion', state: 'Held', waitsFor, until: endText },
  ]);
  expect(cellsOf(await removals('-A', '-o', 'wide'))[1].slice(0, 4)).toEqual([
    NAMESPACE,
    victim,
    'Deletion',
    'Held',
  ]);
  expect(JSON.parse(await removals('-n', 'other', '-o', 'json')).items).toEqual([]);
  expect((await stack.cli(['explain', 'mdb', 'freeze'])).stdout).toContain(`These wait for it: ${victim}.`);
  const metrics = async () => (await fetch(`${stack.endpoints.metrics}`)).text();
  expect((await metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      'drover_removals_held{reason="Deletion",scheduled="true"} 1',
      'drover_removals_under_way{reason="Deletion"} 0',
      `drover_machine_deletion_held{name="${victim}",namespace="${NAMESPACE}"} 1`,
      `drover_budget_disruptions_allowed{name="freeze",namespace="${NAMESPACE}",reason="Deletion"} 0`,
    ]),
  );
  await until('the replacement', async () => (await stack.cloud.liveInstances()).length === 3);

  // From here on only time passes. kubectl waits by a watch.
  const soon = Date.now() + 4000;
  await stack.apply(freezeUntil(soon));
  const reopens = new Date(+began + 24 * 3_600_000).toISOString().replace('.000', '');
  await kubectl(`wait mdb/freeze --for=jsonpath={.status.nextWindowChange}=${reopens}`);
  await until('the deletion', async () => !(await stack.get('Machine', victim)));
  const { items } = await kubectl.json(`get events --field-selector involvedObject.name=${victim}`);
  const granted = items.find(({ reason }) => reason === 'RemovalGranted');
  expect(Date.parse(granted.firstTimestamp)).toBeGreaterThan(soon - 1000);
  expect(items.find(({ reason }) => reason === 'RemovalHeld').message).toContain(waitsFor);
  expect(await removals()).toBe('');

  await stack.terminate('metrics');
  await stack.start('metrics');
  expect(await metrics()).toContain('drover_removals_total{reason="Deletion"} 1\n');
  await kubectl('delete mdb freeze');
  expect(await stack.list('MachineDisruptionBudget')).toEqual([]);
});
