// Which Nodes the cluster could do without.

import { type NodeAssessed, NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { isUnneeded } from '../../../libs/model/autoscaler/state.js';
import { nodesInMoves } from '../../../libs/model/queries/moves.js';
import { isLeaving } from '../../../libs/model/queries/removals.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { describeStranded, type Stranded } from '../../../libs/scheduler/move.js';
import type { DecisionBuilder } from '../decision.js';
import { drainInSimulation, drainingHostOf, type Forecast } from '../forecast.js';
import { Reserve } from '../headroom/reserve.js';
import { describeShortage } from '../headroom/room.js';
import type { Wanted } from '../headroom/wanted.js';
import type { ClusterState } from '../state/cluster-state.js';
import { whyKeptByDispute } from '../state/disputes.js';
import { type Group, inState } from '../state/groups.js';
import { mustLeave } from '../state/pods.js';
import { amountsOfNode, brokenMinimum, plus, SKIP_REASONS, type Totals } from '../state/totals.js';
import { blockerAmong, whyProtected } from './blockers.js';
import { type Candidate, verdictsOn } from './due.js';
import { whyKept } from './guards.js';
import { utilizationOf } from './utilization.js';
import { isUnderWay } from './verdicts.js';

/** Bounds the time of a scan. The others get their turn as these go. */
const MAX_MOVES = 200;

type Finding = { verdict: NodeVerdict; detail: string };

/** The unneeded Nodes can all go together, and are left cordoned in the forecast. A Node that `isLeftToMoves` goes only if it is empty or not ready. */
export function assess(
  clusterState: ClusterState,
  { forecast, wanted }: { forecast: Forecast; wanted: Wanted[] },
  isLeftToMoves: (candidate: Candidate) => boolean,
  decision: DecisionBuilder,
): NodeAssessed[] {
  const { groups, cluster, leaving, options, now } = clusterState;
  const spare = new Map(groups.map((group) => [group, spareReplicas(group, clusterState)]));
  let totals = cluster.nodes
    .filter((node) => !leaving.has(node))
    .reduce<Totals>((sum, node) => plus(sum, amountsOfNode(node)), new Map());
  let moves = 0;
  keepLeavingInView(clusterState, forecast);
  const reserve = new Reserve(wanted, clusterState, forecast);
  /** If one empty Node of a set is needed for a Headroom, so are its others that have the room. */
  const keptEmpty = new Map<Group, Wanted>();

  function headroomNeeding({ group, node, empty }: Candidate, moving: Pod[]): Wanted | undefined {
    const known = empty ? keptEmpty.get(group) : undefined;
    const short = known ?? reserve.shortWithout(node, moving);
    if (short && empty) keptEmpty.set(group, short);
    moves += Number(!known);
    return short;
  }

  function judge(candidate: Candidate): Finding {
    const { group, node, pods, empty, detail } = candidate;
    const kept = whyProtected(node, clusterState) ?? whyKept(candidate.machine);
    if (kept) return { verdict: NodeVerdict.ANNOTATED, detail: kept };
    if ((spare.get(group) ?? 0) <= 0)
      return {
        verdict: NodeVerdict.SET_AT_MINIMUM,
        detail: `its set needs it for the minimum of ${group.bounds.min}`,
      };
    const minimum = brokenMinimum(amountsOfNode(node), totals, options);
    if (minimum) {
      const reason = SKIP_REASONS[minimum];
      if (reason) decision.skipped.push({ direction: 'down', reason });
      return {
        verdict: NodeVerdict.CLUSTER_AT_MINIMUM,
        detail: `the cluster needs it for its minimum of ${minimum}`,
      };
    }
    const blocker =
      blockerAmong(pods, clusterState) ?? whyKeptByDispute(node.metadata.name, pods, clusterState);
    if (blocker) return { verdict: NodeVerdict.BLOCKED_BY_POD, detail: blocker };
    if (!empty && candidate.ready && isLeftToMoves(candidate))
      return { verdict: NodeVerdict.NEEDED, detail: '' };
    const moving = forecast.simulation
      .podsOn(node.metadata.name)
      .filter((pod) => mustLeave(pod, options, now));
    const atStake = reserve.isAtStake(node, moving);
    if ((!empty || (atStake && !keptEmpty.has(group))) && moves >= MAX_MOVES)
      return { verdict: NodeVerdict.NEEDED, detail: '' };
    const { stranded, short } = tryToEmpty(
      node,
      clusterState,
      forecast,
      atStake ? () => headroomNeeding(candidate, moving) : undefined,
    );
    if (stranded) {
      const verdict = stranded.returns ? NodeVerdict.BLOCKED_BY_POD : NodeVerdict.NO_ROOM;
      return { verdict, detail: describeStranded(stranded) };
    }
    if (short) return { verdict: NodeVerdict.HEADROOM, detail: describeShortage(short) };
    if (atStake) reserve.moveOn();
    else moves += Number(!empty);
    spare.set(group, (spare.get(group) ?? 0) - 1);
    totals = plus(totals, amountsOfNode(node), -1);
    return { verdict: NodeVerdict.UNNEEDED, detail };
  }

  const judged = candidatesOf(clusterState, forecast).map((candidate) => ({
    candidate,
    ...judge(candidate),
  }));
  const kept = judged
    .filter((each) => !isUnneeded(each))
    .map(({ candidate: { machine, node }, ...finding }) => ({
      machine: machine.ref,
      node: node.metadata.name,
      ...finding,
    }));
  const unneeded = judged.filter(isUnneeded).map(({ candidate }) => candidate);
  return [...kept, ...verdictsOn(unneeded, clusterState, decision)];
}

/** How many Nodes the set can lose. A Machine that has no Node does not make up for one that has. */
export function spareReplicas({ set, members, bounds }: Group, { fleet }: ClusterState): number {
  const going = members.filter(({ machine }) => isLeaving(machine, fleet));
  return Math.min(set.spec.replicas, members.filter(({ node }) => node).length) - going.length - bounds.min;
}

/** The underused Nodes. Those that have waited longest keep their place, so that verdicts do not flap. */
function candidatesOf(clusterState: ClusterState, { simulation, displaced }: Forecast): Candidate[] {
  const { fleet, recorded, leaving, options, now } = clusterState;
  const inMoves = nodesInMoves(fleet);
  const candidates = clusterState.groups
    .filter(({ rollingOut }) => !rollingOut)
    .flatMap((group) =>
      inState(group.members, 'ready', 'unready').flatMap(
        ({ machine, node, state: reached }): Candidate | [] => {
          if (
            !node ||
            leaving.has(node) ||
            inMoves.has(node.metadata.name) ||
            asksForRelease(machine.annotations) ||
            machine.node?.uid !== node.metadata.uid
          )
            return [];
          const pods = [...simulation.podsOn(node.metadata.name), ...(displaced.get(node) ?? [])];
          const known = recorded.verdicts[machine.ref.uid];
          if (known && isUnderWay(known, fleet)) return [];
          const since = known && isUnneeded(known) ? known.since : now;
          const empty = !pods.some((pod) => mustLeave(pod, options, now));
          return {
            group,
            machine,
            node,
            ready: reached === 'ready',
            pods,
            empty,
            since,
            ...utilizationOf(node, pods, group, clusterState),
          };
        },
      ),
    );
  return candidates
    .filter(({ underused }) => underused)
    .sort(
      (a, b) =>
        Number(a.ready) - Number(b.ready) ||
        Number(b.empty) - Number(a.empty) ||
        a.since - b.since ||
        a.pods.length - b.pods.length,
    );
}

/** Leaves the Node cordoned and empty in the simulation, unless that strands a pod or `headroom` gives one that needs it. */
function tryToEmpty(
  node: Node,
  clusterState: ClusterState,
  forecast: Forecast,
  headroom?: () => Wanted | undefined,
): { stranded?: Stranded; short?: Wanted } {
  const { simulation, displaced, homeless } = forecast;
  const pod = displaced.get(node)?.find((each) => homeless.has(each));
  if (pod) return { stranded: { pod, returns: false } };
  const drain = (keep: boolean) =>
    simulation.attempt(
      () => drainInSimulation(node, simulation.podsOn(node.metadata.name), clusterState, forecast),
      (stranded) => keep && !stranded,
    );
  const stranded = drain(!headroom);
  if (stranded || !headroom) return { stranded };
  const short = headroom();
  return short ? { short } : { stranded: drain(true) };
}

/** The Nodes that are leaving are still domains of a spread, and the pods that they still have need room. */
function keepLeavingInView(clusterState: ClusterState, forecast: Forecast): void {
  const { leaving, evacuating, podsByNode } = clusterState;
  const { simulation, displaced } = forecast;
  for (const node of leaving)
    if (!simulation.hasHost(node.metadata.name)) simulation.addHost(drainingHostOf(node, clusterState), []);
  for (const node of leaving) {
    const pods =
      evacuating.has(node) || displaced.has(node) ? [] : (podsByNode.get(node.metadata.name) ?? []);
    if (pods.length > 0) drainInSimulation(node, pods, clusterState, forecast, true);
  }
}
