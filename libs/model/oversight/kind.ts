import { LogStarted } from '../../gen/drover/v1/log.js';
import { StoredOversight } from '../../gen/oversight/stored.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { internalKind } from '../common/kind.js';
import { evolveOversight } from './state.js';

export const oversightKind = internalKind({
  type: 'oversight',
  begin: (event, occasion) => evolveOversight({ ref: occasion.object, withheld: {} }, event, occasion),
  evolve: evolveOversight,
  stored: StoredOversight,
  references: {},
  times: { correctedAt: 'date', resumedAt: 'date', setForwardAt: 'date', backupTakenAt: 'foreign' },
});

function startLog(event: DomainEvent, { object }: Occasion) {
  return event.$case === 'logStarted' ? { ...event.value, ref: object } : undefined;
}

export const logKind = internalKind({
  type: 'log',
  begin: startLog,
  evolve: (log, event, occasion) => startLog(event, occasion) ?? log,
  stored: LogStarted,
  references: {},
  times: {},
});
