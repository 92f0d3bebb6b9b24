// How long 200 VMs take with Azure's limits on, against the least time that the write limit allows.

import { expect, it, onTestFinished } from 'vitest';
import { AZURE } from '../support/clouds.js';
import { untilMachines } from '../support/fleet.js';
import { startStack, until } from '../support/index.js';
import { REAL_DELAYS, report } from './figures.js';
import { sized } from './size.js';

const VMS = sized(200, 3);
/** A NIC and a VM each, from a bucket of 200 writes that refills at 10 a second. */
const LEAST_MS = (Math.max(1, 2 * VMS - 200) / 10) * 1000;

it(`${VMS} VMs are created within 1.08 times the least time`, { timeout: 180_000 }, async () => {
  const stack = await startStack({
    clouds: ['azure'],
    simulator: { rateLimits: true, latencyMs: 50, ...sized({ readLagMs: 500, pendingMs: 2000 }, {}) },
    env: sized(REAL_DELAYS, {}),
  });
  onTestFinished(stack.stop);

  const appliedAt = Date.now();
  await stack.apply(AZURE.machineSet('pool', { replicas: VMS }));
  const created = async () => {
    const puts = await stack.cloud.requests({ action: AZURE.actions.launch });
    const accepted = puts.filter(({ status }) => status === 201);
    return accepted.length === VMS && accepted;
  };
  const puts = await until('every VM', created, { timeoutMs: 120_000, intervalMs: sized(3000, 100) });
  const tookMs = Math.max(...puts.map(({ time }) => time)) - appliedAt;
  await untilMachines(stack, VMS, 'Provisioned', 60_000);

  const calls = await stack.cloud.requests();
  const throttled = calls.filter(({ status }) => status === 429).length;
  report({
    measure: '200 Azure Machines, until the last PUT is accepted',
    value: tookMs / 1000,
    unit: 's',
    atMost: (1.08 * LEAST_MS) / 1000,
    beside: `${(tookMs / LEAST_MS).toFixed(2)} times the floor that the write limit sets; ${calls.length} calls until all were Provisioned`,
  });
  expect(throttled).toBe(0);
});
