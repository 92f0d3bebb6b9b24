// Where a Machine stands on the removal path before it is deleted.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { grantOf, removalsOf } from '../../../../libs/model/queries/removals.js';
import { nameOfReason } from '../../../../libs/model/removal/reasons.js';
import type { HeldRemoval, RemovalProposal } from '../../../../libs/model/removal/state.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { describeLimit } from '../../../../libs/views/removal-summary.js';
import { decideGranted, type SuccessorWait } from '../../removal/execute.js';
import { lapsesIn } from '../../removal/reasons/expiry.js';
import type { World } from '../../shell/decision.js';
import { drainPoint } from './machine-deletion.js';
import { point } from './point.js';

const named = ({ reason, detail }: RemovalProposal) =>
  [nameOfReason(reason), detail].filter(Boolean).join(': ');

export function removalPoints(machine: Machine, world: World): Point[] {
  const { fleet, now } = world;
  const held = removalsOf(fleet).held[machine.ref.uid];
  if (held)
    return [heldPoint(`Its ${held.external ? 'external remediation' : 'removal'} (${named(held)})`, held)];
  if (machine.deletion) return [];
  const grant = grantOf(machine, fleet);
  if (grant) return [point(`Its removal (${named(grant)}) is under way.`), ...progressPoints(machine, world)];
  const { abort } = machine;
  if (!abort || abort.retryAt <= now) return expiryPoints(machine, world);
  const text = `Its removal (${nameOfReason(abort.reason)}) was given up at ${timestamp(abort.at)}: ${abort.cause}.`;
  return [point(text, { nextAttemptAt: abort.retryAt })];
}

/** One point for each reason and limit. */
export function heldRemovalPoints(set: MachineSet, fleet: Fleet): Point[] {
  const { held } = removalsOf(fleet);
  const own = fleet.ownedBy(set.ref.uid).flatMap(({ ref }) => held[ref.uid] ?? []);
  return [...groupBy(own, ({ reason, limit }) => `${reason} ${describeLimit(limit)}`).values()].map(
    (group) => {
      const names = listOf(group.map(({ machine }) => machine.name).sort());
      return heldPoint(`The removal of ${names} (${nameOfReason(group[0].reason)})`, group[0]);
    },
  );
}

function heldPoint(subject: string, { limit }: HeldRemoval): Point {
  const advice =
    limit.allowed > 0 ? 'See `drover get removals` for those that go first.' : 'Wait, or change the budget.';
  return point(`${subject} waits: ${describeLimit(limit)}.`, { advice });
}

function progressPoints(machine: Machine, world: World): Point[] {
  const wait = decideGranted(machine, world).waits?.find(
    (each): each is SuccessorWait => each.reason === 'Successor',
  );
  if (!wait) return machine.drain ? [drainPoint(machine, world)] : [];
  const until = timestamp(wait.until ?? 0);
  return [
    point(
      `It stays in service until its successor ${wait.successor.name} is ready, which has until ${until}.`,
    ),
  ];
}

function expiryPoints(machine: Machine, world: World): Point[] {
  const set = liveSetOf(machine, world.fleet);
  const lapse = set && lapsesIn(set, world).find((each) => each.machine === machine);
  return lapse ? [point(`It is due to be replaced for its age at ${timestamp(lapse.dueAt)}.`)] : [];
}
