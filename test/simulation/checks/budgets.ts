// P7's budgets. The rules are written out here from the promise, and use none of the deciders' helpers.

import type { Commit } from '../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { FREEZE } from '../manifests.js';
import type { World } from '../world.js';

const UNASKED = [
  RemovalReason.UNHEALTHY,
  RemovalReason.ROLLOUT,
  RemovalReason.UNNEEDED,
  RemovalReason.EXPIRY,
  RemovalReason.CONSOLIDATION,
];
const BY_THE_TENTH = [RemovalReason.EXPIRY, RemovalReason.CONSOLIDATION];

/** By the Machine's own subject, so that a step that skipped its grant shows too. */
const isDisrupted = ({ deletion, removalReason, drain }: Machine) =>
  deletion ? UNASKED.includes(removalReason) : drain !== undefined;

/** Holds every limit against the Machines that Drover has chosen to take out of service. */
export class Budgets {
  readonly #world: World;
  #largestFleet = 0;

  constructor(world: World) {
    this.#world = world;
  }

  committed({ before, after, commit }: Change, fleet: Fleet): void {
    this.#largestFleet = Math.max(this.#largestFleet, fleet.count('Machine'));
    const [was, is] = [machineOf(before), machineOf(after)];
    if (after?.type === 'removals') this.#checkWindows(commit, fleet);
    if (!is || !isDisrupted(is) || (was && isDisrupted(was))) return;

    const disrupted = fleet.machines().filter(isDisrupted);
    const reasonOf = ({ ref, removalReason }: Machine) =>
      removalReason ?? removalsOf(fleet).grants[ref.uid]?.reason;
    const renewed = disrupted.filter((each) => BY_THE_TENTH.includes(reasonOf(each))).length;
    this.#world.require(
      renewed <= Math.ceil(this.#largestFleet / 10),
      `P7: ${renewed} Machines go for their age or price at once, in a fleet of at most ${this.#largestFleet}`,
    );
    for (const { ref, spec } of budgetsOn(is, fleet)) {
      const count = disrupted.filter((each) => selects(spec, each)).length;
      const { maxDisrupted } = spec.limits[0];
      const most = typeof maxDisrupted === 'number' ? maxDisrupted : Math.ceil(this.#largestFleet / 2);
      this.#world.count('disruption under a budget');
      this.#world.require(
        count <= most,
        `P7: ${count} Machines are disrupted, and the budget ${ref.name} allows ${most}`,
      );
    }
  }

  #checkWindows({ events, time }: Commit, fleet: Fleet): void {
    const isFrozen = new Date(time).getUTCMinutes() % FREEZE.everyMinutes === 0;
    for (const { kind } of events) {
      const proposal = kind.value.kind?.$case === 'removalGranted' && kind.value.kind.value.proposal;
      const machine = proposal && UNASKED.includes(proposal.reason) && fleet.machine(proposal.machine);
      // One that replaces an earlier grant takes no further place.
      if (!machine || machine.drain || !isFrozen) continue;
      const freezing = budgetsOn(machine, fleet).find(({ spec }) => spec.limits[1]);
      this.#world.require(
        !freezing,
        `P7: ${machine.ref.name} is granted while ${freezing?.ref.name} allows none`,
      );
    }
  }
}

const selects = ({ selector }, { labels }: Machine) =>
  Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value);

function budgetsOn(machine: Machine, fleet: Fleet) {
  const budgets = fleet.all('MachineDisruptionBudget').map(({ state }) => state);
  return budgets.filter(({ spec }) => selects(spec, machine));
}
