import { beforeAll, describe, expect, it } from 'vitest';
import { describeFailure, simulate } from './run.js';
import { FAULTS } from './world.js';

const QUICK_SEEDS = [0, 1, 2, 3, 4, 6];

describe('the quick seeds', () => {
  const outcomes = new Map();
  beforeAll(async () => {
    for (const seed of QUICK_SEEDS) outcomes.set(seed, await simulate(seed));
  }, 240_000);

  it('keep the promises, and converge with nothing leaked', () => {
    expect([...outcomes.values()].filter(({ violation }) => violation).map(describeFailure)).toEqual([]);
  });

  // Not all: any change to the product sends each seed down another path.
  it('meet most kinds of fault', () => {
    const met = FAULTS.filter((fault) => [...outcomes.values()].some(({ counts }) => counts[fault]));
    expect(met.length).toBeGreaterThan(FAULTS.length * 0.75);
  });

  it.each([0, 1])('give the same trace when seed %i is run again', async (seed) => {
    const { trace } = await simulate(seed);
    expect(trace.length).toBeGreaterThan(100);
    expect(trace).toEqual(outcomes.get(seed).trace);
  });
});

it.each([
  ['client token', /^P3: .* has two VMs/],
  ['due-time check', /^P2: .* before it is due/],
  ['id canonicalisation', /^P6: the VM of heir was given up for lost/],
] as const)('catches the removal of the %s', async (sabotage, violation) => {
  let report = '';
  for (let seed = 0; seed < 100 && !report; seed += 2) {
    // A broken controller may also spin, so a seed that shows nothing early is given up.
    const outcome = await simulate(seed, sabotage, 2000);
    if (violation.test(outcome.violation)) report = describeFailure(outcome);
  }
  expect(report).toMatch(/^Seed (\d+) .*\nReplay it: npm run simulate -- --from \1 --seeds 1/);
});
