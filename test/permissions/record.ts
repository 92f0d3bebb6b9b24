// Notes which cloud calls the tests' actuators make, for global-setup.ts to compare with the policies.
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { Purpose } from '../../libs/gen/drover/v1/cloud.js';

export const RECORD_VARIABLE = 'DROVER_TEST_CALLS_DIR';

export interface Call {
  cloud: string;
  /** Whether it was for a Network, and not for Machines. */
  network: boolean;
  /** Drover goes on without it. */
  optional?: boolean;
  action: string;
}

const noted = new Set<string>();

export function recordCalls(events: CallEvent[]): void {
  const folder = process.env[RECORD_VARIABLE];
  if (!folder) return;
  for (const { account, purpose, action } of events) {
    const line = JSON.stringify({
      cloud: account?.provider,
      network: purpose === Purpose.NETWORK,
      optional: [Purpose.WATCH, Purpose.CHECK, Purpose.OFFERINGS].includes(purpose),
      action,
    });
    if (!noted.has(line)) appendFileSync(join(folder, `${process.pid}.jsonl`), `${line}\n`);
    noted.add(line);
  }
}

export function recordedCalls(folder: string): Call[] {
  const lines = readdirSync(folder).flatMap((file) => readFileSync(join(folder, file), 'utf8').split('\n'));
  return [...new Set(lines)].filter(Boolean).map((line) => JSON.parse(line));
}
