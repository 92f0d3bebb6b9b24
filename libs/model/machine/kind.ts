import { StoredMachine } from '../../gen/machine/stored.js';
import { itself, resourceKind } from '../common/kind.js';
import { createMachine, evolveMachine } from './state.js';

export const machineKind = resourceKind({
  type: 'machine',
  create: createMachine,
  evolve: evolveMachine,
  stored: StoredMachine,
  references: {
    claim: itself,
    discarded: ({ launchId }) => launchId,
    // A successor that has gone is of no more concern.
    abort: () => [],
    leftovers: ({ launchIds }) => launchIds,
    networkWait: ({ network }) => network,
    // An instance only tells where it came from. One survivor would otherwise keep a launch of 500.
    vm: () => [],
  },
  times: {
    clearAt: 'due',
    lookAt: 'due',
    terminateAt: 'due',
    acquiredAt: 'timer',
    stageSince: 'timer',
    evictedAt: 'timer',
    startedAt: 'timer',
    changedAt: 'date',
    hooksChangedAt: 'date',
    messageSince: 'date',
    networkWaitEndedAt: 'date',
    readinessSince: 'date',
    statusChangedAt: 'date',
    podsCreatedUntil: 'foreign',
  },
});
