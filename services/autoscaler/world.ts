import type { DrainStage } from '../../libs/gen/drover/v1/log.js';
import type { PodBudget } from '../../libs/kube/disruption.js';
import type { DaemonSet, Node, Pod } from '../../libs/kube/scheduling.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import type { Surroundings } from '../../libs/scheduler/simulation.js';
import type { Priority } from './priorities.js';
import type { Plans } from './solver/problem.js';

/** A direct read of a Node that is being removed, and of its pods. */
export interface Inspection {
  node: Node | undefined;
  pods: Pod[];
  /** Of its drain, when the read began. */
  stage?: DrainStage;
}

export interface ClusterSnapshot {
  /** Of the namespace kube-system. */
  uid: string;
  nodes: Node[];
  /** When the last consistent list of `nodes` began. A watch alone may be silently behind. */
  nodesListedAt: number;
  pods: Pod[];
  daemonSets: DaemonSet[];
  budgets: PodBudget[];
  surroundings: Surroundings;
  hasController(kind: string, namespace: string, name: string): boolean;
  /** The autoscaler may not list CSINodes or CSIDrivers. */
  blindToDrivers?: boolean;
  /** Whether the scheduler checks this CSI driver's storage capacity. */
  tracksCapacity(driver: string): boolean;
  /** Undefined without the priority expander's ConfigMap. */
  priorityTable: { priorities: Priority[]; problem?: string } | undefined;
  /** By the Node's name. */
  inspections: ReadonlyMap<string, Inspection>;
}

/** In milliseconds. */
export interface Tuning {
  scaleUpBackoff: number;
  scaleDownGrace: number;
  schedulerPatience: number;
}

/** Of alike pods that the scheduler has refused, though they seem to fit. */
export interface Sighting {
  since: number;
  pods: number;
  /** A Node that fits them is on its way, so their time has yet to start. */
  awaitsNode: boolean;
  /** The scheduler has refused one of them while the room was there. Otherwise it may not have looked yet. */
  judged: boolean;
}

export interface SchedulerNews {
  /** When it last bound a pod, or refused one in new words. */
  activeAt: number;
  /** The uids of the pods that it has so refused since the last decision. */
  refused: ReadonlySet<string>;
}

/** All that a decision may look at. */
export interface World {
  fleet: Fleet;
  /** Undefined while the cluster's API is out of reach. */
  cluster: ClusterSnapshot | undefined;
  now: number;
  /** Random. Breaks ties. */
  seed: string;
  tuning: Tuning;
  /** The last decision's, by likeness. They are not in the log: to lose them only puts a try off. */
  sightings: ReadonlyMap<string, Sighting>;
  scheduler: SchedulerNews;
  /** The last answers of the search for moves. They are not in the log: to lose them only puts a move off. */
  plans: Plans;
  observeOnly: boolean;
  /** Whether to look for unneeded Nodes, which need not be done for every pending pod. */
  scan: boolean;
}
