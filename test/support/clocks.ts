import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { makeTempDir, removeDir } from './processes.js';

/** Upsets the clocks of the Node.js processes that get `env`. NATS's stays right. */
export function shiftableClock() {
  const folder = makeTempDir();
  onTestFinished(() => removeDir(folder));
  const file = join(folder, 'clock.json');
  const write = (upset) => {
    writeFileSync(`${file}.new`, JSON.stringify({ aheadMs: 0, suspended: { from: 0, ms: 0 }, ...upset }));
    renameSync(`${file}.new`, file);
  };
  write({});
  return {
    env: { NODE_OPTIONS: `--import ${new URL('shifted-clock.js', import.meta.url)}`, TEST_CLOCK_FILE: file },
    setAhead: (aheadMs: number) => write({ aheadMs }),
    /** Stops the monotonic clock for so long, as a suspend does. */
    suspend: (ms: number) => write({ suspended: { from: Date.now(), ms } }),
  };
}
