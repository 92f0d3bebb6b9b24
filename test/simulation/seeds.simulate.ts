// `npm run simulate` runs this, and passes its options in the environment.
import { expect, it } from 'vitest';
import { describeFailure, simulate } from './run.js';

const { from, seeds, trace } = JSON.parse(process.env.SIMULATION);
const PROGRESS_EVERY = 100;

const print = (text: string) => process.stdout.write(`${text}\n`);

it(`seeds ${from} to ${from + seeds - 1} keep the promises`, { timeout: 0 }, async () => {
  const totals = { step: 0 };
  const failed = [];
  for (let done = 1; done <= seeds; done++) {
    const outcome = await simulate(from + done - 1);
    totals.step += outcome.steps;
    for (const [what, count] of Object.entries(outcome.counts)) totals[what] = (totals[what] ?? 0) + count;
    if (trace) print(outcome.trace.join('\n'));
    if (outcome.violation) {
      failed.push(outcome.seed);
      print(describeFailure(outcome));
    }
    if (done % PROGRESS_EVERY === 0 || done === seeds) {
      const { user, system } = process.cpuUsage();
      print(`${done} seeds, ${failed.length} failed, ${((user + system) / 1e6).toFixed(1)} s of CPU`);
    }
  }
  for (const what of Object.keys(totals).sort()) print(`${String(totals[what]).padStart(10)}  ${what}`);
  expect(failed).toEqual([]);
});
