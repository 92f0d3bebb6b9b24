import type { Aggregate } from '../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import { LAUNCH } from '../../libs/model/launch/state.js';
import { nextCloudStep, nextSetStep } from '../../libs/model/queries/next-step.js';
import { MACHINE_FINALIZER } from '../../libs/schema/well-known.js';
import { type Family, gauge } from './family.js';

const KINDS = ['Machine', 'MachineSet', LAUNCH];

/**
 * Read from the log, so they need nothing from a controller that is dead or stuck. The log does not
 * show a call in flight, so a step is briefly overdue in health too: its age is what tells.
 */
export function overdueSeries(fleet: Fleet, now: number): Family[] {
  const kinds = KINDS.map((kind) => ({
    labels: { kind },
    passed: fleet
      .all(kind)
      .map((aggregate) => dueTimeOf(aggregate, fleet))
      .filter((dueAt) => dueAt > 0 && dueAt < now),
  }));
  return [
    gauge(
      'drover_overdue_wakeups',
      'Objects whose delayed step is due and has no outcome yet',
      kinds.map(({ labels, passed }) => ({ labels, value: passed.length })),
    ),
    gauge(
      'drover_oldest_overdue_wakeup_seconds',
      'Time since the earliest of those steps fell due',
      kinds.map(({ labels, passed }) => ({
        labels,
        value: (now - passed.reduce((earliest, dueAt) => Math.min(earliest, dueAt), now)) / 1000,
      })),
    ),
  ];
}

/** 0 if no step waits on a time. Whatever a step's outcome, recording it moves or clears this time. */
export function dueTimeOf({ type, state }: Aggregate, fleet: Fleet): number {
  const observing = isObserveOnly(fleet);
  if (type === 'launch') return state.closed || observing ? 0 : state.retryAt;
  if (type === 'machineSet') return nextSetStep(state)?.dueAt ?? 0;
  if (type !== 'machine') return 0;
  // A Machine in a launch waits on the launch's time, and a released one on nothing.
  const released = state.deletion && !state.finalizers.includes(MACHINE_FINALIZER);
  const next = released || fleet.launch(state.claim) ? undefined : nextCloudStep(state);
  return observing && next?.step !== 'look' ? 0 : (next?.dueAt ?? 0);
}
