import { expect, it } from 'vitest';
import { removalEvent } from '../../../libs/model/removal/state.js';
import { BYTES_OF, MOST_IN_A_PASS, thoseThatFit } from './commit-size.js';

it.each([
  [20, MOST_IN_A_PASS],
  [400, 500],
])('closes the grants of Machines with names of %i characters %i at a time', (length, count) => {
  const machine = { kind: 'Machine', namespace: 'ns', name: 'm'.repeat(length), uid: 'u'.repeat(36) };
  const events = Array(MOST_IN_A_PASS).fill(
    removalEvent('removalClosed', { machine, outcome: 'it is deleted' }),
  );
  expect(thoseThatFit(events, BYTES_OF.closures)).toHaveLength(count);
});
