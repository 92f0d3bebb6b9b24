// One run of the demo, and one page, go through these tests in their order.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { openKubeApi } from '../../libs/kube/api.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { consolePage, EVENTUALLY, launchBrowser, seriousFindings } from '../support/browser.js';
import { connectController } from '../support/commands.js';
import { untilMachines } from '../support/fleet.js';
import { awsProviderSpec, machineSet, NAMESPACE } from '../support/manifests.js';
import { makeTempDir, removeDir, runDrover } from '../support/processes.js';
import { TEST_CONFIG } from '../support/simulator.js';
import { spawnUp } from '../support/up.js';
import { workloads } from '../support/workloads.js';
import { NIGHT_SET, recordPast } from './console.fixture.js';
import { skipWithoutNatsServer } from './up.fixture.js';

await skipWithoutNatsServer();

const WORKERS = 'demo-worker-us-east-2a';
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

const dataDir = makeTempDir();
const stops = [() => removeDir(dataDir)];
let up, fleet, cluster, browser, link, origin, page, faults, requests;

beforeAll(async () => {
  await recordPast(dataDir);
  const env = { DROVER_PENDING_REQUEUE: '200ms', DROVER_SIMULATOR_CONFIG: JSON.stringify(TEST_CONFIG) };
  up = spawnUp(dataDir, ['--demo', '--retry-max', '2s'], { env });
  stops.push(up.stop);
  const endpoints = await up.ready(180_000);
  fleet = connectController(endpoints.controller, dataDir);
  // Or the demo would replace Machines by itself, while the tests count them.
  const { apiVersion, kind, spec } = await fleet.get('ClusterAutoscaler', 'default');
  const metadata = { name: 'default', annotations: { 'drover.dev/optimize-cost': 'false' } };
  await fleet.apply({
    apiVersion,
    kind,
    metadata,
    spec: { ...spec, scaleDown: { ...spec.scaleDown, unneededTime: '1h' } },
  });
  cluster = { api: await openKubeApi(endpoints.clusterKubeconfig, 10_000) };
  browser = await launchBrowser();
  stops.push(fleet.close, () => browser.close());
  ({ page, faults, requests } = await consolePage(browser));
  origin = endpoints.console;
  link = await newLink();
  await untilMachines(fleet, 7, 'Running', 90_000);
}, 400_000);

afterEach(() => expect(faults.splice(0)).toEqual([]));

afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

const newLink = async (...flags) => (await runDrover(dataDir, ['console', ...flags])).stdout.trim();
const see = (text: string | RegExp, within = page) => within.getByText(text).first().waitFor();
const region = (name: string | RegExp) => page.getByRole('region', { name });
const untilTiles = (count: number, selector = '.tile') =>
  expect.poll(() => page.locator(selector).count(), EVENTUALLY).toBe(count);
const workers = () => fleet.list('Machine', `machine.openshift.io/cluster-api-machineset=${WORKERS}`);

/** In light, in dark and in a narrow window. DROVER_TEST_SCREENSHOTS names a folder for pictures of them. */
async function expectAccessible(name: string) {
  for (const [look, colorScheme, width] of [
    ['narrow', 'light', 360],
    ['dark', 'dark', 1280],
    ['light', 'light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const overflow = () => page.evaluate('document.documentElement.scrollWidth - innerWidth');
    await expect.poll(overflow, EVENTUALLY).toBeLessThanOrEqual(0);
    expect.soft(await seriousFindings(page), `${name}, ${look}`).toEqual([]);
    const folder = process.env.DROVER_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
  }
}

test('"drover up" gives the address, and that of every health check', async () => {
  expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(up.printed()).toContain(`Console  ${origin}`);
  const { health } = up.endpoints();
  expect(Object.keys(health)).toEqual(
    expect.arrayContaining(['api', 'autoscaler', 'backups', 'machine-controller']),
  );
  for (const url of Object.values<string>(health)) expect((await fetch(url)).status, url).toBe(200);
});

test('a signed-out page goes on by itself once the link is opened in another tab', async () => {
  await page.goto(origin);
  await see('You are signed out');
  await expectAccessible('signed-out');
  const other = await page.context().newPage();
  await other.goto(link);
  await see('Sets and Machines', other);
  expect(other.url()).toBe(`${origin}/`);
  await other.close();
  await untilTiles(7, '.tile.running');
});

test('the fleet in the past has Machines that are gone now', async () => {
  await page.getByRole('link', { name: 'Past' }).click();
  await page.getByRole('button', { name: '10 minutes ago' }).click();
  await see('Since then: 7 Machines added, 4 removed.');
  await see(NIGHT_SET.name, region(/^The fleet on/));
  await untilTiles(NIGHT_SET.replicas);
  const at = Date.parse(new URL(page.url()).searchParams.get('at'));
  expect((Date.now() - at) / 60_000).toBeGreaterThanOrEqual(10);
  await see(/^Machines 4$/);
  await see(/^Cost an hour \$\d/);
  await page.reload();
  await untilTiles(NIGHT_SET.replicas);
  await expectAccessible('past');

  await page.getByRole('slider', { name: 'Time' }).press('End');
  await untilTiles(7);
  await page.goto(`${origin}/past?at=2001-01-01T00:00:00Z`);
  await see('is before the retained history');
});

test('a scale appears without a reload', async () => {
  await page.goto(origin);
  await untilTiles(7);
  await page.evaluate('window.sameDocument = true');
  await fleet.scale(WORKERS, 5);
  await untilTiles(9, '.tile.running');
  await see('5 of 5 ready');
  expect(await page.evaluate('window.sameDocument')).toBe(true);
});

test('tiles are coloured by phase, zone, use and price', async () => {
  await expectAccessible('fleet');
  for (const [by, tone] of Object.entries({ Zone: 'hue-', Use: 'step-', Price: 'step-', Phase: 'running' })) {
    await page.getByRole('group', { name: 'Colour by' }).getByRole('button', { name: by }).click();
    await untilTiles(9, `.tile[class*="${tone}"]`);
    expect(await seriousFindings(page), by).toEqual([]);
  }
});

test('search, filters and order are in the URL', async () => {
  await page.keyboard.press('/');
  await page.keyboard.type('demo-worker');
  await untilTiles(7);
  await page.getByLabel('Filter by zone').selectOption('us-east-2a');
  await untilTiles(5);
  await page.getByRole('button', { name: 'Table' }).click();
  for (const _ of ['ascending', 'descending']) await page.getByRole('button', { name: 'Name' }).click();
  await page.reload();
  const names = (await workers()).map(({ metadata }) => metadata.name).sort();
  await expect.poll(() => page.locator('tbody a').allTextContents(), EVENTUALLY).toEqual(names.reverse());
  await expectAccessible('table');
  await page.getByLabel('Search').fill('nothing-has-this-name');
  await see('No Machine matches');
});

test('the keyboard leads from a tile to its Machine, whose timeline links to its cause', async () => {
  await page.goto(`${origin}/?q=${WORKERS}`);
  await page.getByRole('link', { name: WORKERS, exact: true }).focus();
  for (const key of ['Tab', 'ArrowRight', 'ArrowRight', 'ArrowLeft']) await page.keyboard.press(key);
  const second = await page.locator('.tile').nth(1).getAttribute('href');
  await page.keyboard.press('Enter');
  await page.waitForURL(origin + second);
  await see('RunInstances succeeded', region('Timeline'));
  await expectAccessible('machine');

  await page.getByRole('button', { name: 'Events' }).click();
  await page
    .getByRole('row', { name: /ObjectCreated/ })
    .getByRole('link', { name: WORKERS, exact: true })
    .last()
    .click();
  await page.getByRole('heading', { name: WORKERS, level: 1 }).waitFor();
  await untilTiles(5);
  await see('ReplicasChanged', region('Timeline'));
  await expectAccessible('set');
});

test('the cost view has the figures of "drover cost", and the moves', async () => {
  await page.getByRole('link', { name: 'Cost', exact: true }).click();
  const report = JSON.parse((await runDrover(dataDir, ['cost', '-o', 'json'])).stdout);
  const dollars = (amount: number) => `$${Math.round(amount).toLocaleString('en')}`;
  await see(dollars(report.total.monthly));
  const { monthly } = report.bySet.find(({ name }) => name === `${NAMESPACE}/${WORKERS}`);
  await see(dollars(monthly), region('By set').getByRole('row', { name: WORKERS }));
  const moves = region('Moves that would cut it');
  await see(/× Standard_D2/, moves);
  await moves
    .getByRole('link', { name: /^demo-worker-westeurope1-/ })
    .first()
    .waitFor();
  await expectAccessible('cost');
});

test('a blocked drain is traced from the troubles to its budget', async () => {
  const apps = await workloads({ cluster });
  const [pod] = await apps.deployment('ledger');
  const dropBudget = await apps.budget('ledger');
  const host = (await fleet.list('Machine')).find(({ status }) => status.nodeRef?.name === pod.spec.nodeName);
  const { name } = host.metadata;
  await page.getByRole('link', { name: 'Fleet' }).click();
  await fleet.delete('Machine', name);

  await see('ledger-budget', region('Troubles'));
  await untilTiles(1, '.tile.deleting:has(.tile-mark)');
  await expectAccessible('troubles');
  await region('Troubles').getByRole('link', { name }).first().click();
  await see(/ledger-budget/, region('Now'));
  await see('loosen its PodDisruptionBudget', region('Now'));
  await see(/ledger-budget/, region('Timeline'));
  await expectAccessible('drain');

  await dropBudget();
  await see('ObjectRemoved', region('Timeline'));
  await see('Why it was deleted');
});

test("users' text stays text", async () => {
  await fleet.apply(machineSet('odd', { providerSpec: awsProviderSpec({ ami: { id: MARKUP } }) }));
  await page.goto(origin);
  await see('<b>bold</b>', region('Troubles'));
  await page.goto(`${origin}/objects/Machine/${NAMESPACE}/${encodeURIComponent(MARKUP)}`);
  await see('Cannot show this Machine');
  await see('<b>bold');
  expect(await page.locator('main img, main b').count()).toBe(0);
  await page.goto(`${origin}/?troubled=yes`);
  await untilTiles(1);
  expect(await page.locator('main img, main b').count()).toBe(0);
  await fleet.delete('MachineSet', 'odd');
});

test('while the api service is away the page says that it is stale, and then recovers', async () => {
  await page.goto(`${origin}/?q=${WORKERS}`);
  await untilTiles(5, '.tile.running');
  await page.evaluate('window.sameDocument = true');
  // Its supervisor is held, or the restart might fall between two of the page's requests.
  process.kill(up.pid, 'SIGSTOP');
  try {
    process.kill(up.endpoints().pids.api, 'SIGKILL');
    await see('This page is stale', page.getByRole('alert'));
    await untilTiles(5);
    await fleet.scale(WORKERS, 6);
    expect(await seriousFindings(page)).toEqual([]);
  } finally {
    process.kill(up.pid, 'SIGCONT');
  }
  await untilTiles(6, '.tile.running');
  await page.getByRole('alert').waitFor({ state: 'detached' });
  expect(await page.evaluate('window.sameDocument')).toBe(true);
});

test('a link ends, and a new one can be pasted', async () => {
  await page.goto(await newLink('--valid-for', '1s'));
  await see('The link has expired');
  await page.getByLabel('paste the link').fill(link);
  await see('Sets and Machines');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.reload();
  await see('You are signed out');
});

test("the link's token opens nothing but the console", async () => {
  const kubeconfig = join(dataDir, 'link.kubeconfig');
  const asViewer = readFileSync(join(dataDir, 'viewer.kubeconfig'), 'utf8');
  writeFileSync(
    kubeconfig,
    asViewer.replace(readCredential(dataDir, 'api-viewer-token'), link.split('=')[1]),
  );
  const api = await openKubeApi(kubeconfig, 10_000);
  await expect(api.request('GET', '/apis/machine.openshift.io/v1beta1/machines')).rejects.toThrow(
    'Unauthorized',
  );
});

test('no request left the origin, and no token is in a URL, a Referer or a log', () => {
  expect(requests.length).toBeGreaterThan(50);
  expect(requests.filter(({ url, referer }) => !url.startsWith(`${origin}/`) || referer)).toEqual([]);
  const logs = readdirSync(join(dataDir, 'logs')).map((file) =>
    readFileSync(join(dataDir, 'logs', file), 'utf8'),
  );
  expect(logs.join()).toContain('the console is at');
  const seen = [...logs, up.printed(), ...requests.map(({ url }) => url.split('#')[0])].join('\n');
  for (const token of [link.split('.').at(-1), readCredential(dataDir, 'api-viewer-token')])
    expect(seen.includes(token)).toBe(false);
});
