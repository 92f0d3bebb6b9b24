// What both directions share. A move keeps no record of its own: each pass reads both sides and takes the
// next step, so a run that is interrupted anywhere is finished by the next.
import { setTimeout as sleep } from 'node:timers/promises';
import { asksForRelease, type Move, moveOf, SetOption } from '../../libs/resources/set-options.js';
import { UserError } from '../../libs/util/errors.js';
import { listOf } from '../../libs/util/text.js';
import {
  annotationsOf,
  controllerOf,
  existenceOf,
  foreignFinalizersOf,
  hooksOf,
  type Item,
  isDeleting,
  nameOf,
  portable,
} from './objects.js';
import { type ClusterSide, type DroverSide, Outdated, type Side } from './side.js';
import { autoscalersOf, healthChecksOf, named, namesAsOwner, type Survey, survey } from './survey.js';

export interface Progress {
  /** For each wait, and 0 for no limit. */
  timeoutMs: number;
  say(line: string): void;
  warn(line: string): void;
}

export interface Parties extends Progress {
  cluster: ClusterSide;
  drover: DroverSide;
}

/** What the next pass waits for, or undefined when there is nothing left to do. */
export type Pass = () => Promise<string | undefined>;

const PAUSE_MS = { least: 25, most: 2000 };
const WORTH_TELLING_MS = 3000;

export async function settle({ timeoutMs, say }: Progress, pass: Pass): Promise<void> {
  let [last, since, told] = ['', 0, false];
  for (;;) {
    const awaited = await pass().catch((error: unknown) => {
      if (error instanceof Outdated) return `a write to go through (${error.message})`;
      throw error;
    });
    if (awaited === undefined) return;
    if (awaited !== last) [last, since, told] = [awaited, performance.now(), false];
    const waited = performance.now() - since;
    if (timeoutMs > 0 && waited > timeoutMs) throw new UserError(`gave up waiting for ${awaited}`);
    if (!told && waited > WORTH_TELLING_MS) {
      say(`Waiting for ${awaited}`);
      told = true;
    }
    await sleep(Math.min(Math.max(PAUSE_MS.least, waited / 2), PAUSE_MS.most));
  }
}

export const namesOf = (items: Item[]) => listOf(items.map(nameOf));

/** For Machines whose VMs one side has not found yet. `seekers` are that side's. */
export function namesAndWhy(machines: Item[], seekers = machines): string {
  const [why] = seekers.flatMap((each) => existenceOf(each)?.message ?? []);
  return `${namesOf(machines)}${why ? ` (${why})` : ''}`;
}

export const annotate = (side: Side, item: Item, annotations: Record<string, string | null>) =>
  side.patch(item, { metadata: { annotations } });

/** With no set's name, takes the move's hooks off. */
export const hook = (cluster: ClusterSide, machine: Item, setName?: string) =>
  cluster.patch(machine, { spec: { lifecycleHooks: hooksOf(machine, setName) } });

/** For a hooked Machine that is deleting. It goes, and its VM stays. */
export function dropFinalizer(cluster: ClusterSide, machine: Item): Promise<void> {
  return cluster.patch(machine, { metadata: { finalizers: foreignFinalizersOf(machine) } });
}

/** Takes Drover's Machine out of its set for good. */
export function setAside(
  drover: DroverSide,
  machine: Item,
  added: Record<string, string> = {},
): Promise<void> {
  const annotations = { ...added, [SetOption.wasDeleting]: new Date().toISOString() };
  return drover.patch(machine, { metadata: { annotations, ownerReferences: null } });
}

export const displacedWarning = (machine: Item) =>
  `the cluster deleted Machine ${nameOf(machine)} in mid-move, and the set has no place for it. Its VM still runs; end it with "drover delete machine ${nameOf(machine)} -n ${machine.metadata.namespace}"`;

/** Two runs that went on in opposite directions could each let go of the VMs. */
export const turnedRound = (name: string) =>
  new UserError(`another run has begun to move MachineSet ${name} the other way`);

/** What serves the set and stays where it is, since it may serve others too. */
export function policiesOf(set: Item, machines: Item[], from: Survey): Item[] {
  return [
    ...(from.clusterAutoscaler ? [from.clusterAutoscaler] : []),
    ...healthChecksOf(set, machines, from),
  ];
}

export function counterpartOf(item: Item, side: Survey): Item | undefined {
  const { autoscalers, healthChecks, clusterAutoscaler, infrastructure } = side;
  return [...autoscalers, ...healthChecks, clusterAutoscaler, infrastructure].find(
    (each) => each?.kind === item.kind && nameOf(each) === nameOf(item),
  );
}

export async function copyMissing(items: Item[], to: Side, present: Survey): Promise<void> {
  for (const item of items) if (!counterpartOf(item, present)) await to.create(portable(item));
}

/** Of a set, a health check or the ClusterAutoscaler: `adopt --copy` has made it. */
export const isCopy = (item: Item | undefined) =>
  ['copy', 'idle-copy'].includes(moveOf(annotationsOf(item)) ?? '');

/** From here on the set holds still, and no deletion of it or of its Machines ends a VM. */
export async function release(drover: DroverSide, set: Item, move: Move): Promise<void> {
  const annotations = annotationsOf(set);
  if (!asksForRelease(annotations) || moveOf(annotations) !== move)
    await annotate(drover, set, { [SetOption.release]: 'true', [SetOption.move]: move });
}

/** Removes the set from Drover with its Machines and its MachineAutoscaler. The VMs stay. */
export function forget(name: string, drover: DroverSide, progress: Progress): Promise<void> {
  let uid: string | undefined;
  return settle(progress, async () => {
    const own = await survey(drover);
    const set = named(own.sets, name);
    if (!set) {
      // They follow a moment later, and until then would pass for the VMs' holders.
      const left = own.machines.filter((each) => uid && controllerOf(each)?.uid === uid && !isDeleting(each));
      return left.length > 0 ? `Drover to let go of ${namesOf(left)}` : undefined;
    }
    uid = set.metadata.uid;
    if (isDeleting(set)) {
      const left = own.machines.filter((each) => namesAsOwner(each, set));
      const ending = left.filter((each) => isDeleting(each) && !asksForRelease(annotationsOf(each)));
      if (left.length === 0 || left.length > ending.length) return `Drover to let go of MachineSet ${name}`;
      progress.warn(
        `the set stays in Drover until these Machines, which were being deleted, have gone: ${namesOf(ending)}`,
      );
      return undefined;
    }
    const move = moveOf(annotationsOf(set));
    if (!move || move === 'in') throw new UserError(`another run has begun to adopt MachineSet ${name}`);
    await release(drover, set, move);
    for (const each of autoscalersOf(set, own)) if (!isDeleting(each)) await drover.delete(each);
    await drover.delete(set);
    return `Drover to let go of MachineSet ${name}`;
  });
}
