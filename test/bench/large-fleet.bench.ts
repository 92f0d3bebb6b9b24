// 10,000 Machines against 1,000, seeded with the cloud's limits off.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { consolePage, launchBrowser } from '../support/browser.js';
import { machineSet, startStack, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { REAL_DELAYS, report, secondsFor } from './figures.js';
import { usageOf, watchEvents } from './watch.js';

const CONTROLLER = 'machine-controller';

/** After a restart the controller reads and checks every VM once, which would share the cores with what is timed. */
async function untilAtRest(stack) {
  await until(
    'the controller to come to rest',
    async () => {
      const before = await usageOf(stack, CONTROLLER);
      await sleep(2000);
      return (await usageOf(stack, CONTROLLER)).cpuSeconds - before.cpuSeconds < 0.2;
    },
    { timeoutMs: 120_000 },
  );
}

/** From opening the link in a browser that is running and has nothing cached, until tiles are drawn and a search has found the last Machine. */
async function secondsToUsableConsole(stack, machines: number) {
  const link = (await stack.cli(['console'])).stdout;
  const { name } = (await stack.list('Machine')).at(-1).metadata;
  const browser = await launchBrowser();
  try {
    const { page } = await consolePage(browser);
    await page.setContent('<p>Another page</p>');
    await page.screenshot();
    await untilAtRest(stack);
    return await secondsFor(async () => {
      await page.goto(link.trim());
      await page.locator('.tile').first().waitFor();
      await page.locator('input[type=search]').fill(name);
      await page.getByText(`1 of ${machines.toLocaleString('en')} Machines`).waitFor();
      await page.locator(`.tile[href$="/${name}"]`).waitFor();
    });
  } finally {
    await browser.close();
  }
}

async function measure(machines: number) {
  const stack = await startStack({ env: { ...REAL_DELAYS, DROVER_AWS_RATE_SCALE: '1000' } });
  onTestFinished(stack.stop);
  const untilEvents = watchEvents(stack);
  const empty = await usageOf(stack, CONTROLLER);
  await stack.apply(machineSet('pool', { replicas: machines }));
  await untilEvents('running', machines);
  await until('the Name tags', async () => (await stack.cloud.instances()).every(({ tags }) => tags.Name), {
    timeoutMs: 300_000,
    intervalMs: 5000,
  });
  const seeded = await usageOf(stack, CONTROLLER);

  await stack.terminate(CONTROLLER);
  const restartSeconds = await secondsFor(() => stack.start(CONTROLLER));
  const restarted = await usageOf(stack, CONTROLLER);
  await untilAtRest(stack);
  const statusSeconds = await secondsFor(async () =>
    expect((await stack.cli(['status'])).stdout).toContain(`${machines} Machines`),
  );
  await stack.start('api');
  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  await kubectl('get machinesets');
  await untilAtRest(stack);
  const unasked = await usageOf(stack, 'api');
  const listSeconds = await secondsFor(async () =>
    expect((await kubectl('get machines --no-headers')).trim().split('\n')).toHaveLength(machines),
  );
  const apiSeconds = (await usageOf(stack, 'api')).cpuSeconds - unasked.cpuSeconds;
  const consoleSeconds = await secondsToUsableConsole(stack, machines);
  const commits = await stack.logLength();
  await stack.stop();
  return {
    restartSeconds,
    statusSeconds,
    listSeconds,
    consoleSeconds,
    apiSeconds,
    commits,
    seededMb: seeded.residentMb,
    restartedMb: restarted.residentMb,
    cpuMsEach: ((seeded.cpuSeconds - empty.cpuSeconds) * 1000) / machines,
    kbEach: ((seeded.residentMb - empty.residentMb) * 1000) / machines,
  };
}

it('10,000 Machines', async () => {
  const [small, large] = [await measure(1000), await measure(10_000)];
  const both = (key, unit) =>
    `${small[key].toFixed(1)} ${unit} at 1,000, ${large[key].toFixed(1)} ${unit} at 10,000`;
  report({
    measure: "10,000 Machines: the controller's restart to ready",
    value: large.restartSeconds,
    unit: 's',
    atMost: 5,
    beside: `${large.commits} commits; ${small.restartSeconds.toFixed(1)} s at 1,000`,
  });
  report({
    measure: "10,000 Machines: the controller's RSS after launching them",
    value: large.seededMb,
    unit: 'MB',
    atMost: 400,
    beside: `${large.restartedMb.toFixed(0)} MB after a restart`,
  });
  report({
    measure: '10,000 Machines: drover status',
    value: large.statusSeconds,
    unit: 's',
    atMost: 1,
    beside: `${small.statusSeconds.toFixed(1)} s at 1,000`,
  });
  report({
    measure: '10,000 Machines: kubectl get machines',
    value: large.listSeconds,
    unit: 's',
    atMost: 3,
    beside: `${large.apiSeconds.toFixed(1)} s of the API's CPU; ${small.listSeconds.toFixed(1)} s at 1,000`,
  });
  report({
    measure: "10,000 Machines: the console's fleet view, drawn and searched",
    value: large.consoleSeconds,
    unit: 's',
    atMost: 2,
    beside: `${small.consoleSeconds.toFixed(1)} s at 1,000`,
  });
  report({
    measure: "1,000 to 10,000: growth of the controller's CPU per Machine",
    value: large.cpuMsEach / small.cpuMsEach,
    unit: 'times',
    atMost: 1.5,
    beside: both('cpuMsEach', 'ms'),
  });
  report({
    measure: "1,000 to 10,000: growth of the controller's memory per Machine",
    value: large.kbEach / small.kbEach,
    unit: 'times',
    atMost: 1.5,
    beside: both('kbEach', 'kB'),
  });
});
