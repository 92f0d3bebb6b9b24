// The fleet and the cluster, put side by side. Every step of a decision reads this.

import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Autoscaler } from '../../../libs/model/autoscaler/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { accountOfSet } from '../../../libs/model/queries/prices.js';
import { isLeaving, namedVictimsOf } from '../../../libs/model/queries/removals.js';
import { autoscalerGrantOf } from '../../../libs/model/queries/scale-down.js';
import { choosesSizes } from '../../../libs/resources/instance-types.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { Options } from '../options.js';
import type { ClusterSnapshot, World } from '../world.js';
import { isControlPlane, machineOfNode } from './claims.js';
import { type Group, isGroup, type SetState, setStateOf, sizesOf } from './groups.js';
import { type NodeState, nodeStateOf, tooManyUnready, troublesCluster } from './nodes.js';
import type { TemplateContext } from './template.js';
import { amountsOfNode, amountsOfTemplate, plus, type Totals } from './totals.js';
import { volumeLimitsByType } from './volume-limits.js';
import { wantedBy } from './wanted.js';

const KUBELET_MAX_PODS = 110;

export interface ClusterState extends World {
  cluster: ClusterSnapshot;
  options: Options;
  /** What the log holds of earlier decisions. */
  recorded: Autoscaler;
  sets: SetState[];
  groups: Group[];
  nodeStates: ReadonlyMap<Node, NodeState>;
  /** The Nodes of Machines that are being deleted, or soon will be. */
  leaving: ReadonlySet<Node>;
  /** Those of them that are being emptied, and may yet stay. */
  evacuating: ReadonlySet<Node>;
  /** The worker Nodes that belong to no Machine. */
  unclaimed: Node[];
  /** By the Node's name. Pods without one are under "". */
  podsByNode: ReadonlyMap<string, Pod[]>;
  /** Of every Node, and of those that are on their way. */
  totals: Totals;
  healthy: boolean;
}

export function clusterStateOf(world: World, cluster: ClusterSnapshot, options: Options): ClusterState {
  const { fleet, now } = world;
  const recorded = autoscalerOf(fleet);
  const liveSets = fleet.machineSets().filter(({ deletion }) => !deletion);
  const retired = new Set(liveSets.flatMap((set) => namedVictimsOf(set, fleet).map(({ ref }) => ref.uid)));
  const claimed = new Map<string, Node>();
  const leaving = new Set<Node>();
  const evacuating = new Set<Node>();
  const unclaimed: Node[] = [];
  for (const node of cluster.nodes) {
    const machine = machineOfNode(node, fleet);
    if (!machine) {
      if (!isControlPlane(node)) unclaimed.push(node);
      continue;
    }
    const { uid } = machine.ref;
    if (!claimed.has(uid) || machine.node?.uid === node.metadata.uid) claimed.set(uid, node);
    if (isLeaving(machine, fleet) || retired.has(uid) || machine.drain) leaving.add(node);
    if (!machine.deletion && (machine.drain || autoscalerGrantOf(machine, fleet))) evacuating.add(node);
  }

  const [anyNode] = claimed.values();
  const usualPods = (anyNode && hostOf(anyNode).allocatable.pods) || KUBELET_MAX_PODS;
  const podsByNode = groupBy(cluster.pods, ({ spec }) => spec.nodeName ?? '');
  const context: TemplateContext = {
    options,
    daemonSets: cluster.daemonSets,
    podsByNode,
    usualPods,
    volumeLimitsOf: (node) => cluster.surroundings.volumeLimits(node),
    usualVolumeLimits: volumeLimitsByType(cluster, recorded),
    isWanted: wantedBy(podsByNode.get('') ?? [], cluster.surroundings),
    witnessesFor: (set) =>
      choosesSizes(set.annotations)
        ? judged.flatMap((each) =>
            accountOfSet(each.set).provider === accountOfSet(set).provider ? each.witnesses : [],
          )
        : [],
  };
  const judged = liveSets.map((set) => sizesOf(set, claimed, world, context));
  const sets = judged.map((sizes) => setStateOf(sizes, world, context));

  const nodeStates = new Map<Node, NodeState>();
  let totals: Totals = new Map();
  for (const { members, sizes, upcoming } of sets) {
    for (const [template, { length }] of groupBy(upcoming, (each) => each.template))
      if (template) totals = plus(totals, amountsOfTemplate(template), length);
    for (const { machine, node, state: reached } of members) {
      if (!node) continue;
      const template = reached === 'notStarted' && sizes.templateOfMachine(machine);
      nodeStates.set(node, reached as NodeState);
      // A Node that is starting may not show its GPUs yet.
      totals = plus(totals, template ? amountsOfTemplate(template) : amountsOfNode(node));
    }
  }
  for (const node of cluster.nodes.filter((each) => !nodeStates.has(each))) {
    nodeStates.set(node, nodeStateOf(node, undefined, options, now));
    totals = plus(totals, amountsOfNode(node));
  }
  const unready = cluster.nodes.filter(
    (node) =>
      nodeStates.get(node) === 'unready' &&
      !leaving.has(node) &&
      troublesCluster(node, machineOfNode(node, fleet), options, now),
  );

  return {
    ...world,
    cluster,
    options,
    recorded,
    sets,
    groups: sets.filter(isGroup),
    nodeStates,
    leaving,
    evacuating,
    unclaimed,
    podsByNode,
    totals,
    healthy: !tooManyUnready(unready.length, cluster.nodes.length),
  };
}
