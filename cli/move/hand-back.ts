// Moves a set from Drover back to the cluster's Machine API.
import type { Location } from '../../libs/gen/drover/v1/doctor.js';
import { isLetGo } from '../../libs/kube/machine-api.js';
import { moveOf } from '../../libs/resources/set-options.js';
import { UserError } from '../../libs/util/errors.js';
import { oneLine } from '../advice/explain.js';
import { companionsInDrover } from './companions.js';
import {
  annotationsOf,
  existenceOf,
  hasFailed,
  type Item,
  isDeleting,
  isHooked,
  isLost,
  labelsOf,
  machineForCluster,
  nameOf,
  ownBoundsOf,
  portable,
  setForCluster,
  twinsIn,
} from './objects.js';
import type { DroverSide } from './side.js';
import {
  annotate,
  copyMissing,
  displacedWarning,
  dropFinalizer,
  forget,
  hook,
  isCopy,
  namesAndWhy,
  namesOf,
  type Parties,
  type Progress,
  release,
  setAside,
  settle,
  turnedRound,
} from './steps.js';
import {
  clusterMachinesOf,
  droverMachinesOf,
  named,
  type Survey,
  selects,
  survey,
  wasDeleting,
} from './survey.js';

/** One of Drover's Machines, and the name by which the Machine API will look for its VM. */
interface Leaver {
  machine: Item;
  name: string;
  alive: boolean;
}

/** Gives what must be waited for, if the Machine API could not find the VM yet. */
export function leaverOf(
  machine: Item,
  { exists, name = '', error }: Partial<Location> = {},
): Leaver | string {
  const own = nameOf(machine);
  if (!machine.spec.providerID) return `Machine ${own} to get its VM`;
  if (error) return `the VM of ${own} to be read (${oneLine(error)})`;
  if (!exists)
    return existenceOf(machine)?.status === 'False'
      ? { machine, name: own, alive: false }
      : `the cloud to show the VM of ${own}`;
  // A name that is part of the id cannot change, so the Machine takes the VM's.
  if (name && machine.spec.providerID.toLowerCase().endsWith(`/${name.toLowerCase()}`))
    return { machine, name: name.toLowerCase(), alive: true };
  return name === own ? { machine, name, alive: true } : `the VM of ${own} to get its Name tag`;
}

async function leaversOf(set: Item, own: Survey, drover: DroverSide): Promise<Leaver[] | string> {
  const machines = droverMachinesOf(set, own).filter((each) => each.spec.providerID || !hasFailed(each));
  const locations = await drover.locate(machines);
  const all = machines.map((each) => leaverOf(each, locations.get(nameOf(each))));
  return all.find((each) => typeof each === 'string') ?? all.filter((each) => typeof each !== 'string');
}

/** Releases the set, makes passes until one awaits nothing, and then has Drover forget the set. */
async function letGo(
  name: string,
  parties: Progress & { drover: DroverSide },
  pass: (set: Item, own: Survey) => Promise<string | undefined>,
): Promise<void> {
  const { drover } = parties;
  const leaving = (sets: Item[]) =>
    named(
      sets.filter((set) => !isDeleting(set) && !isCopy(set)),
      name,
    );
  await settle(parties, async () => {
    const set = leaving(await drover.list('MachineSet'));
    if (set) await release(drover, set, 'out');
    return undefined;
  });
  await settle(parties, async () => {
    const own = await survey(drover);
    const set = leaving(own.sets);
    if (set && moveOf(annotationsOf(set)) !== 'out') throw turnedRound(name);
    return set && pass(set, own);
  });
  await forget(name, drover, parties);
}

/** With no cluster to write to. Drover forgets nothing until `deliver` has taken the manifests. */
export function handOver(
  name: string,
  parties: Progress & { drover: DroverSide },
  deliver: (manifests: Item[]) => Promise<void>,
): Promise<void> {
  return letGo(name, parties, async (set, own) => {
    const leavers = await leaversOf(set, own, parties.drover);
    if (typeof leavers === 'string') return leavers;
    const members = leavers.filter(({ machine }) => selects(set, labelsOf(machine)));
    // A set that came before its Machines would launch others in their place.
    await deliver([
      ...leavers.map((each) => machineForCluster(each.machine, each.name)),
      setForCluster(set, members.length, ownBoundsOf(set)),
      ...companionsInDrover(set, own).map((each) => portable(each)),
    ]);
    return undefined;
  });
}

export function handBack(name: string, parties: Parties): Promise<void> {
  return letGo(name, parties, async (set, own) => {
    const theirs = await survey(parties.cluster);
    const made = named(theirs.sets, name);
    if (made && isDeleting(made)) return `the cluster to remove its old MachineSet ${name}`;
    return made ? finish(set, made, theirs, own, parties) : recreate(set, theirs, own, parties);
  });
}

/** The set comes last, once the cluster has found every VM, so that it has nothing to launch. */
async function recreate(set: Item, theirs: Survey, own: Survey, { cluster, drover, say }: Parties) {
  const name = nameOf(set);
  const leavers = await leaversOf(set, own, drover);
  if (typeof leavers === 'string') return leavers;
  const twinOf = twinsIn(theirs.machines);
  const awaited: Item[] = [];
  for (const leaver of leavers) {
    const { machine, alive } = leaver;
    const twin = twinOf(machine);
    if (!twin) await cluster.create(machineForCluster(machine, leaver.name, name));
    else if (isDeleting(twin)) {
      // A deletion cannot be taken back, so the Machine is made anew.
      if (isHooked(twin, name)) await dropFinalizer(cluster, twin);
    } else if (!alive || ['Provisioned', 'Running'].includes(twin.status?.phase ?? '')) continue;
    else if (hasFailed(twin)) {
      if (hasFailed(machine)) continue;
      await withdraw(twin, name, cluster);
    }
    awaited.push(twin ?? machine);
  }
  if (awaited.length > 0) return `the cluster to find the VMs of ${namesAndWhy(awaited)}`;

  const members = clusterMachinesOf(set, theirs).filter(
    (each) => !isDeleting(each) && selects(set, labelsOf(each)),
  );
  await cluster.create(setForCluster(set, members.length));
  say(`The cluster has found every VM, and has MachineSet ${name}`);
  return `the cluster to show MachineSet ${name}`;
}

/** The Machine API never looks at a Failed Machine again, and deleting it would leave the VM to nobody. */
async function withdraw(twin: Item, setName: string, cluster: Parties['cluster']): Promise<never> {
  if (isHooked(twin, setName)) await cluster.delete(twin);
  const why = twin.status?.errorMessage ?? 'no reason given';
  throw new UserError(
    `the cluster cannot find the VM of Machine ${nameOf(twin)} (${why}), so Drover keeps the set; mend that`,
  );
}

/** The cluster's set has replaced a Machine that is deleting, and would end its VM once the hooks are off. */
async function keepDeleted(name: string, theirs: Survey, own: Survey, { cluster, drover, warn }: Parties) {
  const holderOf = twinsIn(own.machines.filter((each) => !isDeleting(each) && !isLost(each)));
  const deleted = theirs.machines.filter(
    (each) => isDeleting(each) && !isLetGo(each) && isHooked(each, name),
  );
  for (const machine of deleted) {
    const holder = holderOf(machine);
    if (!holder) continue;
    if (!wasDeleting(holder)) await setAside(drover, holder);
    warn(displacedWarning(holder));
    await dropFinalizer(cluster, machine);
  }
  const kept = deleted.filter(holderOf);
  return kept.length > 0 ? `the cluster to let go of ${namesOf(kept)}` : undefined;
}

async function finish(set: Item, made: Item, theirs: Survey, own: Survey, parties: Parties) {
  const { cluster, drover } = parties;
  const name = nameOf(set);
  const keeping = await keepDeleted(name, theirs, own, parties);
  if (keeping) return keeping;
  const twinOf = twinsIn(theirs.machines);
  const unheld = droverMachinesOf(set, own).filter((each) => each.spec.providerID && !twinOf(each));
  const locations = [...(await drover.locate(unheld)).values()];
  const [unread] = locations.flatMap(({ error }) => error ?? []);
  if (unread) return `the VMs of ${namesOf(unheld)} to be read (${oneLine(unread)})`;
  if (locations.some(({ exists }) => exists)) {
    throw new UserError(
      `the cluster has a MachineSet ${name}, but no Machine for the VMs of ${namesOf(unheld)}; delete that set with --cascade=orphan, and keep it from being made again`,
    );
  }

  for (const machine of theirs.machines) if (isHooked(machine, name)) await hook(cluster, machine);
  await copyMissing(companionsInDrover(set, own), cluster, theirs);
  const bounds = ownBoundsOf(set);
  if (Object.keys(bounds).some((key) => !Object.hasOwn(annotationsOf(made), key)))
    await annotate(cluster, made, bounds);
  return undefined;
}
