// Each Machine's first commit holds its template, so this log is larger than NATS lets a reader have waiting.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { machineSet, startStack, until } from '../support/index.js';

const REPLICAS = Number(process.env.DROVER_TEST_REPLICAS ?? 1500);
/** Makes the command print the most memory that it held, in KiB. */
const REPORT_PEAK = `--import=data:text/javascript,${encodeURIComponent(
  "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))",
)}`;

it('backs up, restores and looks back on Machines with a 200 KB template', {
  timeout: 600_000 + REPLICAS * 500,
}, async () => {
  const stack = await startStack();
  onTestFinished(stack.stop);
  await Promise.all([stack.kill('metrics'), stack.kill('aws-actuator')]);
  const metadata = { annotations: { notes: randomBytes(150_000).toString('base64') } };
  await stack.apply(machineSet('big', { replicas: REPLICAS, machineSpec: { metadata } }));
  const created = async () => (await stack.get('MachineSet', 'big')).status?.replicas === REPLICAS;
  await until('the Machines', created, { timeoutMs: 300_000, intervalMs: 500 });

  const past = await stack.cli(['get', 'machineset', 'big', '--at', new Date().toISOString(), '-o', 'json']);
  expect(past.stderr).toBe('');
  expect(JSON.parse(past.stdout).status.replicas).toBe(REPLICAS);

  const file = join(stack.dataDir, 'big.backup');
  const { bytes } = (await stack.bus.manager.streams.info('LOG')).state;
  const peakOf = async (...args: string[]) => {
    const { code, stderr } = await stack.cli(args, { env: { NODE_OPTIONS: REPORT_PEAK } });
    expect(code, stderr).toBe(0);
    return Number(/peak (\d+)/.exec(stderr)[1]) * 1024;
  };
  const backingUp = await peakOf('backup', file);
  await stack.terminate('machine-controller');
  const restoring = await peakOf('restore', file, '--replace');
  expect(backingUp).toBeLessThan(bytes);
  expect(restoring).toBeLessThan(bytes);
  await stack.start('machine-controller');
  expect(await created()).toBe(true);
});
