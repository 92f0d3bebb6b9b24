// The web console in headless Chromium.
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect } from 'vitest';
import { obtainChromium } from '../../libs/programs/chromium.js';

const PATIENCE_MS = 45_000;

export const EVENTUALLY = { timeout: PATIENCE_MS, interval: 100 };

/** It resolves no name, so neither a page nor the browser itself can reach past loopback. */
export async function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: await obtainChromium(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}

/** In a profile of its own. `faults` gathers what its tabs throw, and what their policy refuses. */
export async function consolePage(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    locale: 'en-US',
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const [faults, requests] = [[], []];
  context.on('weberror', (error) => faults.push(error.error().message));
  context.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  context.on('request', (request) =>
    requests.push({ url: request.url(), referer: request.headers().referer }),
  );
  return { page: await context.newPage(), faults, requests };
}

/** What axe finds serious or critical. */
export async function seriousFindings(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run()');
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}

/** For an installed copy that runs the demo: the link signs in, and each view is drawn from its own origin. */
export async function expectConsoleToWork(link: string, machines: number): Promise<void> {
  const { origin } = new URL(link);
  expect((await fetch(`${origin}/data/fleet`)).status).toBe(401);
  const browser = await launchBrowser();
  try {
    const { page, faults, requests } = await consolePage(browser);
    await page.goto(link.trim());
    await expect.poll(() => page.locator('.tile.running').count(), EVENTUALLY).toBe(machines);
    await page.locator('.tile').first().click();
    await page.getByRole('table', { name: 'Timeline' }).waitFor();
    await page.goto(`${origin}/past`);
    await page.locator('.chart canvas').first().waitFor();
    await page.goto(`${origin}/cost`);
    await page.getByRole('table', { name: 'By set' }).waitFor();
    expect(faults).toEqual([]);
    expect(requests.filter(({ url }) => !url.startsWith(`${origin}/`))).toEqual([]);
  } finally {
    await browser.close();
  }
}
