import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { type Aggregate, type ByKind, byKind, kindsIn } from '../../libs/model/fleet/kinds.js';
import { isObserveOnly } from '../../libs/model/fleet/mode.js';
import type { Machine } from '../../libs/model/machine/state.js';
import { nextCloudStep, nextSetStep } from '../../libs/model/queries/next-step.js';
import { MACHINE_FINALIZER } from '../../libs/schema/well-known.js';
import { type Family, gauge } from './family.js';
import { NO_CLOUD_STEPS } from './kinds.js';

const DUE_TIMES: ByKind<number | undefined, Fleet> = {
  Machine: machineDueTime,
  MachineSet: (set) => nextSetStep(set)?.dueAt,
  Launch: ({ closed, retryAt }, fleet) => (closed || isObserveOnly(fleet) ? 0 : retryAt),
  Account: null,
  ...NO_CLOUD_STEPS,
};

/**
 * Read from the log, so they need nothing from a controller that is dead or stuck. The log does not
 * show a call in flight, so a step is briefly overdue in health too: its age is what tells.
 */
export function overdueSeries(fleet: Fleet, now: number): Family[] {
  const kinds = kindsIn(DUE_TIMES).map((kind) => ({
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
export function dueTimeOf(aggregate: Aggregate, fleet: Fleet): number {
  return byKind(DUE_TIMES, aggregate, fleet) ?? 0;
}

function machineDueTime(state: Machine, fleet: Fleet): number {
  // A Machine in a launch waits on the launch's time, and a released one on nothing.
  const released = state.deletion && !state.finalizers.includes(MACHINE_FINALIZER);
  const next = released || fleet.launch(state.claim) ? undefined : nextCloudStep(state);
  return isObserveOnly(fleet) && next?.step !== 'look' ? 0 : (next?.dueAt ?? 0);
}
