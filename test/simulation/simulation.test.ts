import { describe, expect, it } from 'vitest';
import { describeFailure, simulate } from './run.js';
import { FAULTS } from './world.js';

const QUICK_SEEDS = Array.from({ length: 12 }, (_, seed) => seed);

it('the quick seeds keep the promises and converge, through every kind of fault', async () => {
  const met = new Set();
  for (const seed of QUICK_SEEDS) {
    const outcome = await simulate(seed);
    expect(outcome.violation, describeFailure(outcome)).toBeUndefined();
    for (const what of Object.keys(outcome.counts)) met.add(what);
  }
  expect([...FAULTS, 'instanceTakenOver', 'purge'].filter((what) => !met.has(what))).toEqual([]);
});

it.each([0, 1])('seed %i gives the same trace twice', async (seed) => {
  const { trace } = await simulate(seed);
  expect(trace.length).toBeGreaterThan(100);
  expect((await simulate(seed)).trace).toEqual(trace);
});

describe('catches the removal of', () => {
  it.each([
    ['client token', /^P3: .* (has two VMs|exists, and its launch closed without it)/],
    ['due-time check', /^P2: .* before it is due/],
    ['id canonicalisation', /^P6: the VM of heir was given up for lost/],
  ] as const)('the %s', async (sabotage, violation) => {
    let caught;
    for (let seed = 0; seed < 40 && !caught?.violation; seed += 2) caught = await simulate(seed, sabotage);
    expect(caught.violation).toMatch(violation);
    expect(describeFailure(caught)).toContain(`npm run simulate -- --from ${caught.seed} --seeds 1`);
  });
});
