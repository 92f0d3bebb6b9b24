// Which Nodes the cluster could do without.

import { type NodeAssessed, NodeVerdict, RemovalStage } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { type DecisionBuilder, MAX_PER_DECISION } from '../decision.js';
import { type Forecast, largestFirst, needsAnotherNode, placeAll } from '../forecast.js';
import type { ClusterState } from '../state/cluster-state.js';
import { type Group, inState } from '../state/groups.js';
import { mustLeave } from '../state/pods.js';
import { amountsOfNode, brokenMinimum, plus, SKIP_REASONS, type Totals } from '../state/totals.js';
import { blockerAmong, isProtected, SCALE_DOWN_DISABLED } from './blockers.js';
import { whyKept } from './guards.js';
import { type Utilization, utilizationOf } from './utilization.js';

/** Bounds the time of a scan. The others get their turn as these go. */
const MAX_MOVES = 200;

export interface Candidate extends Utilization {
  group: Group;
  machine: Machine;
  node: Node;
  ready: boolean;
  /** Those that are there, and the pending ones that are about to land. */
  pods: readonly Pod[];
  empty: boolean;
  /** When it was first found unneeded. */
  since: number;
}

type Verdict = { verdict: NodeVerdict; detail: string };

/** Records the verdicts that have changed, and gives the unneeded Nodes. They can all go together. */
export function assess(
  clusterState: ClusterState,
  forecast: Forecast,
  decision: DecisionBuilder,
): Candidate[] {
  const { groups, cluster, leaving, options } = clusterState;
  const spare = new Map(groups.map((group) => [group, spareReplicas(group, clusterState)]));
  let totals = cluster.nodes
    .filter((node) => !leaving.has(node))
    .reduce<Totals>((sum, node) => plus(sum, amountsOfNode(node)), new Map());
  let moves = 0;

  function judge(candidate: Candidate): Verdict {
    const { group, node, pods, empty, detail } = candidate;
    if (isProtected(node))
      return { verdict: NodeVerdict.ANNOTATED, detail: `it is annotated ${SCALE_DOWN_DISABLED}` };
    const kept = whyKept(candidate.machine);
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
    const blocker = blockerAmong(pods, clusterState);
    if (blocker) return { verdict: NodeVerdict.BLOCKED_BY_POD, detail: blocker };
    if (!empty && moves >= MAX_MOVES) return { verdict: NodeVerdict.NEEDED, detail: '' };
    const stranded = moveOff(node, clusterState, forecast);
    if (stranded)
      return {
        verdict: NodeVerdict.NO_ROOM,
        detail: `no other Node has room for pod ${qualifiedName(stranded)}`,
      };
    moves += Number(!empty);
    spare.set(group, (spare.get(group) ?? 0) - 1);
    totals = plus(totals, amountsOfNode(node), -1);
    return { verdict: NodeVerdict.UNNEEDED, detail };
  }

  const judged = candidatesOf(clusterState, forecast).map((candidate) => ({
    candidate,
    ...judge(candidate),
  }));
  recordVerdicts(
    judged.map(({ candidate, verdict, detail }) => ({
      machine: candidate.machine.ref,
      node: candidate.node.metadata.name,
      verdict,
      detail,
    })),
    clusterState,
    decision,
  );
  return judged.filter(({ verdict }) => verdict === NodeVerdict.UNNEEDED).map(({ candidate }) => candidate);
}

/** A verdict that is not among these is withdrawn. Timers stop first, since one left running could cost a Node. */
export function recordVerdicts(
  verdicts: NodeAssessed[],
  { recorded }: Pick<ClusterState, 'recorded'>,
  decision: DecisionBuilder,
): void {
  const given = new Set(verdicts.map(({ machine }) => machine?.uid));
  const withdrawn = Object.entries(recorded.verdicts)
    .filter(([uid]) => !given.has(uid))
    .map(([, { machine, node }]) => ({ machine, node, verdict: NodeVerdict.NEEDED, detail: '' }));
  const known = ({ machine }: NodeAssessed) =>
    recorded.verdicts[machine?.uid ?? '']?.verdict ?? NodeVerdict.NEEDED;
  const stopsTimer = (each: NodeAssessed) => Number(known(each) === NodeVerdict.UNNEEDED);
  const changed = [...withdrawn, ...verdicts]
    .filter((each) => each.verdict !== known(each))
    .sort((a, b) => stopsTimer(b) - stopsTimer(a));
  for (const each of changed.slice(0, MAX_PER_DECISION)) decision.record('nodeAssessed', each);
  if (changed.length > MAX_PER_DECISION) decision.scanAt = 0;
}

/** How many Nodes the set can lose. A Machine that has no Node does not make up for one that has. */
export function spareReplicas({ set, members, bounds }: Group, { recorded }: ClusterState): number {
  const going = members.filter(({ machine }) => {
    const stage = recorded.removals[machine.ref.uid]?.stage;
    return stage && stage !== RemovalStage.CALLED_OFF;
  });
  return Math.min(set.spec.replicas, members.filter(({ node }) => node).length) - going.length - bounds.min;
}

/** The underused Nodes. Those that have waited longest keep their place, so that verdicts do not flap. */
function candidatesOf(clusterState: ClusterState, { simulation }: Forecast): Candidate[] {
  const { recorded, leaving, options, now } = clusterState;
  const candidates = clusterState.groups
    .filter(({ rollingOut }) => !rollingOut)
    .flatMap((group) =>
      inState(group.members, 'ready', 'unready').flatMap(
        ({ machine, node, state: reached }): Candidate | [] => {
          if (
            !node ||
            leaving.has(node) ||
            asksForRelease(machine.annotations) ||
            machine.node?.uid !== node.metadata.uid
          )
            return [];
          const pods = [...simulation.podsOn(node.metadata.name)];
          const known = recorded.verdicts[machine.ref.uid];
          const since = known?.verdict === NodeVerdict.UNNEEDED ? known.since : now;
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

/** Takes the Node out of the simulation for good, unless that strands a pod. */
function moveOff(
  { metadata: { name } }: Node,
  clusterState: ClusterState,
  { simulation, isHome }: Forecast,
): Pod | undefined {
  return simulation.attempt(
    () => {
      const pods = simulation.podsOn(name).filter((pod) => needsAnotherNode(pod, clusterState));
      simulation.removeHost(name);
      return placeAll(simulation, largestFirst(pods), isHome)[0];
    },
    (stranded) => !stranded,
  );
}
