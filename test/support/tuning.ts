// Settings that make short-lived processes cheaper. Only the main and the soak suite use them.
import { fileURLToPath } from 'node:url';

export const TUNED_VARIABLE = 'DROVER_TEST_TUNED';

const SHORT_LIVED = fileURLToPath(new URL('short-lived.cjs', import.meta.url));
const tuned = Boolean(process.env[TUNED_VARIABLE]);

export const WORKER_FLAGS = ['--require', SHORT_LIVED, '--min-semi-space-size=32'];

export const NODE_TUNING = tuned && {
  NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(SHORT_LIVED)}`,
};

/** Go collects each time the heap has doubled, which a starting control plane's does over and over. */
export const GO_TUNING = tuned && { GOGC: '400' };
