import { StoredNetwork } from '../../gen/network/stored.js';
import { resourceKind } from '../common/kind.js';
import { createNetwork, evolveNetwork } from './state.js';

export const networkKind = resourceKind({
  type: 'network',
  create: createNetwork,
  evolve: evolveNetwork,
  stored: StoredNetwork,
  references: { blockedBy: ({ machines }) => machines },
  times: { createAt: 'due', deleteAt: 'due', lookAt: 'due', phaseChangedAt: 'date', searchedAt: 'date' },
});
