// Two commands at once. Each side is a list in memory, which the other run changes in between.
import { expect, it } from 'vitest';
import { machineSet } from '../../test/support/manifests.js';
import { adopt } from './adopt.js';
import { handBack } from './hand-back.js';

const moving = (move: string, more = {}) =>
  machineSet('a', { annotations: { 'drover.dev/move-state': move, ...more } });
const leaving = moving('out', { 'drover.dev/release': 'true' });

/** Drover shows each of `states` in turn, and then stays at the last. */
function parties(clusterSets, states) {
  const writes: string[] = [];
  const sideOf = (sets) => ({
    list: async (kind) => (kind === 'MachineSet' ? sets() : []),
    locate: async () => new Map(),
    ...Object.fromEntries(
      ['create', 'patch', 'delete', 'replaceSpec'].map((verb) => [verb, async () => writes.push(verb)]),
    ),
  });
  const drover = sideOf(() => [states.length > 1 ? states.shift() : states[0]]);
  return { cluster: sideOf(() => clusterSets), drover, timeoutMs: 200, say() {}, warn() {}, writes };
}

it.each([
  ['an adoption does not drop the set that has replaced a copy', adopt, [moving('copy'), moving('in')]],
  [
    'an adoption stops once a hand-back has begun',
    adopt,
    [moving('in'), moving('in'), moving('in'), leaving],
  ],
  ['a hand-back stops once an adoption has begun', handBack, [leaving, moving('in')]],
  [
    'a hand-back does not forget a set that is being adopted again',
    handBack,
    [leaving, leaving, moving('in')],
  ],
])('%s', async (_, move, states) => {
  const both = parties([machineSet('a')], states);
  await expect(move('a', both)).rejects.toThrow('another run has begun');
  expect(both.writes).toEqual([]);
});
