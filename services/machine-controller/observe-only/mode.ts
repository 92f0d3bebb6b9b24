import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { modeOf } from '../../../libs/model/fleet/mode.js';
import { oversightEvent } from '../../../libs/model/oversight/state.js';

export function onStart(observeOnly: boolean, fleet: Fleet): DomainEvent[] {
  if ((modeOf(fleet).observing ?? false) === observeOnly) return [];
  return [oversightEvent({ $case: observeOnly ? 'observingStarted' : 'observingEnded', value: {} })];
}

/** Empty if Drover is not observe-only. */
export function reasonToObserve(fleet: Fleet): string {
  const { observing, restore } = modeOf(fleet);
  return [
    observing && 'it was started with --observe-only',
    fleet.losses.report,
    restore?.confirmed === false &&
      restore.backupTakenAt > 0 &&
      'a restore awaits "drover restore --confirm"',
  ]
    .filter(Boolean)
    .join(', and ');
}
