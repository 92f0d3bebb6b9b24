// The memory that a backup and a restore need, with 10,000 live Machines and a month of churn in the log.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startLongLog } from '../support/long-log.js';
import { peakMemoryOf } from '../support/peak-memory.js';
import { report, secondsFor } from './figures.js';
import { sized } from './size.js';

const MEGABYTE = 1e6;

it('backs up and restores a million commits in 200 MB', { timeout: 3_600_000 }, async () => {
  const stack = await startLongLog({ machines: sized(10_000, 2), commits: sized(1_000_000, 1000) });
  onTestFinished(stack.stop);
  const commits = await stack.logLength();
  const file = join(stack.dataDir, 'month.backup');
  const measure = async (command: string, ...options: string[]) => {
    let bytes = Number.NaN;
    const seconds = await secondsFor(async () => {
      bytes = await peakMemoryOf(stack, [command, file, ...options]);
    });
    report({
      measure: `Peak RSS of \`${['drover', command, ...options].join(' ')}\``,
      value: bytes / MEGABYTE,
      unit: 'MB',
      atMost: 200,
      beside: `${seconds.toFixed(0)} s; ${commits} commits in a file of ${Math.round(statSync(file).size / MEGABYTE)} MB`,
    });
  };
  await measure('backup');
  await measure('restore', '--replace');
  // A restore adds the commits that raise the epoch and hold every write.
  expect(await stack.logLength()).toBe(commits + 2);
});
