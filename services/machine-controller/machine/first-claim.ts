// A Machine that is created with enough others to fill a launch claims it in its first commit.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { createMachine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { chunks, groupBy } from '../../../libs/util/collections.js';
import { blueprintKey, launchSizeOf } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';
import { claim } from './seal.js';

/** Gives a function that adds the claim, if there is one, to the events that create one of the Machines. */
export function firstClaims(machines: ObjectRef[], set: MachineSet, { policy }: World, newId: () => string) {
  const size = launchSizeOf(set.spec.template.spec, policy);
  const alike = size > 1 ? [...groupBy(machines, ({ uid }) => set.sizes[uid]?.instanceType).values()] : [];
  const launchIds = new Map<string, string>();
  // Those that are left over claim later, so that they can share a launch with Machines yet to come.
  for (const members of alike.flatMap((group) => chunks(group, size))) {
    const id = members.length === size && newId();
    if (id) for (const { uid } of members) launchIds.set(uid, id);
  }

  return (creation: DomainEvent[], object: ObjectRef, world: World): DomainEvent[] => {
    const [[created], launchId] = [creation, launchIds.get(object.uid)];
    if (!launchId || created?.$case !== 'objectCreated') return creation;
    const machine = createMachine(created.value, { object, time: world.now });
    return [...creation, ...claim(machine, launchId, { blueprintKey: blueprintKey(machine) }, world)];
  };
}
