// What each service takes for a Machine, in one fleet and in one ten times as large. The cloud's limits are off.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { awsProviderSpec, azureProviderSpec, machineSet, startStack, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { REAL_DELAYS, report, secondsFor } from './figures.js';
import { sized, TINY } from './size.js';
import { untilAtRest, untilNamed, usageOf, watchEvents } from './watch.js';

const CONTROLLER = 'machine-controller';
const ACCOUNTS = 10;

/** The simulator has one account on AWS, so each has a region of its own, as well as a secret. */
function inAccount(stack, index: number) {
  const [name, region] = [`account-${index}`, `us-test-${index + 1}`];
  stack.writeSecret(name, { aws_access_key_id: `DUMMY${index}`, aws_secret_access_key: 'dummy' });
  return awsProviderSpec({
    placement: { region, availabilityZone: `${region}a` },
    credentialsSecret: { name },
  });
}

/** Gives what the launch added to each service, for each Machine. */
async function launch(cloud: 'aws' | 'azure', machines: number) {
  const stack = await startStack({
    clouds: [cloud],
    also: ['api', 'autoscaler'],
    env: {
      ...REAL_DELAYS,
      ...sized({}, { DROVER_PENDING_REQUEUE: '200ms' }),
      DROVER_AWS_RATE_SCALE: '1000',
      DROVER_AZURE_RATE_SCALE: '1000',
    },
  });
  onTestFinished(stack.stop);
  const services = [CONTROLLER, `${cloud}-actuator`, 'api', 'metrics', 'autoscaler'];
  const usages = () => Promise.all(services.map((service) => usageOf(stack, service)));
  const untilEvents = watchEvents(stack);
  const empty = await usages();
  for (let index = 0; index < ACCOUNTS; index++) {
    const providerSpec = cloud === 'aws' ? inAccount(stack, index) : azureProviderSpec();
    await stack.apply(machineSet(`pool-${index}`, { replicas: machines / ACCOUNTS, providerSpec }));
  }
  await untilEvents('running', machines, 600_000);
  if (cloud === 'aws') await untilNamed(stack, machines);
  const costs = (await usages()).map(({ cpuSeconds, residentMb }, index) => ({
    service: services[index],
    residentMb,
    ms: ((cpuSeconds - empty[index].cpuSeconds) * 1000) / machines,
    kB: ((residentMb - empty[index].residentMb) * 1000) / machines,
  }));
  return { stack, costs };
}

/** Leaves the large fleet running. */
async function reportGrowth(cloud: 'aws' | 'azure', machines: number) {
  const small = TINY ? undefined : await launch(cloud, machines / 10);
  await small?.stack.stop();
  const large = await launch(cloud, machines);
  const sizes = `${(machines / 10).toLocaleString('en')} to ${machines.toLocaleString('en')} on ${cloud}`;
  for (const [index, after] of large.costs.entries()) {
    const before = (small ?? large).costs[index];
    for (const [what, unit] of Object.entries({ CPU: 'ms', memory: 'kB' }))
      report({
        measure: `${sizes}: growth of ${after.service}'s ${what} per Machine`,
        value: after[unit] === before[unit] ? 1 : after[unit] / before[unit],
        unit: 'times',
        atMost: 1.2,
        beside: `${before[unit].toFixed(2)} ${unit}, then ${after[unit].toFixed(2)} ${unit}`,
      });
  }
  return large;
}

/** `kubectl get --watch` lists in pages, and then watches. Resolves once it has shown a change. */
async function listAndWatch(stack, machines: number) {
  const { program, env } = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  const kubectl = spawn(program, ['get', 'machines', '--watch', '--no-headers'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void kubectl.kill());
  let lines = 0;
  createInterface(kubectl.stdout).on('line', () => lines++);
  const seconds = await secondsFor(() => until('the list', () => lines >= machines, { timeoutMs: 120_000 }));
  await stack.scale('pool-0', machines / ACCOUNTS + 1);
  await until('a change', () => lines > machines, { timeoutMs: 60_000 });
  return seconds;
}

it('50,000 Machines over ten accounts', async () => {
  const machines = sized(50_000, 20);
  const { stack, costs } = await reportGrowth('aws', machines);
  const scrapeSeconds = await secondsFor(async () =>
    expect((await stack.scrape()).find(({ name }) => name === 'mapi_machine_items').value).toBe(machines),
  );
  const statusSeconds = await secondsFor(async () =>
    expect((await stack.cli(['status'])).stdout).toContain(`${machines} Machines`),
  );
  const listSeconds = await listAndWatch(stack, machines);
  report({
    measure: "50,000 Machines: the API's RSS after a list, with a watcher",
    value: (await usageOf(stack, 'api')).residentMb,
    unit: 'MB',
    atMost: 800,
    beside: `kubectl took ${listSeconds.toFixed(1)} s, drover status ${statusSeconds.toFixed(1)} s and a scrape ${scrapeSeconds.toFixed(1)} s`,
  });

  await stack.terminate(CONTROLLER);
  report({
    measure: "50,000 Machines: the controller's restart to ready",
    value: await secondsFor(() => stack.start(CONTROLLER)),
    unit: 's',
    atMost: 10,
    beside: `${await stack.logLength()} commits`,
  });
  await untilAtRest(stack, CONTROLLER);
  const [launched, restarted] = [costs[0].residentMb, (await usageOf(stack, CONTROLLER)).residentMb];
  report({
    measure: "50,000 Machines: the controller's RSS",
    value: Math.max(launched, restarted),
    unit: 'MB',
    atMost: 800,
    beside: `${launched.toFixed(0)} MB after launching them, ${restarted.toFixed(0)} MB after a restart`,
  });
  for (const { service } of costs)
    expect.soft(stack.logs(service).match(/^.*"level":"(?:error|fatal)".*$/m)?.[0], service).toBeUndefined();
});

/** Each takes a launch and three calls of its own. */
it('5,000 Azure Machines', async () => {
  await reportGrowth('azure', sized(5000, 10));
});
