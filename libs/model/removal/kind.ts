import { StoredRemovals } from '../../gen/removal/stored.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind } from '../common/kind.js';
import { evolveRemovals, NO_REMOVALS, type Removals } from './state.js';

export const removalsKind = internalKind({
  type: 'removals',
  begin: (event: DomainEvent, { time }: Occasion) => evolveRemovals(NO_REMOVALS, [event], time),
  evolve: (removals: Removals, event: DomainEvent, { time }: Occasion) =>
    evolveRemovals(removals, [event], time),
  evolveAll: (removals: Removals, events: DomainEvent[], { time }: Occasion) =>
    evolveRemovals(removals, events, time),
  stored: StoredRemovals,
  references: {
    held: (held) => Object.values(held).map(({ machine }) => machine),
    grants: (grants) => Object.values(grants).flatMap(({ machine, successor }) => [machine, successor]),
    remediations: (all) => Object.values(all).flatMap(({ machine, check }) => [machine, check]),
  },
  times: { proposedAt: 'date', changedAt: 'date', grantedAt: 'date', requestedAt: 'timer' },
});
