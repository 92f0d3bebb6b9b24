import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { type Change, Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { ownerUidOf } from '../../../libs/model/fleet/machine-index.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { CLOCK } from '../../../libs/model/oversight/state.js';

export interface Trace {
  /** Each is among the `topicsOf` any commit that can change what was read. */
  topics: string[];
  /** How many objects were read in bulk. */
  cost: number;
}

const nameTopic = ({ kind, namespace, name }: ObjectName) => `name ${kind}/${namespace}/${name}`;
const CLOCK_TOPIC = nameTopic(CLOCK);

export function topicsOf({ object, before, after }: Change): string[] {
  const owners = [before, after].flatMap((aggregate) => ownerUidOf(machineOf(aggregate)) ?? []);
  return [
    nameTopic(object),
    `uid ${object.uid}`,
    `kind ${object.kind}`,
    ...(before && after ? [] : [`life ${object.uid}`]),
    ...owners.map((uid) => `owner ${uid}`),
  ];
}

/**
 * Notes what a view reads, so that no list of what depends on what has to be kept in step with the views.
 * A view must read through these methods, or through others that call them.
 */
export class TracedFleet extends Fleet {
  #trace: Trace | undefined;

  trace<T>(read: () => T): [T, Trace] {
    // A correction of the clock can change any object.
    const trace = { topics: [CLOCK_TOPIC], cost: 0 };
    this.#trace = trace;
    try {
      return [read(), trace];
    } finally {
      this.#trace = undefined;
    }
  }

  /** Unlike `withUid`, it does not make the reader depend on the object's state. */
  refOf(uid: string): ObjectRef | undefined {
    this.#trace?.topics.push(`life ${uid}`);
    return super.withUid(uid)?.state.ref;
  }

  override get(name: ObjectName & { uid?: string }): Aggregate | undefined {
    this.#trace?.topics.push(nameTopic(name));
    return super.get(name);
  }

  override withUid(uid: string): Aggregate | undefined {
    this.#trace?.topics.push(`uid ${uid}`);
    return super.withUid(uid);
  }

  override ownedBy(ownerUid: string): Machine[] {
    return this.#inBulk(`owner ${ownerUid}`, super.ownedBy(ownerUid));
  }

  override countOwnedBy(ownerUid: string): number {
    this.#trace?.topics.push(`owner ${ownerUid}`);
    return super.countOwnedBy(ownerUid);
  }

  override all(kind: string): Aggregate[] {
    return this.#inBulk(`kind ${kind}`, super.all(kind));
  }

  override machines(): Machine[] {
    return this.#inBulk('kind Machine', super.machines());
  }

  #inBulk<T>(topic: string, found: T[]): T[] {
    if (this.#trace) {
      this.#trace.topics.push(topic);
      this.#trace.cost += found.length;
    }
    return found;
  }
}
