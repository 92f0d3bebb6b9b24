// When a run ends, compares the cloud calls that its tests saw with deploy/policies.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { missingFromPolicies, unusedInPolicies } from './policies.js';
import { RECORD_VARIABLE, recordedCalls } from './record.js';

export default function setup({ vitest }: TestProject) {
  // Vitest's own `config.mode` is "test" whatever --mode says.
  const { mode } = vitest.vite.config;
  // The benchmarks make up call events.
  if (mode === 'bench') return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'drover-calls-'));
  process.env[RECORD_VARIABLE] = folder;

  /** Only all of the main suite, passing, makes every call. */
  const ranWhole = async () => {
    if (mode !== 'test' || vitest.config.testNamePattern) return false;
    const passed = vitest.state.getTestModules().filter((file) => file.ok() && file.state() !== 'queued');
    return passed.length === (await vitest.globTestSpecifications()).length;
  };

  return async () => {
    const calls = recordedCalls(folder);
    rmSync(folder, { recursive: true });
    const whole = await ranWhole();
    const faults = [...missingFromPolicies(calls), ...(whole ? unusedInPolicies(calls) : [])];
    if (faults.length > 0) {
      console.error(['FAIL  deploy/policies', ...faults].join('\n  '));
      process.exitCode = 1;
    } else if (whole) {
      console.log(`deploy/policies matches the ${calls.length} kinds of call that the tests saw.`);
    }
  };
}
