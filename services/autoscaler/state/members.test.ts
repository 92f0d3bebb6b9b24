import { expect, test } from 'vitest';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { evolveMachine } from '../../../libs/model/machine/state.js';
import { networkEvent } from '../../../libs/model/network/state.js';
import { MINUTE } from '../options.js';
import { memberWithoutNode } from './members.js';

test('maxNodeProvisionTime starts when the wait for a Network ends', () => {
  const at = (machine, minutes) => memberWithoutNode(machine, 15 * MINUTE, new Fleet(), minutes * MINUTE);
  const created = { ref: { name: 'worker' }, createdAt: 0, failures: {} };
  const waiting = evolveMachine(created, networkEvent('networkAwaited', { phase: 'Provisioning' }), 0);
  expect(at(created, 60).state).toBe('unfilled');
  expect(at(waiting, 60)).toEqual({ machine: waiting, state: 'launching' });

  const free = evolveMachine(waiting, networkEvent('networkWaitEnded', {}), 60 * MINUTE);
  expect(at(free, 74)).toMatchObject({ state: 'launching', deadline: 75 * MINUTE });
  expect(at(free, 75).state).toBe('unfilled');
});

test('no pod waits for a Machine whose Network has failed', () => {
  const created = { ref: { name: 'worker' }, createdAt: 0, failures: {} };
  const waiting = evolveMachine(created, networkEvent('networkAwaited', { phase: 'Failed' }), 0);
  expect(memberWithoutNode(waiting, 15 * MINUTE, new Fleet(), 0)).toMatchObject({
    state: 'unfilled',
    trouble: { code: 'NetworkFailed' },
  });
});
