// Module mocks that take one safeguard out of the product. Import this before any of it.
import { vi } from 'vitest';

const sabotage = vi.hoisted(() => ({ removed: undefined as string | undefined, serial: 0 }));

export function remove(safeguard: string | undefined): void {
  Object.assign(sabotage, { removed: safeguard, serial: 0 });
}

vi.mock('../../services/aws-actuator/launch/frozen-request.js', async (original) => {
  const real = await original();
  return {
    ...real,
    attemptOf(...args) {
      const request = real.attemptOf(...args);
      // Given no token, the SDK invents one for each attempt.
      if (sabotage.removed === 'client token') request.ClientToken = `invented-${sabotage.serial++}`;
      return request;
    },
  };
});

vi.mock('../../libs/runtime/decision.js', async (original) => {
  const real = await original();
  return {
    ...real,
    whenDue: (dueAt, now, decision) =>
      sabotage.removed === 'due-time check' ? decision : real.whenDue(dueAt, now, decision),
  };
});

vi.mock('../../libs/providers/provider-id.js', async (original) => {
  const real = await original();
  return {
    ...real,
    canonicalProviderId: (text) =>
      sabotage.removed === 'id canonicalisation' ? text : real.canonicalProviderId(text),
  };
});

vi.mock('../../libs/model/queries/control-plane.js', async (original) => {
  const real = await original();
  return {
    ...real,
    quorumHoldOn: (...args) =>
      sabotage.removed === 'control plane rule' ? undefined : real.quorumHoldOn(...args),
  };
});

vi.mock('../../services/machine-controller/node/testimony.js', async (original) => {
  const real = await original();
  const removed = () => sabotage.removed === 'live-Node rule';
  return {
    ...real,
    testimonyOn: (...args) => (removed() ? { type: 'silent' } : real.testimonyOn(...args)),
    mayStillRun: (...args) => !removed() && real.mayStillRun(...args),
  };
});

// With nothing left of a gap, the reader takes it for the work of compaction.
vi.mock('../../libs/eventlog/ranges.js', async (original) => {
  const real = await original();
  return {
    ...real,
    without: (gap, dispensable) =>
      sabotage.removed === 'check for gaps' && gap.first > 1 ? [] : real.without(gap, dispensable),
  };
});

vi.mock('../../services/machine-controller/removal/proposers.js', async (original) => {
  const real = await original();
  return {
    ...real,
    proposeAll: (world) => ({
      ...real.proposeAll(world),
      ...(sabotage.removed === 'limits' && { limits: [] }),
    }),
  };
});

// A Machine whose removal is only proposed is deleted all the same.
vi.mock('../../services/machine-controller/removal/execute.js', async (original) => {
  const real = await original();
  return {
    ...real,
    decideGranted(machine, world) {
      const held =
        sabotage.removed === 'grant' && world.fleet.all('Removals')[0]?.state.held[machine.ref.uid];
      if (!held) return real.decideGranted(machine, world);
      return {
        events: [
          { $case: 'deletionRequested', value: { cascade: 'CASCADE_BACKGROUND', reason: held.reason } },
        ],
      };
    },
  };
});
