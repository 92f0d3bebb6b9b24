// Takes the recorded moves from stage to stage: replacements first, and then the old Nodes become due.
import { NodeVerdict, RemovalKind, RemovalStage } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { MoveStage } from '../../../libs/gen/drover/v1/move_log.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Move } from '../../../libs/model/autoscaler/moves.js';
import { destinationsOf } from '../../../libs/model/queries/moves.js';
import { cooldownEnd } from '../../../libs/model/queries/scale-down.js';
import { likenessOf } from '../../../libs/scheduler/likeness.js';
import { describeMove } from '../../../libs/views/moves.js';
import type { DecisionBuilder } from '../decision.js';
import { blockerAmong } from '../down/blockers.js';
import type { Forecast } from '../forecast.js';
import type { Wanted } from '../headroom/wanted.js';
import { MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import { mustLeave } from '../state/pods.js';
import { type Fault, faultOf, replacementMembers, whyHalted, yetToGo } from './faults.js';
import { buy, whyNoRoomToBuy, withdrawLeftovers } from './purchases.js';
import { rehearse } from './rehearse.js';
import { demandOf, restAfter } from './rest.js';
import { sourcesOf, whyBudgetIsFull, whyUnpriced } from './sources.js';

/** A move begins once fewer Nodes are ahead of it than this share of all, or its new Nodes would idle for long. */
const SHARE_AHEAD = 0.3;
const FEW_AHEAD = 4;
/** A plan that makes no headway for so long is made again. */
const PATIENCE_MS = 30 * MINUTE;

/** Kubernetes dates objects to the second. */
const STAMP_MS = 1000;

interface Situation {
  /** Worked out only if it is asked for. */
  forecast(): Forecast;
  wanted: Wanted[];
  hasPendingPods: boolean;
}

export function followMoves(clusterState: ClusterState, around: Situation, decision: DecisionBuilder): void {
  const { moves, abandoned } = clusterState.recorded;
  if (Object.keys(abandoned).length > 0 && !(around.hasPendingPods && awaitsNodes(around.forecast())))
    withdrawLeftovers(clusterState, decision);
  if (moves.length === 0) return;

  const done = moves.filter((move) => yetToGo(move).length === 0);
  for (const move of done) finish(move, clusterState, decision);
  // A second rest in the same commit would take the place of the first.
  if (done.length > 0 || moves.some((move) => endsIfFaulty(move, clusterState, around, decision))) return;
  // The Nodes of an order do not count yet.
  if (!decision.hasOrders()) advance(clusterState, around, decision);
}

const awaitsNodes = ({ simulation, placed, isComing }: Forecast) =>
  [...placed.values()].some((name) => simulation.hasHost(name) && isComing(simulation.hostNamed(name)));

function finish(move: Move, clusterState: ClusterState, decision: DecisionBuilder): void {
  const { id, hourlySaving, currency } = move;
  const filled = [...destinationsOf(move, clusterState.fleet).keys()];
  decision.record('moveFinished', { id, hourlySaving, currency, filled, demand: demandOf(clusterState) });
}

function endsIfFaulty(
  move: Move,
  clusterState: ClusterState,
  around: Situation,
  decision: DecisionBuilder,
): boolean {
  const halted = whyHalted(move, clusterState);
  if (halted) return abandon(move, { cause: halted }, clusterState, decision, { rests: false });
  if (move.stage === MoveStage.WAITING) return false;
  const fault =
    faultOf(move, clusterState) ?? shortageOf(move, around) ?? stallOf(move, clusterState, decision);
  return fault !== undefined && abandon(move, fault, clusterState, decision);
}

/** A Node would be added for them, which undoes the saving. A pod that was stuck before is not the move's doing. */
function shortageOf(
  { add, destinations, since }: Move,
  { hasPendingPods, forecast }: Situation,
): Fault | undefined {
  const isLikeMoved = (pod: Pod) => [...add, ...destinations].some(({ load }) => likenessOf(pod) in load);
  const isNew = ({ metadata }: Pod) => Date.parse(metadata.creationTimestamp) > since - STAMP_MS;
  const isShort = hasPendingPods && forecast().waiting.some((pod) => isNew(pod) && isLikeMoved(pod));
  return isShort ? { cause: 'pods like those that it moves are pending, and no Node has room' } : undefined;
}

function stallOf(move: Move, clusterState: ClusterState, decision: DecisionBuilder): Fault | undefined {
  const isBusy = move.stage === MoveStage.BUYING ? !isEquipped(move, clusterState, decision) : false;
  const isDraining = [...clusterState.evacuating].some(({ metadata }) =>
    clusterState.recorded.moves.some(({ remove }) => remove.some(({ node }) => node === metadata.name)),
  );
  if (isBusy || isDraining || !hasStalled(move, clusterState, decision)) return undefined;
  return { cause: 'its Nodes got no turn within the limits on removals' };
}

function hasStalled({ since }: Move, { recorded, fleet }: ClusterState, decision: DecisionBuilder): boolean {
  return decision.hasPassed(Math.max(since, recorded.removedAt, cooldownEnd(fleet)) + PATIENCE_MS);
}

/**
 * A drain that has begun to evict may finish, since its pods have their places. The move stays on record until
 * then, and its called-off Nodes hold the cause. Always true.
 */
function abandon(
  move: Move,
  fault: Fault,
  clusterState: ClusterState,
  decision: DecisionBuilder,
  { rests = move.stage !== MoveStage.WAITING } = {},
): true {
  const { cause } = fault;
  const due = yetToGo(move).flatMap(({ machine }) => {
    const known = clusterState.recorded.verdicts[machine?.uid ?? '']?.due;
    return known ? { machine, isEvicting: known.confirmed !== undefined } : [];
  });
  for (const { machine } of due.filter(({ isEvicting }) => !isEvicting))
    decision.record('removalProgressed', {
      machine,
      stage: RemovalStage.CALLED_OFF,
      detail: cause,
      failed: false,
    });
  if (rests) restAfter(move, fault, clusterState, decision);
  if (due.some(({ isEvicting }) => isEvicting)) return true;
  decision.record('moveAbandoned', { id: move.id, cause });
  decision.scanAt = 0;
  return true;
}

function isEquipped(move: Move, clusterState: ClusterState, decision: DecisionBuilder): boolean {
  return replacementMembers(move, clusterState).every((member) => {
    const source = sourcesOf(clusterState).get(member?.node?.metadata.name ?? '');
    const link = member?.machine.node;
    if (!source || !link?.ready || member?.state !== 'ready') return false;
    return decision.hasPassed(link.readinessSince + (source.group.set.spec.minReadySeconds ?? 0) * 1000);
  });
}

/** Moves are emptied in their order. Replacements are bought ahead of that. */
function nextSteps(clusterState: ClusterState, decision: DecisionBuilder): Map<Move, MoveStage> {
  const { recorded, cluster, fleet } = clusterState;
  const steps = new Map<Move, MoveStage>();
  const pauseEnd = Math.max(cooldownEnd(fleet), recorded.rest?.until ?? 0);
  let mayBegin = decision.hasPassed(pauseEnd);
  let [ahead, isNext] = [0, true];
  for (const move of recorded.moves) {
    mayBegin &&= ahead < Math.max(FEW_AHEAD, cluster.nodes.length * SHARE_AHEAD);
    ahead += yetToGo(move).length;
    if (move.stage === MoveStage.EMPTYING) continue;
    const isWaiting = move.stage === MoveStage.WAITING;
    if (isWaiting && mayBegin && move.add.length > 0) steps.set(move, MoveStage.BUYING);
    isNext &&= isWaiting ? mayBegin && move.add.length === 0 : isEquipped(move, clusterState, decision);
    if (isNext) steps.set(move, MoveStage.EMPTYING);
  }
  return steps;
}

function advance(clusterState: ClusterState, around: Situation, decision: DecisionBuilder): void {
  const { moves } = clusterState.recorded;
  const steps = nextSteps(clusterState, decision);
  const [first] = moves;
  if (!first || steps.size === 0) return;
  const wait = first.stage === MoveStage.WAITING ? whyNotYet(first, clusterState) : undefined;
  if (wait) {
    if (hasStalled(first, clusterState, decision)) abandon(first, { cause: wait }, clusterState, decision);
    return;
  }
  const rehearsed = rehearse(moves, clusterState, { forecast: around.forecast(), wanted: around.wanted });
  const buying: Move[] = [];
  for (const [move, stage] of steps) {
    const outcome = rehearsed.get(move);
    const fault =
      (outcome && 'fault' in outcome ? { cause: outcome.fault } : undefined) ??
      (move.stage === MoveStage.WAITING ? whyNotBegun(move, buying, clusterState, around) : undefined);
    if (fault) {
      abandon(move, fault, clusterState, decision);
      break;
    }
    decision.record('moveProgressed', { id: move.id, stage });
    if (stage === MoveStage.BUYING) buying.push(move);
    else makeDue(move, clusterState, decision);
  }
  buy(buying, clusterState, decision);
}

/** Nothing is bought for Nodes that could not go now. */
function whyNotYet({ remove }: Move, clusterState: ClusterState): string | undefined {
  return remove
    .flatMap(({ node }) => sourcesOf(clusterState).get(node) ?? [])
    .map(
      (source) =>
        whyBudgetIsFull(source, clusterState) ??
        blockerAmong(clusterState.podsByNode.get(source.node.metadata.name) ?? [], clusterState),
    )
    .find(Boolean);
}

function whyNotBegun(
  move: Move,
  buying: Move[],
  clusterState: ClusterState,
  around: Situation,
): Fault | undefined {
  const unpriced = move.remove.find(({ node }) => {
    const source = sourcesOf(clusterState).get(node);
    return source && whyUnpriced(source, clusterState);
  });
  const cause = unpriced
    ? `Node ${unpriced.node} has no current price`
    : whyNoRoomToBuy([...buying, move], clusterState);
  return cause ? { cause } : (faultOf(move, clusterState) ?? shortageOf(move, around));
}

function makeDue(move: Move, clusterState: ClusterState, decision: DecisionBuilder): void {
  const { fleet, podsByNode, options, tuning, now } = clusterState;
  const detail = `move ${move.id}: ${describeMove(move)}`;
  for (const { machine, node } of move.remove) {
    const due = {
      kind: RemovalKind.CONSOLIDATED,
      drains: (podsByNode.get(node) ?? []).some((pod) => mustLeave(pod, options, now)),
      graceMs: tuning.scaleDownGrace,
      afterAbort: (machine && fleet.machine(machine)?.abort?.serial) ?? 0,
    };
    decision.record('nodeAssessed', { machine, node, verdict: NodeVerdict.DUE, detail, due });
  }
}
