import type { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { nameOfReason, type ReasonName } from '../../../libs/model/removal/reasons.js';
import { budgetLimits, windowWakeOf } from '../budget/standing.js';
import type { World } from '../shell/decision.js';
import { earliest, type Proposals, type Proposed, type Proposer } from './proposer.js';
import { consolidation } from './reasons/consolidation.js';
import { deletion } from './reasons/deletion.js';
import { drift } from './reasons/drift.js';
import { expiry } from './reasons/expiry.js';
import { rollout } from './reasons/rollout.js';
import { scaleDown } from './reasons/scale-down.js';
import { unhealthy } from './reasons/unhealthy.js';
import { unneeded } from './reasons/unneeded.js';
import { fleetLimit } from './renewal.js';

/** Null for a reason that needs no proposer. */
const PROPOSERS: Record<ReasonName, Proposer | null> = {
  Deletion: deletion,
  ScaleDown: scaleDown,
  // It waits for nothing: see interruption.ts.
  Interruption: null,
  Unhealthy: unhealthy,
  Rollout: rollout,
  Unneeded: unneeded,
  Drift: drift,
  Expiry: expiry,
  Consolidation: consolidation,
};

export const proposerOf = (reason: RemovalReason) => PROPOSERS[nameOfReason(reason)] ?? undefined;

/** All that anyone wants gone and that has no grant to that end, and all the limits. */
export function proposeAll(world: World): Required<Omit<Proposals, 'wakeAt'>> & Proposals {
  const { fleet, now } = world;
  const all = Object.values(PROPOSERS).flatMap((proposer) => proposer?.propose(world) ?? []);
  const open = all.flatMap(({ proposals }) => proposals).filter((each) => isOpen(each, fleet));
  const restsUntil = ({ abortable, machine }: Proposed) =>
    (abortable && fleet.machine(machine)?.abort?.retryAt) || 0;
  const proposals = open.filter((each) => restsUntil(each) <= now);
  return {
    proposals,
    limits:
      proposals.length > 0
        ? [...budgetLimits(world), ...all.flatMap(({ limits = [] }) => limits), fleetLimit(fleet)]
        : [],
    wakeAt: earliest([
      ...all.map(({ wakeAt }) => wakeAt),
      windowWakeOf(budgetsOf(fleet), now),
      ...open.map(restsUntil).filter((time) => time > now),
    ]),
  };
}

/** A removal that must happen takes the place of one that may be given up. */
function isOpen({ machine, abortable, external }: Proposed, fleet: Fleet): boolean {
  if (external && removalsOf(fleet).remediations[machine.uid]) return false;
  const earlier = removalsOf(fleet).grants[machine.uid];
  return !earlier || (earlier.abortable && !abortable && !fleet.machine(machine)?.deletion);
}
