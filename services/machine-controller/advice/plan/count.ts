// How many VMs a whole command would end and start, beyond those that were about to anyway.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { CountRequest, CountResponse } from '../../../../libs/gen/drover/v1/advice.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { deletionEndsVm } from '../../../../libs/model/queries/control-plane.js';
import { normalize, parseJson } from '../../commands/requests.js';
import { withInheritedRelease } from '../../removal/request.js';
import type { World } from '../../shell/decision.js';
import { DryRun } from './dry-run.js';
import { outlookOf } from './outlook.js';

export async function count(
  requests: CountRequest[],
  world: World,
  newId: () => string,
): Promise<CountResponse> {
  const run = new DryRun(world, newId);
  const before = tally(new DryRun(world, newId));
  for (const { change } of requests) {
    if (change?.$case === 'apply') run.apply(parseJson(change.value.objectJson), change.value.strict);
    if (change?.$case === 'scale') run.scale(normalize(change.value.machineSet), change.value.replicas);
    if (change?.$case === 'delete') run.delete(normalize(change.value.object), change.value.cascade);
    await letOthersRun();
  }
  const after = tally(run);
  return {
    ended: [...after.ending].filter((uid) => !before.ending.has(uid)).length,
    started: [...after.starting].reduce(
      (sum, [uid, amount]) => sum + Math.max(0, amount - (before.starting.get(uid) ?? 0)),
      0,
    ),
  };
}

/** `starting` is by the uid of the set, health check or lone Machine that starts them. */
function tally(run: DryRun) {
  const { fleet } = run;
  const { sets, checks, going } = outlookOf(run);
  const ending = fleet
    .machines()
    .filter(({ ref, deletion }) => deletion || going.has(ref.uid))
    .filter((machine) => deletionEndsVm(withInheritedRelease(machine, fleet)))
    .map(({ ref }) => ref.uid);
  const unlaunched = fleet.machines().filter((machine) => awaitsVm(machine) && !going.has(machine.ref.uid));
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
