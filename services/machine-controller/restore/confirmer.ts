import type { ReviewRestoreResponse } from '../../../libs/gen/drover/v1/oversight.js';
import { modeOf } from '../../../libs/model/fleet/mode.js';
import { accountKey } from '../../../libs/model/machine/account.js';
import { MODE, oversightEvent, type Restore } from '../../../libs/model/oversight/state.js';
import { listingsForInventory } from '../account/listings.js';
import type { ModeMonitor } from '../observe-only/monitor.js';
import type { Shell } from '../shell/shell.js';
import { failureOf, machinesWithoutVm, takeInventory } from '../strays/inventory.js';
import { settleLaunch, settleMachine, type VmMatch } from './rematch.js';
import { type Evidence, reviewRestore } from './review.js';

/** With `confirmedBy`, it also ends the restore's hold if nothing stands in the way. */
export async function runReview(
  shell: Shell,
  monitor: ModeMonitor,
  restore: Restore,
  confirmedBy?: string,
): Promise<Omit<ReviewRestoreResponse, 'needsRepair'>> {
  const { store, fleet } = shell;
  const damage = fleet.losses.report ?? '';
  const evidence = await gather(shell, monitor);
  const { matches, ...review } = reviewRestore(restore, evidence, store.world());
  if (confirmedBy !== undefined && review.obstacles.length === 0) {
    const unread = hasUnreadAccount(shell, evidence);
    if (unread || !(await confirm(shell, restore, matches, confirmedBy)))
      review.obstacles.push('the fleet changed during the review; try again');
  }
  const { observing = false, restore: now } = modeOf(fleet);
  return {
    ...review,
    damage,
    backupTakenAt: restore.backupTakenAt,
    confirmed: now?.confirmed ?? false,
    observing,
  };
}

async function gather(shell: Shell, { strays, report }: ModeMonitor): Promise<Evidence> {
  const world = shell.store.world();
  const listings = listingsForInventory(world, strays.departures.recent(world));
  const { reads, failures } = await takeInventory(shell, strays, [...listings.values()]);
  const checks = reads.map(async (read) => {
    const result = await machinesWithoutVm(shell, read);
    if (Array.isArray(result)) return result;
    failures.push(failureOf(read, result));
    return [];
  });
  const vmless = (await Promise.all(checks)).flat();
  return { reads, failures, vmless, withheld: report.current() };
}

function hasUnreadAccount({ store }: Shell, { reads }: Evidence): boolean {
  const read = new Set(reads.map(({ account }) => accountKey(account)));
  return [...listingsForInventory(store.world(), [])].some(([key, { inUse }]) => inUse && !read.has(key));
}

/** Each step is safe to repeat, and nothing is launched before the last. */
async function confirm(
  { store, fleet }: Shell,
  reviewed: Restore,
  matches: VmMatch[],
  actor: string,
): Promise<boolean> {
  const origin = { reason: 'restore', actor };
  const open = fleet.launches().filter(({ closed }) => !closed);
  await Promise.all(
    open.map(({ ref }) =>
      store.change(ref, origin, () => {
        const launch = fleet.launch(ref.name);
        return { events: launch && settleLaunch(launch, matches) };
      }),
    ),
  );
  const outside = matches.filter(({ ofOwnLaunch }) => !ofOwnLaunch);
  const byUid = new Map(outside.map((match) => [match.machine.ref.uid, match]));
  const empty = fleet.machines().filter(({ vm }) => !vm);
  await Promise.all(
    empty.map(({ ref }) =>
      store.changeMachine(ref, origin, (machine, world) => settleMachine(machine, byUid.get(ref.uid), world)),
    ),
  );
  if (outside.some(({ machine }) => !fleet.machine(machine.ref)?.vm)) return false;
  // Damage that was found since has had no review.
  await store.change(MODE, origin, () => ({
    events:
      modeOf(fleet).restore === reviewed ? [oversightEvent({ $case: 'restoreConfirmed', value: {} })] : [],
  }));
  return modeOf(fleet).restore?.confirmed === true;
}
