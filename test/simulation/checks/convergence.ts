import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { autoscalerOf, headroomsOf } from '../../../libs/model/queries/autoscaler.js';
import { priceListsOf } from '../../../libs/model/queries/prices.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { isRollingOut } from '../../../libs/model/queries/rollout.js';
import { billsOf } from '../../../libs/model/queries/spend.js';
import { canonicalJson } from '../../../libs/util/json.js';
import { objectView } from '../../../libs/views/object.js';
import { CLUSTER_ID, SET_LABEL } from '../../support/manifests.js';
import { readinessOf } from '../kubernetes/nodes.js';
import { freeRoom, isHealthy } from '../kubernetes/pods.js';
import { SPARE_MILLICPU } from '../manifests.js';
import type { System } from '../run.js';
import { refOf } from '../terminal.js';
import { AUTOSCALED, AUTOSCALED_MAX, type User } from '../user.js';

/** How the log, the cloud and the cluster still differ from what the user asked for. */
export function differences(user: User, system: System): string[] {
  return [
    ...inTheLog(user, system),
    ...inTheCloud(system),
    ...(system.world.features.prices ? inThePrices(system) : []),
    ...inTheNetwork(user, system),
    ...(system.cluster ? inTheCluster(system) : []),
    ...(system.world.stragglers > 0 ? ['a message is still on its way, or a mishap is not over'] : []),
  ];
}

/** A spot price wanders, so it only has to be known. */
function inThePrices({ cloud, referee: { fleet } }: System): string[] {
  const percent = Number(priceListsOf(fleet)[0]?.spec.discounts[0].percent ?? 0);
  return billsOf(fleet).flatMap(({ machine, instanceType, market, price }) => {
    const due = cloud.onDemandPrice(instanceType) * (1 - percent / 100);
    const isRight = price && (market === 'spot' || Math.abs(price.hourly - due) < 1e-9);
    return isRight ? [] : `${machine.ref.name} is priced at ${price?.hourly}, and costs ${due}`;
  });
}

function inTheLog({ sets, machines, unsure }: User, { world, referee: { fleet } }: System): string[] {
  const count = (name: string, asked: number) =>
    world.features.autoscaler && name === AUTOSCALED
      ? fleet.machineSet(refOf('MachineSet', name))?.spec.replicas
      : asked;
  const listed = (counts: [string, number][], names: string[]) =>
    [...counts, ...names.map((name) => [name, 1])]
      .flatMap(([name, replicas]) => (unsure.has(name) ? [] : `${name} of ${replicas}`))
      .sort()
      .join();
  const wanted = listed(
    [...sets].map(([name, asked]) => [name, count(name, asked)]),
    [...machines],
  );
  // One with a set's label may be adopted or orphaned.
  const present = listed(
    fleet.machineSets().map(({ ref }) => [ref.name, fleet.ownedBy(ref.uid).length]),
    fleet.withoutLiveOwner().flatMap(({ ref, labels }) => (labels[SET_LABEL] ? [] : ref.name)),
  );
  return [
    ...(wanted === present ? [] : [`the user asked for [${wanted}], and the log has [${present}]`]),
    ...fleet
      .machineSets()
      .flatMap((set) => (isRollingOut(set, fleet) ? `${set.ref.name} is rolling out` : [])),
    ...fleet.machineSets().flatMap(({ ref, takeOver }) => (takeOver ? `${ref.name} waits for a person` : [])),
    ...[...Object.values(removalsOf(fleet).held), ...Object.values(removalsOf(fleet).grants)].map(
      ({ machine }) => `the removal of ${machine.name} is not over`,
    ),
    ...Object.values(removalsOf(fleet).remediations).map(
      ({ machine }) => `${machine.name} is with a remediator`,
    ),
    ...autoscalerOf(fleet).moves.map(({ id }) => `move ${id} is not over`),
    ...fleet.launches().flatMap(({ ref, closed }) => (closed ? [] : `the launch ${ref.name} is open`)),
  ];
}

function inTheCloud({ cloud, referee }: System): string[] {
  const machines = referee.fleet.machines();
  const unsettled = machines.filter(
    (machine) =>
      machine.deletion ||
      machine.failed ||
      !machine.vm?.started ||
      Object.keys(machine.failures).length > 0 ||
      referee.heldBy(machine)?.state !== 'running',
  );
  const held = new Set(machines.map((machine) => referee.heldBy(machine)?.key));
  const leaked = cloud
    .vms()
    .filter((vm) => vm.state !== 'terminated' && !held.has(vm.key) && (vm.launchId || referee.wasHeld(vm)));
  const parts = cloud.looseParts().filter((name) => !referee.isOfForgottenLaunch(name));
  return [
    ...unsettled.map(
      (machine) =>
        `${machine.ref.name} is unsettled, with its VM ${referee.heldBy(machine)?.state ?? 'not made'}`,
    ),
    ...[...leaked.map(({ id }) => id), ...parts].map((name) => `${name} is leaked`),
  ];
}

function inTheNetwork({ wantsNetwork }: User, { world, cloud, referee: { fleet } }: System): string[] {
  if (!world.features.network) return [];
  const network = fleet.get(refOf('Network', CLUSTER_ID));
  const status = network && objectView(fleet, network).status;
  const parts = cloud.networkParts();
  if (status?.phase !== (wantsNetwork ? 'Ready' : undefined))
    return [`the Network is ${status?.phase}: ${status?.message}`];
  const surplus = wantsNetwork ? parts.filter((name, index) => parts.indexOf(name) !== index) : parts;
  return surplus.map((name) => `${name} is leaked`);
}

function inTheCluster({ world, cluster, referee }: System): string[] {
  const { fleet } = referee;
  const unserving = fleet.machines().filter((machine) => {
    const vm = referee.heldBy(machine);
    const node = vm && cluster.nodes.of(vm);
    const linked = machine.node?.ready && machine.node.uid === node?.metadata.uid;
    return !linked || readinessOf(node) !== 'True' || (node.spec.unschedulable && !referee.isForgetful);
  });
  const autoscaled = world.features.autoscaler && fleet.machineSet(refOf('MachineSet', AUTOSCALED));
  const canGrow = autoscaled && autoscaled.spec.replicas < AUTOSCALED_MAX && !referee.isForgetful;
  const waiting = canGrow ? cluster.store.all('pods').filter((pod) => !isHealthy(pod)) : [];
  const room = [...freeRoom(cluster.store).values()].reduce(
    (sum, free) => sum + Math.max(0, Math.floor(free / SPARE_MILLICPU)),
    0,
  );
  const short = (canGrow ? headroomsOf(fleet) : []).filter(
    ({ spec, assessment }) => room < spec.pods || assessment?.ready !== spec.pods,
  );
  return [
    ...short.map(
      ({ spec, assessment }) => `the Headroom wants ${spec.pods}, shows ${assessment?.ready} and has ${room}`,
    ),
    ...unserving.map(({ ref }) => `${ref.name} has no Node in service`),
    ...(referee.isForgetful ? [] : cluster.store.all('reboots')).map(
      ({ metadata }) => `the request for ${metadata.name} is left behind`,
    ),
    ...waiting.map(({ metadata }) => `the pod ${metadata.name} does not run`),
  ];
}

/** All that users can see of a fleet. One that began with a snapshot must show the same as one that did not. */
export function served(fleet: Fleet): string {
  const views = fleet.everything().flatMap((aggregate) => objectView(fleet, aggregate) ?? []);
  return views.map(canonicalJson).sort().join('\n');
}
