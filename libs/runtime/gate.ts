import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { isObserveOnly } from '../model/fleet/mode.js';
import { type Decision, type Wait, whenDue } from './decision.js';

/** A change to a cloud or the cluster, as `drover withheld` lists it. */
export interface Write {
  action: string;
  object: ObjectRef;
  detail: string;
}

export type Withheld = Wait<'ObserveOnly'> & { writes: Write[] };

export interface Step<Effect> extends Decision<Effect> {
  /** What the step would change, now or by what it commits. Asked only while Drover observes. */
  writes(): Write[];
  dueAt?: number;
}

export const ONLY_READS = (): Write[] => [];

export const write = (action: string, object: ObjectRef, detail: string): Write => ({
  action,
  object,
  detail,
});

/**
 * Every step that has an effect passes here. Nothing is committed towards a write that will not happen,
 * since it would be carried out later on facts long out of date.
 */
export function gate<Effect>(
  { writes, dueAt = 0, ...decision }: Step<Effect>,
  { fleet, now }: { fleet: Fleet; now: number },
): Decision<Effect> {
  const held = isObserveOnly(fleet) ? writes() : [];
  if (held.length === 0) return whenDue(dueAt, now, decision);
  const wait: Withheld = { reason: 'ObserveOnly', objects: held.map(({ object }) => object), writes: held };
  return { waits: [wait, ...(decision.waits ?? [])] };
}

export function withheldIn({ waits = [] }: Decision<unknown>): Write[] {
  return waits.flatMap((wait) => (wait.reason === 'ObserveOnly' ? (wait as Withheld).writes : []));
}
