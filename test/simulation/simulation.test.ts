import './safeguards.js';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { featuresOf } from './features.js';
import { describeFailure, simulate } from './run.js';
import { remove } from './safeguards.js';
import { FAULTS, World } from './world.js';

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

it.each([
  ['client token', /^P3: .* has two VMs/, ({ cluster }) => !cluster],
  ['due-time check', /^P2: .* before it is due/, ({ cluster }) => !cluster],
  ['id canonicalisation', /^P6: the VM of heir was given up for lost/, ({ cluster }) => !cluster],
  ['control plane rule', /^P7: .* leaves the control plane/, ({ controlPlane }) => controlPlane],
  [
    'live-Node rule',
    /^P7: .* and its Node reports in/,
    ({ deniedVms }, rates) => deniedVms && rates['VM denied'] > 0.2,
  ],
  ['check for gaps', /^P8: .* on a log that lacks commits/, ({ damage }) => damage],
])('catches the removal of the %s', async (safeguard, violation, suits) => {
  onTestFinished(() => remove(undefined));
  const seeds = Array.from({ length: 3000 }, (_, seed) => seed).filter((seed) => {
    const { features, rates } = new World(seed, featuresOf(seed));
    return suits(features, rates);
  });
  let report = '';
  for (const seed of seeds.slice(0, 50)) {
    remove(safeguard);
    // A broken controller may also spin, so a seed that shows nothing early is given up.
    const outcome = await simulate(seed, 5000);
    if (!violation.test(outcome.violation)) continue;
    report = describeFailure(outcome);
    break;
  }
  expect(report).toMatch(/^Seed (\d+) .*\nReplay it: npm run simulate -- --from \1 --seeds 1/);
});
