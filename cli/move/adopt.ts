// Moves a set from the cluster's Machine API into Drover.
import { isLetGo } from '../../libs/kube/machine-api.js';
import { BoundsAnnotation } from '../../libs/resources/node-group.js';
import { asksForRelease, moveOf, SetOption } from '../../libs/resources/set-options.js';
import { required, UserError } from '../../libs/util/errors.js';
import { jsonEqual } from '../../libs/util/json.js';
import { listOf } from '../../libs/util/text.js';
import { companionsInCluster, oldCopiesFor } from './companions.js';
import {
  annotationsOf,
  existenceOf,
  foreignFinalizersOf,
  hasFailed,
  type Item,
  isDeleting,
  isHooked,
  isLost,
  machineForDrover,
  nameOf,
  portable,
  replicasOf,
  setForDrover,
  twinsIn,
} from './objects.js';
import {
  annotate,
  copyMissing,
  counterpartOf,
  displacedWarning,
  dropFinalizer,
  forget,
  hook,
  isCopy,
  namesAndWhy,
  namesOf,
  type Parties,
  policiesOf,
  setAside,
  settle,
  turnedRound,
} from './steps.js';
import {
  autoscalersOf,
  clusterMachinesOf,
  droverMachinesOf,
  moversOf,
  named,
  type Survey,
  selects,
  staysInCluster,
  survey,
  wasDeleting,
} from './survey.js';

/** An earlier copy may be out of date, so it is never built on. */
async function dropCopy(name: string, parties: Parties): Promise<void> {
  const { cluster, drover } = parties;
  if (isCopy(named(await drover.list('MachineSet'), name))) await forget(name, drover, parties);
  await settle(parties, async () => {
    const own = await survey(drover);
    if (![...own.healthChecks, own.clusterAutoscaler].some(isCopy)) return undefined;
    const theirs = await survey(cluster);
    const set = named(theirs.sets, name);
    const old = set ? oldCopiesFor(set, theirs, own) : [];
    for (const each of old) if (!isDeleting(each)) await drover.delete(each);
    return old.length > 0 ? `Drover to drop its copies of ${namesOf(old)}` : undefined;
  });
}

/** Only reads the cluster. */
export async function copy(name: string, parties: Parties): Promise<void> {
  const { cluster, drover } = parties;
  await dropCopy(name, parties);
  await settle(parties, async () => {
    const [theirs, own] = await Promise.all([survey(cluster), survey(drover)]);
    const set = named(theirs.sets, name);
    if (!set) throw new UserError(`the cluster no longer has MachineSet ${name}`);
    const [companions, movers] = [companionsInCluster(set, theirs), moversOf(set, theirs)];
    const twinOf = twinsIn(own.machines);
    const going = [...companions.map((each) => counterpartOf(each, own)), ...movers.map(twinOf)]
      .flatMap((each) => each ?? [])
      .filter(isDeleting);
    if (going.length > 0) return `Drover to drop its copies of ${namesOf(going)}`;

    const policies = policiesOf(set, movers, theirs);
    for (const each of companions.filter((item) => !counterpartOf(item, own)))
      await drover.create(portable(each, policies.includes(each) ? { [SetOption.move]: 'copy' } : {}));
    if (!named(own.sets, name)) await drover.create(setForDrover(set, 'copy'));
    for (const machine of movers)
      if (machine.spec.providerID && !twinOf(machine)) await drover.create(machineForDrover(machine, name));
    return undefined;
  });
}

export async function adopt(name: string, parties: Parties): Promise<void> {
  const { cluster, drover, say } = parties;
  await dropCopy(name, parties);
  let begun = false;
  const step = (pass: (set: Item, theirs: Survey, own: Survey) => Promise<string | undefined>) =>
    settle(parties, async () => {
      const [theirs, own] = await Promise.all([survey(cluster), survey(drover)]);
      const set = named(theirs.sets, name) ?? named(own.sets, name);
      if (!set) throw new UserError(`MachineSet ${name} has been deleted`);
      const stored = named(own.sets, name);
      if (begun && (!stored || moveOf(annotationsOf(stored)) === 'out')) throw turnedRound(name);
      return pass(set, theirs, own);
    });

  await step((set, theirs, own) => storeDefinition(set, theirs, own, parties));
  begun = true;
  say(`MachineSet ${name} is stored in Drover, and holds still there`);
  await step(
    async (set, theirs, own) =>
      (await stopAutoscaling(set, theirs, parties)) ??
      (await hookAll(set, theirs, parties)) ??
      (await orphan(name, theirs, own, parties)),
  );
  say('The cluster no longer scales the set or replaces its Machines');
  await step((set, theirs, own) => dropUnfound(set, theirs, own, parties));
  await step(async (set, theirs, own) => {
    if (named(theirs.sets, name))
      throw new UserError(
        `something has made MachineSet ${name} in the cluster again; stop that, as by taking it out of Git`,
      );
    return (
      (await hookAll(set, theirs, parties)) ??
      (await takeOver(set, theirs, own, parties)) ??
      (await removeFromCluster(set, theirs, own, parties))
    );
  });
  await step(async (set, theirs, own) => {
    await annotate(drover, storedIn(own, name), { [SetOption.move]: null });
    for (const line of looseEndsOf(set, theirs, own)) parties.warn(line);
    return undefined;
  });
}

const storedIn = (own: Survey, name: string) =>
  required(named(own.sets, name), `Drover's MachineSet ${name}`);

async function storeDefinition(set: Item, theirs: Survey, own: Survey, { drover }: Parties) {
  const autoscalers = autoscalersOf(set, theirs);
  const companions = companionsInCluster(set, theirs);
  await copyMissing(
    companions.filter((each) => !autoscalers.includes(each)),
    drover,
    own,
  );
  const stored = named(own.sets, nameOf(set));
  if (stored && isDeleting(stored)) throw turnedRound(nameOf(set));
  if (!stored) await drover.create(setForDrover(set, 'in'));
  // It turns a hand-back round.
  else if (moveOf(annotationsOf(stored)) !== 'in')
    await annotate(drover, stored, { [SetOption.move]: 'in', [SetOption.release]: null });
  for (const autoscaler of autoscalers) {
    const known = counterpartOf(autoscaler, own);
    if (known && isDeleting(known)) return `Drover's old MachineAutoscaler ${nameOf(known)} to go`;
    if (!known) await drover.create(portable(autoscaler));
    else if (!jsonEqual(known.spec, autoscaler.spec)) await drover.replaceSpec(known, autoscaler.spec);
  }
  return undefined;
}

/** The bounds on a set are enough for the cluster's autoscaler, whoever wrote them. */
async function stopAutoscaling(set: Item, theirs: Survey, { cluster }: Parties) {
  const autoscalers = autoscalersOf(set, theirs);
  for (const each of autoscalers) if (!isDeleting(each)) await cluster.delete(each);
  if (autoscalers.length > 0) return `the cluster's MachineAutoscaler ${namesOf(autoscalers)} to go`;
  const bounds = Object.values(BoundsAnnotation).filter((key) => Object.hasOwn(annotationsOf(set), key));
  if (bounds.length === 0 || !theirs.sets.includes(set)) return undefined;
  await annotate(cluster, set, Object.fromEntries(bounds.map((key) => [key, null])));
  return "the cluster's set to lose its autoscaling bounds";
}

async function hookAll(set: Item, theirs: Survey, { cluster }: Parties) {
  const name = nameOf(set);
  const wrong = clusterMachinesOf(set, theirs).filter(
    (each) => isHooked(each, name) === staysInCluster(each, name),
  );
  for (const machine of wrong) await hook(cluster, machine, staysInCluster(machine, name) ? undefined : name);
  return wrong.length > 0 ? `the hooks on ${namesOf(wrong)}` : undefined;
}

/** The deletion holds only for the version that has just been stored, so no late change to the set is lost. */
async function orphan(name: string, theirs: Survey, own: Survey, { cluster, drover }: Parties) {
  const set = named(theirs.sets, name);
  if (!set) return undefined;
  if (!isDeleting(set)) {
    const stored = storedIn(own, name);
    if (!jsonEqual(stored.spec, set.spec)) await drover.replaceSpec(stored, set.spec);
    await cluster.delete(set);
  }
  return `the cluster to remove its MachineSet ${name}`;
}

/** Drover gives up on a VM for good, so one that an earlier run could not find, as with a wrong secret, starts anew. */
async function dropUnfound(set: Item, theirs: Survey, own: Survey, { drover }: Parties) {
  const twinOf = twinsIn(own.machines);
  const unfound = moversOf(set, theirs)
    .filter((each) => !hasFailed(each) && !isDeleting(each))
    .flatMap((each) => twinOf(each) ?? [])
    .filter(isLost);
  for (const machine of unfound.filter((each) => !isDeleting(each))) {
    // Outside its set, or its release would lower the count.
    if (!asksForRelease(annotationsOf(machine)))
      await setAside(drover, machine, { [SetOption.release]: 'true' });
    await drover.delete(machine);
  }
  return unfound.length > 0 ? `Drover to forget ${namesOf(unfound)}` : undefined;
}

/** A Machine that the cluster has deleted in mid-move keeps its place, unless another has taken that. */
async function takeOver(set: Item, theirs: Survey, own: Survey, { drover }: Parties) {
  const movers = moversOf(set, theirs);
  const launching = movers.filter(({ spec }) => !spec.providerID);
  if (launching.length > 0) return `the cluster to launch ${namesOf(launching)}`;

  const twinOf = twinsIn(own.machines);
  const missing = movers.filter((each) => !twinOf(each));
  const room =
    replicasOf(set) - droverMachinesOf(set, own).length - missing.filter((each) => !isDeleting(each)).length;
  const displaced = missing.filter(isDeleting).slice(Math.max(0, room));
  for (const machine of missing)
    await drover.create(machineForDrover(machine, displaced.includes(machine) ? undefined : nameOf(set)));

  const unseen = movers.filter((machine) => {
    const twin = twinOf(machine);
    if (!twin || isDeleting(twin)) return true;
    return isLost(twin) ? !hasFailed(machine) && !isDeleting(machine) : existenceOf(twin)?.status !== 'True';
  });
  const twins = unseen.flatMap((each) => twinOf(each) ?? []);
  return unseen.length > 0 ? `Drover to see the VMs of ${namesAndWhy(unseen, twins)}` : undefined;
}

async function removeFromCluster(set: Item, theirs: Survey, own: Survey, { cluster }: Parties) {
  const movers = moversOf(set, theirs);
  const twinOf = twinsIn(own.machines);
  for (const machine of movers) {
    if (!isDeleting(machine)) await cluster.delete(machine);
    // Should the VM exist where Drover cannot see it, only the cluster can end it.
    else if (isLost(twinOf(machine))) await hook(cluster, machine);
    else await dropFinalizer(cluster, machine);
  }
  return movers.length > 0 ? `the cluster to let go of ${namesOf(movers)}` : undefined;
}

function looseEndsOf(set: Item, theirs: Survey, own: Survey): string[] {
  const displaced = own.machines.filter(
    (each) => wasDeleting(each) && !isDeleting(each) && selects(set, each.metadata.labels ?? {}),
  );
  const failed = clusterMachinesOf(set, theirs).filter((each) => !isDeleting(each));
  const members = droverMachinesOf(set, own).length;
  return [
    ...displaced.map(displacedWarning),
    ...theirs.machines
      .filter((each) => isLetGo(each) && isHooked(each, nameOf(set)))
      .map(
        (each) =>
          `the cluster shows Machine ${nameOf(each)} until its finalizer ${listOf(foreignFinalizersOf(each))} is removed, but no longer manages its VM`,
      ),
    ...failed.map(
      (each) =>
        `Machine ${nameOf(each)} failed before it had a VM, and stays in the cluster; delete it there`,
    ),
    ...(members > replicasOf(set)
      ? [
          `the set has ${members} Machines for ${replicasOf(set)} replicas, and holds still until you scale it or delete some`,
        ]
      : []),
  ];
}
