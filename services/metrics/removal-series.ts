import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { budgetsOf } from '../../libs/model/queries/budgets.js';
import { isLeaving, removalsOf } from '../../libs/model/queries/removals.js';
import { nameOfReason, REASON_NAMES, REASONS, type ReasonName } from '../../libs/model/removal/reasons.js';
import type { HeldRemoval } from '../../libs/model/removal/state.js';
import { groupBy } from '../../libs/util/collections.js';
import { counter, type Family, gauge } from './family.js';
import type { Tally } from './tally.js';

/** Every reason has its series from the start, since one that first appears at 1 has no increase(). */
export function removalSeries(fleet: Fleet, tally: Tally, now: number): Family[] {
  const { held, grants, remediations } = removalsOf(fleet);
  const perReason = (read: (reason: ReasonName) => number | undefined) =>
    REASON_NAMES.map((reason) => ({ labels: { reason }, value: read(reason) ?? 0 }));
  const perHold = (read: (removals: HeldRemoval[]) => number) =>
    REASON_NAMES.flatMap((reason) =>
      [false, true].map((scheduled) => ({
        labels: { reason, scheduled: String(scheduled) },
        value: read(
          Object.values(held).filter(
            (each) => each.reason === REASONS[reason] && each.limit.windowEnds > 0 === scheduled,
          ),
        ),
      })),
    );
  const machines = fleet.machines();
  const underWay = groupBy(
    machines.filter((each) => isLeaving(each, fleet) && !(each.deletion && held[each.ref.uid])),
    ({ ref, deletion, removalReason }) => nameOfReason(deletion ? removalReason : grants[ref.uid]?.reason),
  );
  const assessed = budgetsOf(fleet).flatMap(({ ref: { name, namespace }, assessment }) =>
    assessment ? { labels: { name, namespace }, ...assessment } : [],
  );

  return [
    counter(
      'drover_removals_total',
      'Machines whose deletion has been asked for',
      perReason((reason) => tally.removals[reason]),
    ),
    counter(
      'drover_removals_given_up_total',
      'Removals that were granted and then given up',
      perReason((reason) => tally.removalsGivenUp[reason]),
    ),
    gauge(
      'drover_removals_under_way',
      'Machines whose removal is granted, or that are being deleted',
      perReason((reason) => underWay.get(reason)?.length),
    ),
    gauge(
      'drover_removals_held',
      'Removals that wait for room in a limit',
      perHold(({ length }) => length),
    ),
    gauge(
      'drover_oldest_held_removal_seconds',
      'Time since the first of those was held',
      perHold((all) => (now - all.reduce((first, each) => Math.min(first, each.proposedAt), now)) / 1000),
    ),
    gauge(
      'drover_external_remediations',
      'Machines that are left to a remediator, by whether Drover fails to make or delete their request',
      [false, true].map((failing) => ({
        labels: { failing: String(failing) },
        value: Object.values(remediations).filter(({ failure }) => Boolean(failure) === failing).length,
      })),
    ),
    gauge(
      'drover_machine_deletion_held',
      'A deleted Machine that a budget keeps in service',
      machines
        .filter(({ ref, deletion }) => deletion && held[ref.uid])
        .map(({ ref: { name, namespace } }) => ({ labels: { name, namespace }, value: 1 })),
    ),
    gauge(
      'drover_budget_selected_machines',
      'Machines that the budget selects',
      assessed.map(({ labels, selected }) => ({ labels, value: selected })),
    ),
    gauge(
      'drover_budget_disrupted_machines',
      'Places that are taken in the budget',
      assessed.map(({ labels, disrupted }) => ({ labels, value: disrupted })),
    ),
    gauge(
      'drover_budget_disruptions_allowed',
      'How many more Machines may go, for each reason that the budget limits now',
      assessed.flatMap(({ labels, allowances }) =>
        allowances.map(({ reason, room }) => ({
          labels: { ...labels, reason: nameOfReason(reason) },
          value: room,
        })),
      ),
    ),
  ];
}
