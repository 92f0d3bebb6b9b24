// A search for moves and its answer, as plain data, so that another thread can do the work.
import type { PersistentVolume, Pod, StorageClass, VolumeClaim } from '../../../libs/kube/scheduling.js';
import type { Choice, Load, Priced } from '../../../libs/planner/types.js';
import type { Host } from '../../../libs/scheduler/host.js';

export interface Site {
  host: Host;
  /** They end with the Node. */
  fixed: Pod[];
  moving: Pod[];
  /** Unset for a Node that takes no pods and does not go. */
  terms?: Priced & { market: Choice['market']; priority: number; stays?: string };
}

export interface Offer extends Choice {
  /** Of its set. A pod moves to no new Node of a lower one than it is on. */
  priority: number;
}

/** As the planner's `Limit`, by a choice's id and a Node's name. */
export interface Bound {
  room: number;
  takes: ReadonlyMap<string, number>;
  frees: ReadonlyMap<string, number>;
  /** Set for a maximum, which must also hold while the old and the new Nodes run side by side. */
  duringOverlap: boolean;
}

/** The part of the cluster's that the pods refer to. */
export interface KnownSurroundings {
  namespaces: Map<string, Record<string, string> | undefined>;
  claims: Map<string, VolumeClaim | undefined>;
  volumes: Map<string, PersistentVolume | undefined>;
  classes: Map<string, StorageClass | undefined>;
}

export interface Problem {
  sites: Site[];
  offers: Offer[];
  bounds: Bound[];
  surroundings: KnownSurroundings;
  /** How many plans are made, each for the cluster that the last one leaves. */
  rounds: number;
}

export interface FoundMove {
  remove: string[];
  add: { choice: string; load: Load }[];
  destinations: { node: string; load: Load }[];
  pods: number;
}

export interface Solution {
  moves: FoundMove[];
  /** For people, by the Node's name. */
  stays: Record<string, string>;
}

export type Solver = (problem: Problem) => Promise<Solution>;

/** The first may remove any Node. The second removes only those whose time has come. */
export type Scope = 'all' | 'ripe';

export interface Plan extends Solution {
  /** Equal for equal problems. */
  key: string;
  /** No scan has seen it yet. */
  isNew: boolean;
}

export type Plans = Partial<Record<Scope, Plan>>;

/** A plan that came while the scan was being committed is still new. */
export function afterScan(plans: Plans, seen: Plans): Plans {
  const aged = (scope: Scope) => {
    const plan = plans[scope];
    return plan && { [scope]: plan.isNew && plan === seen[scope] ? { ...plan, isNew: false } : plan };
  };
  return { ...aged('all'), ...aged('ripe') };
}
