import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { changesMembership, ownerUidOf } from '../../../libs/model/fleet/machine-index.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { abortableGrants } from '../../../libs/model/queries/removals.js';
import { REMOVALS } from '../../../libs/model/removal/state.js';
import { rollsOut } from '../../../libs/resources/set-options.js';
import { machinesIn, type Reconciled, refsOf } from '../shell/kind.js';
import { decideMachineSet, type SetEffect } from './decide.js';
import type { SetEffects } from './effects.js';

const LARGE = 500;

export const machineSets: Reconciled<MachineSet, SetEffect, { sets: SetEffects }> = {
  decide: (set, world, { newId }) => decideMachineSet(set, newId(), world),
  run: (effect, set, { sets }) => sets.run(set, effect),
  affectedBy(change, fleet) {
    const { kind } = change.object;
    if (kind === CLUSTER.kind) return refsOf(fleet.machineSets().filter(({ rollout }) => rollout));
    if (kind === 'Machine') return concernedWith(...machinesIn(change), fleet);
    const replacing =
      kind === REMOVALS.kind ? abortableGrants(fleet).filter(({ successor }) => successor) : [];
    return replacing.flatMap(({ setUid }) => fleet.withUid(setUid)?.state.ref ?? []);
  },
  affectedByNode: (_, machines, fleet) =>
    refsOf(machines.flatMap((each) => liveSetOf(each, fleet) ?? []).filter(({ rollout }) => rollout)),
  // While a large set shrinks or rolls out, nearly every commit on a member calls for a pass over them all.
  settleMs(fleet, ref) {
    const [set, owned] = [fleet.machineSet(ref), fleet.countOwnedBy(ref.uid)];
    const staying = set?.rollout || set?.deletion ? 0 : (set?.spec.replicas ?? 0);
    return owned - staying > LARGE ? owned * 0.02 : 0;
  },
};

function concernedWith(before: Machine | undefined, after: Machine | undefined, fleet: Fleet): ObjectRef[] {
  if (!changesMembership(before, after) && !concernsRollout(before, after, fleet)) return [];
  const owners = [before, after].flatMap((machine) => fleet.withUid(ownerUidOf(machine) ?? '')?.state ?? []);
  const adoptable = after && !fleet.withUid(ownerUidOf(after) ?? '');
  return refsOf([...owners, ...(adoptable ? fleet.machineSets() : [])]);
}

/** What can make a Machine outdated or released, show its image, and during a rollout, available. */
function concernsRollout(before: Machine | undefined, after: Machine | undefined, fleet: Fleet): boolean {
  if (before?.spec !== after?.spec || before?.annotations !== after?.annotations) return true;
  if (before?.vm?.instance.imageId !== after?.vm?.instance.imageId) {
    const set = after && liveSetOf(after, fleet);
    if (set && rollsOut(set.annotations)) return true;
  }
  const changed =
    before?.node !== after?.node || before?.vm !== after?.vm || before?.failed !== after?.failed;
  return changed && after !== undefined && liveSetOf(after, fleet)?.rollout !== undefined;
}
