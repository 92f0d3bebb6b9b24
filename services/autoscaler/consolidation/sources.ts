// Which Nodes a move may remove, and why the others stay.
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import { type Price, priceOf } from '../../../libs/model/queries/prices.js';
import { remediationOf } from '../../../libs/model/queries/removals.js';
import { amountOf, reasonsHeldBy } from '../../../libs/resources/machine-disruption-budget.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { describeStranded } from '../../../libs/scheduler/move.js';
import { untoleratedTaint } from '../../../libs/scheduler/node-rules.js';
import { windowAt } from '../../../libs/schema/schedule.js';
import { selects } from '../../../libs/views/machine.js';
import { blockerAmong, whyProtected } from '../down/blockers.js';
import { whyKept } from '../down/guards.js';
import { drainingHostOf } from '../forecast.js';
import { MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import { whyKeptByDispute } from '../state/disputes.js';
import type { Group } from '../state/groups.js';
import { mustLeave } from '../state/pods.js';

const STALE_AFTER_MS = 48 * 60 * MINUTE;

/** A Node of an autoscaled set. */
export interface Source {
  group: Group;
  machine: Machine;
  node: Node;
}

/** By the Node's name. */
export const sourcesOf = oncePerObject(
  ({ groups }: ClusterState): ReadonlyMap<string, Source> =>
    new Map(
      groups.flatMap((group) =>
        group.members.flatMap(({ machine, node }) =>
          node && machine.node?.uid === node.metadata.uid
            ? [[node.metadata.name, { group, machine, node }] as const]
            : [],
        ),
      ),
    ),
);

export const isFresh = (price: Price | undefined, now: number): price is Price =>
  price !== undefined && now - (price.readAt ?? now) < STALE_AFTER_MS;

export function whyUnpriced({ machine }: Source, { fleet, now }: ClusterState): string | undefined {
  const price = priceOf(fleet, machine);
  if (!price) return 'its price is unknown';
  return isFresh(price, now) ? undefined : 'its price is more than two days old';
}

/** What keeps a scale-down from taking it. Once a move has begun, its own evictions may use up pods' budgets. */
export function whyStays(
  { group, machine, node }: Source,
  pods: readonly Pod[],
  clusterState: ClusterState,
  { begun = false } = {},
): string | undefined {
  const { fleet, nodeStates } = clusterState;
  if (nodeStates.get(node) !== 'ready') return 'it is not ready';
  if (group.rollingOut) return 'its set is rolling out';
  if (asksForRelease(machine.annotations)) return 'its Machine is being handed back';
  if (remediationOf(machine, fleet)) return 'its Machine is with a remediator';
  return (
    whyProtected(node, clusterState) ??
    whyKept(machine) ??
    blockerAmong(pods, clusterState, { draining: begun }) ??
    whyKeptByDispute(node.metadata.name, pods, clusterState) ??
    whyPodsReturn(node, pods, clusterState)
  );
}

function whyPodsReturn(node: Node, pods: readonly Pod[], clusterState: ClusterState): string | undefined {
  const host = drainingHostOf(node, clusterState);
  const pod = pods.find(
    (each) =>
      !untoleratedTaint(each.spec.tolerations ?? [], host) &&
      mustLeave(each, clusterState.options, clusterState.now),
  );
  return pod && describeStranded({ pod, returns: true });
}

/** The budgets that allow no consolidation at all just now. */
const closedBudgets = oncePerObject(({ fleet, now }: ClusterState) =>
  budgetsOf(fleet).filter(({ spec }) =>
    spec.limits.some(
      (limit) =>
        amountOf(limit, 1) === 0 &&
        reasonsHeldBy(limit).includes('Consolidation') &&
        windowAt(limit, now).open,
    ),
  ),
);

export function whyForbidden({ machine }: Source, clusterState: ClusterState): string | undefined {
  const budget = closedBudgets(clusterState).find((each) => selects(each, machine));
  return budget && `MachineDisruptionBudget ${budget.ref.name} allows no consolidation now`;
}

/** Other removals have all the places of one of its budgets. */
export function whyBudgetIsFull({ machine }: Source, { fleet }: ClusterState): string | undefined {
  const budget = budgetsOf(fleet).find(
    (each) =>
      each.assessment?.allowances.some(
        ({ reason, room }) => reason === RemovalReason.CONSOLIDATION && room <= 0,
      ) && selects(each, machine),
  );
  return budget && `MachineDisruptionBudget ${budget.ref.name} has no place free`;
}

/** If so, a scale-down leaves its pods alone, since they would move twice. */
export function isLeftToMoves(source: Source, clusterState: ClusterState): boolean {
  const { options, recorded, now } = clusterState;
  if (!options.optimizeCost) return false;
  if (recorded.moves.length > 0) return true;
  const keepsFailing = recorded.rest !== undefined && recorded.rest.failures > 1 && recorded.rest.until > now;
  return !keepsFailing && !whyUnpriced(source, clusterState) && !whyForbidden(source, clusterState);
}
