import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { DomainEvent } from '../model/common/events.js';

/** Why something that is called for does not happen yet. Commands that explain show these, and judge nothing anew. */
export interface Wait<Reason extends string = string> {
  reason: Reason;
  /** Those that wait. */
  objects: ObjectRef[];
  /** Unset if it waits for a change, and not for a time. */
  until?: number;
}

export interface Decision<Effect = never> {
  events?: DomainEvent[];
  /** Run once the events are committed. */
  effects?: Effect[];
  wakeAt?: number;
  waits?: Wait[];
}

/** The one place where a delay is honoured (P2): before it is due, there is only a wake-up. */
export function whenDue<Effect>(dueAt: number, now: number, decision: Decision<Effect>): Decision<Effect> {
  return dueAt > now ? { wakeAt: dueAt } : decision;
}

/** Decisions on separate concerns of one object. Events go first: the rest is decided again after them. */
export function together<Effect>(...decisions: Decision<Effect>[]): Decision<Effect> {
  const committing = decisions.find(({ events }) => events?.length);
  if (committing) return committing;
  const effects = decisions.flatMap((decision) => decision.effects ?? []);
  const times = decisions.flatMap(({ wakeAt }) => wakeAt ?? []);
  const waits = decisions.flatMap((decision) => decision.waits ?? []);
  return {
    ...(effects.length > 0 && { effects }),
    ...(waits.length > 0 && { waits }),
    ...(times.length > 0 && { wakeAt: Math.min(...times) }),
  };
}
