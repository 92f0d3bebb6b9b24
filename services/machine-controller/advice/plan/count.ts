// How many VMs a whole command would end and start, beyond those that were about to anyway.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { CountRequest, CountResponse } from '../../../../libs/gen/drover/v1/advice.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { deletionEndsVm } from '../../../../libs/model/queries/control-plane.js';
import { normalize, parseJson } from '../../commands/requests.js';
import { withInheritedRelease } from '../../removal/request.js';
import type { World } from '../../shell/decision.js';
import { Draft } from './dry-run.js';
import { type Outlook, outlookOf } from './outlook.js';

export async function count(
  requests: CountRequest[],
  world: World,
  newId: () => string,
): Promise<CountResponse> {
  const draft = new Draft(world, newId);
  const before = tally(draft.fleet, draft.earlier);
  for (const { change } of requests) {
    if (change?.$case === 'apply') draft.apply(parseJson(change.value.objectJson), change.value.strict);
    if (change?.$case === 'scale') draft.scale(normalize(change.value.machineSet), change.value.replicas);
    if (change?.$case === 'delete') draft.delete(normalize(change.value.object), change.value.cascade);
    await letOthersRun();
  }
  const after = tally(draft.fleet, outlookOf(draft.world));
  return {
    ended: [...after.ending].filter((uid) => !before.ending.has(uid)).length,
    started: [...after.starting].reduce(
      (sum, [uid, amount]) => sum + Math.max(0, amount - (before.starting.get(uid) ?? 0)),
      0,
    ),
  };
}

/** `starting` is by the uid of the set, health check or lone Machine that starts them. */
function tally(fleet: Fleet, { sets, checks, going }: Outlook) {
  const ending = [...going, ...fleet.machines().filter(({ deletion }) => deletion)]
    .filter((machine) => deletionEndsVm(withInheritedRelease(machine, fleet)))
    .map(({ ref }) => ref.uid);
  const unlaunched = fleet.machines().filter((machine) => awaitsVm(machine) && !going.has(machine));
  return {
    ending: new Set(ending),
    starting: new Map([
      ...[...sets].map(([uid, { create, replace }]) => [uid, create + replace.length] as const),
      ...[...checks].map(([uid, { replace }]) => [uid, replace.length] as const),
      ...unlaunched.map(({ ref }) => [ref.uid, 1] as const),
    ]),
  };
}

const awaitsVm = ({ vm, failed, deletion }: Machine) => !vm && !failed && !deletion;
