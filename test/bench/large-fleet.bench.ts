// 10,000 Machines against 1,000, seeded with the cloud's limits off.
import { expect, it, onTestFinished } from 'vitest';
import { consolePage, launchBrowser } from '../support/browser.js';
import { machineSet, startStack } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { REAL_DELAYS, report, secondsFor } from './figures.js';
import { sized, TINY } from './size.js';
import { untilAtRest, untilNamed, usageOf, watchEvents } from './watch.js';

const CONTROLLER = 'machine-controller';

/** From opening the link in a browser that is running and has nothing cached, until tiles are drawn and a search has found the last Machine. */
async function secondsToUsableConsole(stack, machines: number) {
  const link = (await stack.cli(['console'])).stdout;
  const { name } = (await stack.list('Machine')).at(-1).metadata;
  const browser = await launchBrowser();
  try {
    const { page } = await consolePage(browser);
    await page.setContent('<p>Another page</p>');
    await page.screenshot();
    await untilAtRest(stack, CONTROLLER);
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
  await stack.apply(machineSet('pool', { replicas: machines }));
  await untilEvents('running', machines);
  await untilNamed(stack, machines);
  const seeded = await usageOf(stack, CONTROLLER);

  await stack.terminate(CONTROLLER);
  const restartSeconds = await secondsFor(() => stack.start(CONTROLLER));
  const restarted = await usageOf(stack, CONTROLLER);
  const timeStatus = () =>
    secondsFor(async () => expect((await stack.cli(['status'])).stdout).toContain(`${machines} Machines`));
  const earlyStatusSeconds = await timeStatus();
  await untilAtRest(stack, CONTROLLER);
  const statusSeconds = await timeStatus();
  await stack.start('api');
  const kubectl = await kubectlFor(stack.endpoints.kubeconfig, stack.dataDir);
  await kubectl('get machinesets');
  await untilAtRest(stack, CONTROLLER);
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
    earlyStatusSeconds,
    listSeconds,
    consoleSeconds,
    apiSeconds,
    commits,
    seededMb: seeded.residentMb,
    restartedMb: restarted.residentMb,
  };
}

it('10,000 Machines', async () => {
  const large = await measure(sized(10_000, 20));
  const small = TINY ? large : await measure(1000);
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
    beside: `${large.earlyStatusSeconds.toFixed(1)} s just after a restart; ${small.statusSeconds.toFixed(1)} s at 1,000`,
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
});
