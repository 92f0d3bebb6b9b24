// What the planner is asked, and what it answers. Prices are for an hour.
import type { Pod } from '../kube/scheduling.js';
import type { Template } from '../scheduler/estimate.js';
import type { Simulation } from '../scheduler/simulation.js';

export interface Priced {
  hourly: number;
  /** A price that ignores small swings. If there is one, moves are judged by it, so that no swing starts one. */
  steadyHourly?: number;
}

/** A way to add a Node. */
export interface Choice extends Priced {
  id: string;
  market: 'on-demand' | 'spot';
  template: Template;
}

/** A Node that exists. The simulation has a host of its name. */
export interface PlannedNode extends Priced {
  name: string;
  /** Those that need another place if it goes. They must be the objects that the simulation holds. */
  pods: readonly Pod[];
  /** Why it may not go. It can still take pods. */
  stays?: string;
}

/**
 * What the new Nodes take, less what the removed ones free, must not exceed `room`. A minimum is the same with
 * negative amounts: its `room` is how far above it the cluster is.
 */
export interface Limit<C = Choice, N = PlannedNode> {
  room: number;
  takes(choice: C): number;
  frees?(node: N): number;
}

/** How many pods of each likeness (`likenessOf`) a Node is to hold in the end. It outlives the pods themselves. */
export type Load = Record<string, number>;

export interface NewNode<C> {
  choice: C;
  /** Its name in the simulation and in `placements`. */
  name: string;
  pods: Pod[];
}

export interface NodesRequest<C extends Choice> {
  /** The new hosts and the placements stay in it. */
  simulation: Simulation;
  /** The pods that no host of the simulation has room for. */
  pods: readonly Pod[];
  /** Of equal ones, the first is taken. */
  choices: readonly C[];
  limits?: readonly Limit<C, never>[];
  namePrefix?: string;
  /** The share of the usual search to make. */
  effort?: number;
}

export interface NodesPlan<C> {
  nodes: NewNode<C>[];
  placements: Map<Pod, string>;
  /** No choice suits them, or a limit is reached. */
  left: Pod[];
  hourly: number;
}

export interface MovesRequest<C extends Choice, N extends PlannedNode> {
  /** It is left as it was. */
  simulation: Simulation;
  /** Every Node that may go or may take pods. Other hosts of the simulation do neither. */
  nodes: readonly N[];
  choices: readonly C[];
  limits?: readonly Limit<C, N>[];
}

export interface Move<C> {
  /** The names of Nodes. They may be drained in any order, once every new Node is ready. */
  remove: string[];
  add: NewNode<C>[];
  placements: Map<Pod, string>;
  /** For each Node that takes pods, old or new, by its name. */
  loads: Map<string, Load>;
  hourlySaving: number;
}

export type Stay =
  | { reason: 'blocked'; detail: string }
  /** No other Node, and no choice, suits this pod. */
  | { reason: 'noPlace'; pod: Pod }
  | { reason: 'takesPods' }
  /** No layout without it was found that saves the minimum, within the limits. */
  | { reason: 'noSaving' };

export interface MovesPlan<C> {
  /** Each is sound once those before it are done. None removes a Node that another adds or fills. */
  moves: Move<C>[];
  stays: Map<string, Stay>;
}
