// Asks for a cheaper layout, waits until it has stood for long enough, and records its moves.
import { type NodeAssessed, NodeVerdict } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { MovePlanned } from '../../../libs/gen/drover/v1/move_log.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import { moveRemoving } from '../../../libs/model/queries/moves.js';
import { cooldownEnd } from '../../../libs/model/queries/scale-down.js';
import { MIN_SAVING } from '../../../libs/planner/payback.js';
import { listOf } from '../../../libs/util/text.js';
import { describeMove } from '../../../libs/views/moves.js';
import type { DecisionBuilder } from '../decision.js';
import { MINUTE } from '../options.js';
import type { Plan, Problem, Scope } from '../solver/problem.js';
import type { ClusterState } from '../state/cluster-state.js';
import { keyOf, type Outlook, pose } from './pose.js';
import { pricedMove } from './priced-move.js';
import { rehearse } from './rehearse.js';
import { restEnd } from './rest.js';
import { type Source, sourcesOf, whyForbidden } from './sources.js';

/** Timers that end within this of the first are waited for, so that one plan sees the whole of a fall in demand. */
const TOGETHER_MS = MINUTE;
/** Keeps a commit well below a message's size. The other Nodes' timers run on. */
const MAX_NODES = 200;

const OWN_VERDICTS: NodeVerdict[] = [NodeVerdict.REPLACEABLE, NodeVerdict.NO_MOVE];

export interface Considered {
  verdicts: NodeAssessed[];
  /** To be recorded after the verdicts. */
  moves: MovePlanned[];
}

/** For a scan, once it has taken the unneeded Nodes out of the forecast. */
export function considerMoves(
  clusterState: ClusterState,
  outlook: Outlook,
  decision: DecisionBuilder,
): Considered {
  const { recorded, plans, options } = clusterState;
  if (!options.optimizeCost) return { verdicts: [], moves: [] };
  const asBefore = () => ({ verdicts: standingVerdicts(clusterState), moves: [] });
  // An order goes out first, and changes the cluster.
  if (recorded.moves.length > 0 || decision.hasOrders()) return asBefore();

  const problem = pose(clusterState, outlook, (source) => whyForbidden(source, clusterState));
  const isCurrent = ask('all', problem, clusterState, decision);
  const { all } = plans;
  if (!all) return asBefore();
  const verdicts = verdictsBy(all, problem, clusterState);
  const ripe = ripeAmong(verdicts, clusterState, decision);
  if (ripe.size === 0 || !(isCurrent || plans.ripe?.isNew)) return { verdicts, moves: [] };

  const isWhole = isCurrent && all.moves.every(({ remove }) => remove.every((name) => ripe.has(name)));
  const plan = isWhole ? all : ask('ripe', only(ripe, problem), clusterState, decision) && plans.ripe;
  return { verdicts, moves: plan ? soundMoves(plan, ripe, clusterState, outlook) : [] };
}

export function recordMoves(
  moves: MovePlanned[],
  { observeOnly }: ClusterState,
  decision: DecisionBuilder,
): void {
  for (const move of moves)
    if (observeOnly)
      decision.withheld.push(
        `consolidate ${listOf(move.remove.map(({ node }) => node))}: ${describeMove(move)}`,
      );
    else decision.record('movePlanned', move);
}

/**
 * True if the last plan may be acted on. A busy cluster has always changed by the time that a plan comes, so
 * one that has just come counts too, and is checked again before it is recorded.
 */
function ask(scope: Scope, problem: Problem, { plans }: ClusterState, decision: DecisionBuilder): boolean {
  const key = keyOf(problem);
  if (plans[scope]?.isNew || plans[scope]?.key === key) return true;
  if (!plans.ripe?.isNew) decision.act({ type: 'plan', scope, key, problem });
  return false;
}

function only(ripe: ReadonlySet<string>, problem: Problem): Problem {
  const sites = problem.sites.map((site) => {
    const { host, terms } = site;
    return terms && !ripe.has(host.name)
      ? { ...site, terms: { ...terms, stays: 'its time has not come' } }
      : site;
  });
  return { ...problem, sites };
}

/** So that a restart, or a move of other Nodes, stops no timer. */
function standingVerdicts({ recorded, fleet }: ClusterState): NodeAssessed[] {
  return Object.values(recorded.verdicts).filter(
    ({ verdict, machine }) =>
      OWN_VERDICTS.includes(verdict) && machine && fleet.machine(machine) && !moveRemoving(machine, fleet),
  );
}

function verdictsBy({ moves, stays }: Plan, { sites }: Problem, clusterState: ClusterState): NodeAssessed[] {
  const details = new Map(
    moves.flatMap((found) => {
      const move = pricedMove(found, '', clusterState);
      return move ? found.remove.map((name) => [name, describeMove(move)] as const) : [];
    }),
  );
  return sites.flatMap(({ host: { name: node }, terms }): NodeAssessed | [] => {
    const machine = sourcesOf(clusterState).get(node)?.machine.ref;
    if (!machine || !terms) return [];
    const move = terms.stays ? undefined : details.get(node);
    if (move) return { machine, node, verdict: NodeVerdict.REPLACEABLE, detail: move };
    const detail = terms.stays ?? stays[node];
    return detail ? { machine, node, verdict: NodeVerdict.NO_MOVE, detail } : [];
  });
}

/** The names of the Nodes that may go now. */
function ripeAmong(
  verdicts: NodeAssessed[],
  clusterState: ClusterState,
  decision: DecisionBuilder,
): Set<string> {
  const { now } = clusterState;
  const timers = verdicts.flatMap(({ verdict, node }) => {
    const source = verdict === NodeVerdict.REPLACEABLE && sourcesOf(clusterState).get(node);
    return source ? { node, ripeAt: ripeTimeOf(source, clusterState) } : [];
  });
  const times = timers.map(({ ripeAt }) => ripeAt);
  const first = Math.min(...times);
  const awaited = times.filter((time) => time > now);
  decision.scanAt = Math.min(decision.scanAt, ...awaited);
  if (awaited.some((time) => time <= first + TOGETHER_MS)) return new Set();
  return new Set(timers.filter(({ ripeAt }) => ripeAt <= now).map(({ node }) => node));
}

function ripeTimeOf({ group, machine }: Source, clusterState: ClusterState): number {
  const { fleet, recorded, options, now } = clusterState;
  const known = recorded.verdicts[machine.ref.uid];
  const since = known?.verdict === NodeVerdict.REPLACEABLE ? known.since : now;
  return Math.max(
    Math.max(since, resumedAt(fleet)) + group.options.unneededTime,
    (group.record?.grownAt ?? 0) + options.delayAfterAdd,
    cooldownEnd(fleet),
    restEnd(clusterState),
  );
}

/** Those that still pay, and would still leave no pod without a place. */
function soundMoves(plan: Plan, ripe: ReadonlySet<string>, clusterState: ClusterState, outlook: Outlook) {
  let nodes = 0;
  const moves = plan.moves.flatMap((found, index) => {
    const move = pricedMove(found, `${clusterState.fleet.position + 1}-${index + 1}`, clusterState);
    if (!move || move.hourlySaving < MIN_SAVING || !found.remove.every((name) => ripe.has(name))) return [];
    nodes += found.remove.length;
    return nodes <= MAX_NODES ? move : [];
  });
  return [...rehearse(moves, clusterState, outlook)].flatMap(([move, outcome]): MovePlanned | [] => {
    if (!('order' in outcome)) return [];
    const place = ({ node }: { node: string }) => outcome.order.indexOf(node);
    return { ...move, remove: move.remove.toSorted((a, b) => place(a) - place(b)) };
  });
}
