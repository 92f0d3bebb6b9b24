import './safeguards.js';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { featuresOf } from './features.js';
import { describeFailure, simulate } from './run.js';
import { remove } from './safeguards.js';
import { FAULTS } from './world.js';

const QUICK_SEEDS = [0, 9, 10, 15, 26];

describe('the quick seeds', () => {
  const outcomes = new Map();
  beforeAll(async () => {
    for (const seed of QUICK_SEEDS) outcomes.set(seed, await simulate(seed));
  }, 240_000);

  it('keep the promises, and come to rest with nothing leaked', () => {
    expect([...outcomes.values()].filter(({ violation }) => violation).map(describeFailure)).toEqual([]);
  });

  it('switch on every feature but a large fleet', () => {
    const unused = Object.keys(featuresOf(0)).filter(
      (name) => !QUICK_SEEDS.some((seed) => featuresOf(seed)[name]),
    );
    expect(unused).toEqual(['large']);
  });

  // Not all: any change to the product sends each seed down another path.
  it('meet most kinds of fault', () => {
    const met = FAULTS.filter((fault) => [...outcomes.values()].some(({ counts }) => counts[fault]));
    expect(met.length).toBeGreaterThan(FAULTS.length * 0.75);
  });

  it.each(QUICK_SEEDS.slice(0, 2))('give the same trace when seed %i is run again', async (seed) => {
    const { trace } = await simulate(seed);
    expect(trace.length).toBeGreaterThan(100);
    expect(trace).toEqual(outcomes.get(seed).trace);
  });
});

it('says how to replay a seed that fails', async () => {
  expect(describeFailure(await simulate(4, { mostSteps: 10 }))).toBe(
    'Seed 4 (aws): no end after 10 steps\nReplay it: npm run simulate -- --from 4 --seeds 1 --trace',
  );
});

// Each run has only the features and faults that bear on the safeguard, so that the first few seeds suffice.
it.each([
  ['client token', /^P3: .* has two VMs/, {}, { 'lost reply': 0.1, 'server error after the effect': 0.1 }],
  ['due-time check', /^P2: .* before it is due/, {}, {}],
  ['id canonicalisation', /^P6: the VM of heir was given up for lost/, {}, {}],
  ['control plane rule', /^P7: .* leaves the control plane/, { cluster: true, controlPlane: true }, {}],
  [
    'live-Node rule',
    /^P7: .* and its Node reports in/,
    { cluster: true, deniedVms: true },
    { 'VM denied': 0.3 },
  ],
  ['grant', /^P7: .* with no grant/, { expiry: true, budgets: true }, {}],
  ['limits', /^P7: .* (the budget .* allows|allows none)/, { rollouts: true, budgets: true }, {}],
  ['check for gaps', /^P8: .* on a log that lacks commits/, { damage: true }, {}],
])(
  'catches the removal of the %s',
  async (safeguard, violation, features, rates) => {
    onTestFinished(() => remove(undefined));
    const found = [];
    for (let seed = 0; seed < 20 && !violation.test(found.at(-1)); seed++) {
      remove(safeguard);
      // A broken controller may also spin, so a seed that shows nothing early is given up.
      found.push((await simulate(seed, { features, rates, mostSteps: 5000 })).violation);
    }
    expect(found).toContainEqual(expect.stringMatching(violation));
  },
  240_000,
);
