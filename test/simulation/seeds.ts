// `npm run simulate` compiles and runs this. Each worker thread takes the next seed that is free.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';

const PROGRESS_EVERY = 100;
/** Nearly all that a run allocates dies young. */
const YOUNG_GENERATION_MB = 192;

if (!isMainThread) {
  const { describeFailure, simulate } = await import('./run.js');
  parentPort.on('message', async ({ seed, traced }) => {
    const { trace, ...outcome } = await simulate(seed);
    const lines = [...(traced ? trace : []), ...(outcome.violation ? [describeFailure(outcome)] : [])];
    parentPort.postMessage({ ...outcome, lines });
  });
}

/** Gives the seeds that failed. */
export async function runSeeds({ from, seeds, jobs, trace }): Promise<number[]> {
  const totals = {};
  const failed = [];
  let [begun, done] = [0, 0];

  async function work(): Promise<void> {
    const resourceLimits = { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB };
    const worker = new Worker(new URL(import.meta.url), { resourceLimits });
    while (begun < seeds) {
      worker.postMessage({ seed: from + begun++, traced: trace });
      const [{ seed, steps, counts, violation, lines }] = await once(worker, 'message');
      for (const [what, count] of Object.entries({ ...counts, step: steps }))
        totals[what] = (totals[what] ?? 0) + count;
      if (lines.length > 0) print(lines.join('\n'));
      if (violation) failed.push(seed);
      if (++done % PROGRESS_EVERY === 0 || done === seeds) {
        const { user, system } = process.cpuUsage();
        print(`${done} seeds, ${failed.length} failed, ${((user + system) / 1e6).toFixed(1)} s of CPU`);
      }
    }
    await worker.terminate();
  }

  await Promise.all(Array.from({ length: Math.min(jobs, seeds) }, work));
  for (const what of Object.keys(totals).sort()) print(`${String(totals[what]).padStart(10)}  ${what}`);
  return failed.sort((a, b) => a - b);
}

const print = (text: string) => process.stdout.write(`${text}\n`);
