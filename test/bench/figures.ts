// How a benchmark reports. scripts/bench.js gathers the figures and prints them.
import { appendFileSync } from 'node:fs';
import { afterEach, expect } from 'vitest';
import { TINY } from './size.js';

interface Figure {
  measure: string;
  value: number;
  unit: string;
  /** The target, if there is one. */
  atMost?: number;
  /** A baseline or a floor from the same run, or what else is needed to read the value. */
  beside?: string;
}

/** The product's own delays, in place of the tests' short ones. */
export const REAL_DELAYS = {
  DROVER_PENDING_REQUEUE: '20s',
  DROVER_RESYNC: '60s',
  DROVER_RETRY_MIN: '1s',
  DROVER_RETRY_MAX: '2m',
};

export const REAL_CLOUD = { rateLimits: true, latencyMs: 50 };

let reported = 0;

afterEach(({ task }) => {
  const count = reported;
  reported = 0;
  if (task.result?.state === 'pass') expect(count, 'the figures that it reported').toBeGreaterThan(0);
});

/** A miss fails the benchmark, after it has taken its other figures. At the tiny size nothing is a miss. */
export function report({ atMost, ...measured }: Figure): void {
  const { measure, value, beside = '' } = measured;
  if (!Number.isFinite(value)) throw new Error(`"${measure}" is ${value}, which is not a number`);
  expect(`${measure}: ${beside}`).not.toMatch(/\b(NaN|undefined|Infinity)\b/);
  reported++;
  const figure: Figure = TINY ? measured : { ...measured, atMost };
  const line = JSON.stringify(figure);
  if (process.env.BENCH_FIGURES) appendFileSync(process.env.BENCH_FIGURES, `${line}\n`);
  else console.log(line);
  if (figure.atMost !== undefined) expect.soft(value, measure).toBeLessThanOrEqual(figure.atMost);
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * share) - 1)];
}

export const median = (values: number[]) => quantile(values, 0.5);

export async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}
