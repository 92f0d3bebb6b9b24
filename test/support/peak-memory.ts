import { expect } from 'vitest';
import type { Stack } from './stack.js';

/** Prints KiB. Linux's maxRSS also counts what the parent held when it started the process. */
const REPORT_PEAK = `
import { existsSync, readFileSync } from 'node:fs';
process.on('exit', () => {
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  console.error('peak', /VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS);
});`;

/** Runs a command that must succeed, and gives the most bytes that it held in memory. */
export async function peakMemoryOf(stack: Pick<Stack, 'cli'>, args: string[]): Promise<number> {
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`;
  const { code, stderr } = await stack.cli(args, { env: { NODE_OPTIONS } });
  expect(code, stderr).toBe(0);
  return Number(/peak (\d+)/.exec(stderr)[1]) * 1024;
}
