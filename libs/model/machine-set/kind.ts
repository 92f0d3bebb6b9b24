import { StoredMachineSet } from '../../gen/machine-set/stored.js';
import { itself, resourceKind } from '../common/kind.js';
import { createMachineSet, evolveMachineSet } from './state.js';

export const machineSetKind = resourceKind({
  type: 'machineSet',
  create: createMachineSet,
  evolve: evolveMachineSet,
  stored: StoredMachineSet,
  references: {
    planned: itself,
    victims: itself,
    arrivals: itself,
    handedBack: itself,
    originUid: itself,
    rollout: ({ stall }) => stall?.machine,
  },
  times: { rolledOutAt: 'date', unpausedAt: 'timer', lookAt: 'due' },
});
