import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { canonicalJson } from '../../libs/util/json.js';
import { objectView } from '../../libs/views/object.js';
import type { Cloud } from './cloud.js';
import type { Referee } from './referee.js';
import type { User } from './user.js';

/** How the log and the cloud still differ from what the user asked for. Empty once the fleet has converged. */
export function differences(user: User, referee: Referee, cloud: Cloud): string[] {
  const { fleet } = referee;
  const vms = cloud.vms();
  const machines = fleet.machines();

  const wanted = [
    ...[...user.sets].map(([name, replicas]) => `${name} of ${replicas}`),
    ...user.machines,
  ].sort();
  const present = [
    ...fleet.machineSets().map(({ ref }) => `${ref.name} of ${fleet.ownedBy(ref.uid).length}`),
    ...fleet.withoutLiveOwner().map(({ ref }) => ref.name),
  ].sort();

  const unsettled = machines.filter(
    (machine) =>
      machine.deletion ||
      machine.failed ||
      !machine.vm?.started ||
      Object.keys(machine.failures).length > 0 ||
      referee.heldBy(machine, vms)?.state !== 'running',
  );
  const held = new Set(machines.map((machine) => referee.heldBy(machine, vms)));
  const leaked = vms.filter(
    (vm) => vm.state !== 'terminated' && !held.has(vm) && (vm.launchId || referee.wasHeld(vm)),
  );
  return [
    ...(`${wanted}` === `${present}` ? [] : [`the user asked for [${wanted}], and the log has [${present}]`]),
    ...unsettled.map(
      (machine) =>
        `${machine.ref.name} is unsettled, with its VM ${referee.heldBy(machine, vms)?.state ?? 'not made'}`,
    ),
    ...fleet.launches().flatMap(({ ref, closed }) => (closed ? [] : `the launch ${ref.name} is open`)),
    ...[...leaked.map(({ id }) => id), ...cloud.looseParts()].map((name) => `${name} is leaked`),
  ];
}

/** All that users can see of a fleet. One that began with a snapshot must show the same as one that did not. */
export function served(fleet: Fleet): string {
  const views = fleet.everything().flatMap((aggregate) => objectView(fleet, aggregate) ?? []);
  return views.map(canonicalJson).sort().join('\n');
}
