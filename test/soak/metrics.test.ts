import { expect, it } from 'vitest';
import { emptyFleet, metric, sharedStack, untilHits, untilMachines } from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, NAMESPACE, until } from '../support/index.js';

const stack = sharedStack({ env: { DROVER_METRICS_RETENTION: '3s', DROVER_AWS_RATE_SCALE: '1000' } });

const badAmi = (id) => awsProviderSpec({ ami: { id } });
const fleetSamples = async () => (await stack.scrape()).filter(({ name }) => /^(mapi|drover)_/.test(name));
const counters = async () =>
  (await fleetSamples()).filter(({ name }) => /_(total|failed|bucket|count|sum)$/.test(name));
const untilEveryCallIsCounted = () =>
  until(
    'the counter to equal the events',
    async () => (await metric(stack, 'drover_cloud_calls_total')) === (await stack.callEvents()).length,
  );

it("serves the Machine API's series, with its names and labels", async () => {
  await stack.apply(machineSet('pool', { replicas: 2 }));
  const [{ metadata, spec }] = await untilMachines(stack, 2);
  const set = { name: 'pool', namespace: NAMESPACE };
  const api_version = 'machine.openshift.io/v1beta1';
  const created = {
    name: metadata.name,
    namespace: NAMESPACE,
    spec_provider_id: spec.providerID,
    node: '',
    api_version,
    phase: 'Provisioned',
  };

  await expect.poll(fleetSamples).toEqual(
    expect.arrayContaining([
      { name: 'mapi_machine_items', labels: {}, value: 2 },
      { name: 'mapi_machineset_items', labels: {}, value: 1 },
      { name: 'mapi_mao_collector_up', labels: { kind: 'mapi_machine_items' }, value: 1 },
      {
        name: 'mapi_machine_created_timestamp_seconds',
        labels: created,
        value: Date.parse(metadata.creationTimestamp) / 1000,
      },
      {
        name: 'mapi_machineset_created_timestamp_seconds',
        labels: { ...set, api_version },
        value: expect.any(Number),
      },
      { name: 'mapi_machine_set_status_replicas', labels: set, value: 2 },
      { name: 'mapi_machine_set_status_replicas_ready', labels: set, value: 0 },
      { name: 'mapi_machine_set_status_replicas_available', labels: set, value: 0 },
      {
        name: 'mapi_machine_phase_transition_seconds_bucket',
        labels: { phase: 'Provisioned', le: '600' },
        value: 2,
      },
      { name: 'mapi_machine_phase_transition_seconds_count', labels: { phase: 'Provisioning' }, value: 2 },
      { name: 'drover_instance_failures_total', labels: { operation: 'create' }, value: 0 },
    ]),
  );
});

it('neither loses nor repeats an event across restarts, even when CALLS has dropped its past', async () => {
  const fault = await stack.cloud.addFault({
    kind: 'error',
    action: 'RunInstances',
    code: 'VcpuLimitExceeded',
    times: 6,
  });
  await stack.apply(machine('counted'));
  await untilHits(stack, fault, 2);
  await stack.kill('metrics');
  await untilHits(stack, fault, 4);
  await stack.start('metrics');
  await untilMachines(stack, 1);
  await stack.terminate('metrics');
  await stack.start('metrics', { DROVER_METRICS_RETENTION: '1h' });
  await emptyFleet(stack);
  await untilEveryCallIsCounted();
  expect(await metric(stack, 'mapi_instance_create_failed', { name: 'counted' })).toBe(6);

  const before = await counters();
  await stack.kill('metrics');
  await stack.start('metrics', { DROVER_METRICS_RETENTION: '1h' });
  expect(await counters()).toEqual(before);

  await stack.terminate('metrics');
  await stack.bus.manager.streams.purge('CALLS');
  await stack.start('metrics', { DROVER_METRICS_RETENTION: '1h' });
  expect(await counters()).toEqual(before);
  await stack.terminate('metrics');
  await stack.start('metrics', { DROVER_METRICS_RETENTION: '3s' });
});

it('F14: the series follow a fleet of 20, not the 2,000 Machines that come and go', {
  timeout: 240_000,
}, async () => {
  await stack.apply(
    machineSet('steady', { replicas: 20 }),
    machine('stuck', { providerSpec: badAmi('ami-stuck') }),
  );
  const churn = async (round) => {
    await stack.apply(
      machineSet(`good-${round}`, { replicas: 250 }),
      machineSet(`bad-${round}`, { replicas: 250, providerSpec: badAmi(`ami-${round}x`) }),
    );
    const settled = async () =>
      (await metric(stack, 'drover_machines', { phase: 'Provisioned' })) === 270 &&
      (await metric(stack, 'drover_machines', { phase: 'Failed' })) === 251;
    await until(`round ${round}`, settled, { timeoutMs: 60_000, intervalMs: 300 });
    await until('its failures', async () => (await metric(stack, 'mapi_instance_create_failed')) >= 251);
    await stack.delete('MachineSet', `good-${round}`);
    await stack.delete('MachineSet', `bad-${round}`);
    await until('the fleet to shrink', async () => (await metric(stack, 'mapi_machine_items')) === 21, {
      timeoutMs: 60_000,
      intervalMs: 300,
    });
  };
  for (let round = 0; round < 4; round++) await churn(round);

  const live = [...(await stack.list('Machine')), ...(await stack.list('MachineSet'))].map(
    ({ metadata }) => metadata.name,
  );
  const samples = await until('the old series to expire', async () => {
    const all = await fleetSamples();
    return all.every(({ labels }) => !labels.name || live.includes(labels.name)) && all;
  });
  expect(samples.length).toBeLessThan(400);
  expect(await metric(stack, 'mapi_instance_create_failed', { name: 'stuck' })).toBe(1);
  expect(await metric(stack, 'drover_instance_failures_total', { operation: 'create' })).toBeGreaterThan(
    1000,
  );
  const labelValues = samples.flatMap(({ labels }) => Object.values(labels)).join(' ');
  const failed = (await stack.cloud.requests()).filter(({ errorCode }) => errorCode);
  expect(failed.length).toBeGreaterThanOrEqual(5);
  expect(failed.filter(({ requestId }) => labelValues.includes(requestId))).toEqual([]);
});
