import { StoredLaunch } from '../../gen/launch/stored.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind } from '../common/kind.js';
import { createLaunch, evolveLaunch, type Launch } from './state.js';

export const launchKind = internalKind({
  type: 'launch',
  begin: (event, occasion) =>
    event.$case === 'launchSealed' ? createLaunch(event.value, occasion) : undefined,
  evolve: (launch: Launch, event: DomainEvent, { time }: Occasion) => evolveLaunch(launch, event, time),
  stored: StoredLaunch,
  shared: ['requestJson'],
  // It keeps its members only while it is kept itself, which fleet/forget.ts decides.
  references: { members: () => [], slots: () => [] },
  // A cloud's token ages while this host sleeps, so `sealedAt` is no timer.
  times: { sealedAt: 'date', searchingSince: 'timer' },
});
