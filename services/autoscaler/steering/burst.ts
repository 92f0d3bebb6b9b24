// How long pods that turn pending together are gathered into one scale-up.

import { isDaemon, isUnprocessed } from '../../../libs/kube/pods.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { choosesSizes } from '../../../libs/resources/instance-types.js';
import { readNodeGroup } from '../../../libs/resources/node-group.js';
import { optionsOf } from '../options.js';

/** A steady stream of pods puts a decision off by at most this many settling windows. */
const MAX_WINDOWS = 3;
/** Nodes that are bought for a burst piece by piece cost more, and only evictions could mend that. */
const MAX_WINDOWS_BY_PRICE = 75;
/** With so many pods the pause that ends a burst is one window longer, up to `LONGEST_PAUSE` in all. */
const PODS_PER_WINDOW = 3;
const LONGEST_PAUSE = 5;
/** How often a first pod looks whether the signs of others have gone. */
const LOOK_EVERY_MS = 5;

/**
 * Why a decision is needed. A pod that is `packed` by price, or whose Node may be `sized` for it, shares that
 * Node with those that follow it. One that `took` room that is kept is already running. So only one that is
 * `pending` gains by haste.
 */
export type Need = 'pending' | 'sized' | 'packed' | 'took';

export function needOfPendingPod(fleet: Fleet): Need {
  if (optionsOf(fleet)?.optimizeCost) return 'packed';
  const isSizing = ({ annotations }: MachineSet) =>
    choosesSizes(annotations) && readNodeGroup(annotations).bounds;
  return fleet.machineSets().some(isSizing) ? 'sized' : 'pending';
}

export class Burst {
  readonly #windowMs: number;
  /** The signs that more pods are coming, by uid, and since when each has stood. */
  readonly #signs = new Map<string, number>();
  #open: { since: number; until: number; pods: number; byPrice: boolean; isLone: boolean } | undefined;
  #lastPendingAt = Number.NEGATIVE_INFINITY;

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  add(now: number, need: Need): void {
    const byPrice = need === 'packed';
    const isLone = need === 'pending' && !this.#open && now - this.#lastPendingAt >= this.#windowMs;
    if (need !== 'took') this.#lastPendingAt = now;
    const { since = now, until = now, pods = 0, byPrice: wasByPrice = false } = this.#open ?? {};
    const pause = byPrice ? Math.min(LONGEST_PAUSE, 1 + pods / PODS_PER_WINDOW) : 1;
    const limit = since + this.#windowMs * (byPrice ? MAX_WINDOWS_BY_PRICE : MAX_WINDOWS);
    const next = Math.min(now + Math.round(pause * this.#windowMs), limit);
    this.#open = {
      since,
      until: Math.max(until, next),
      pods: pods + 1,
      byPrice: byPrice || wasByPrice,
      isLone,
    };
  }

  /** The only pod that waits is the first after a pause. */
  get isLone(): boolean {
    return this.#open?.isLone ?? false;
  }

  /** A pod that the scheduler has yet to look at may be the next. */
  notePod(before: Pod | undefined, after: Pod | undefined, now: number): void {
    const uid = (after ?? before)?.metadata.uid ?? '';
    this.noteSign(uid, after !== undefined && isUnprocessed(after) && !isDaemon(after), now);
  }

  noteSign(uid: string, stands: boolean, now: number): void {
    if (!stands) this.#signs.delete(uid);
    else if (!this.#signs.has(uid)) this.#signs.set(uid, now);
  }

  /** No decision is made before this. It is to be asked again then. */
  endsAt(now: number): number {
    if (!this.#open) return 0;
    const { since, until, byPrice, isLone } = this.#open;
    const longest = this.#windowMs * MAX_WINDOWS_BY_PRICE;
    // An old sign is of something that is stuck, such as a ReplicaSet over its quota.
    const isMoreComing = () => [...this.#signs.values()].some((at) => at > now - longest);
    if (isLone) return isMoreComing() ? Math.min(now + LOOK_EVERY_MS, until) : since;
    return byPrice && isMoreComing()
      ? Math.max(until, Math.min(now + this.#windowMs, since + longest))
      : until;
  }

  close(): void {
    this.#open = undefined;
  }
}
