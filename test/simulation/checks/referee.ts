import type { StoredCommit } from '../../../libs/eventlog/commits.js';
import { LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { OFFERING_PARTS } from '../../../libs/model/catalog/state.js';
import { Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Launch } from '../../../libs/model/launch/state.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { STEP_LASTS_MS } from '../../../libs/timekeeping/timekeeper.js';
import type { Cloud, TrueVm } from '../cloud.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { targetOf } from '../kubernetes/server.js';
import { PRICE_REFRESH_MS, type World } from '../world.js';
import { Budgets } from './budgets.js';
import { Restarter } from './checkpoints.js';
import { NodeHistory } from './node-history.js';
import { Removals } from './removals.js';

/** By this much the clocks of two replicas may differ, since each may be that far from NATS's. */
const TOLERANCE_MS = 10_000;

/** So many commits on one object within the window are a loop. */
const STORM = { commits: 100, withinMs: 10_000 };

/** Each of two replicas may record its read of each part, and the spot prices that changed. */
const COMMITS_PER_PRICE_REFRESH = 2 * (OFFERING_PARTS.length + 1);

/** Holds the log against the ground truth of the cloud and the cluster, after each step that changes any. */
export class Referee {
  /** The whole log, with no delay. */
  fleet = new Fleet(Number.POSITIVE_INFINITY);
  restarter = new Restarter();
  readonly nodes: NodeHistory;
  readonly removals: Removals;
  /** The log has lost commits, by a restore or by damage. */
  isForgetful = false;
  readonly #world: World;
  readonly #cloud: Cloud;
  readonly #budgets: Budgets;
  /** These outlive compaction. */
  readonly #launches = new Map<string, Launch>();
  readonly #attemptsSent = new Map<string, number>();
  /** By the true time, whatever the clocks say. */
  readonly #attemptsDueAt = new Map<string, number>();
  /** By the VM's key: the last state of the Machine that holds it or once did. */
  readonly #holders = new Map<string, Machine>();
  /** By the Machine's uid. */
  readonly #heldKeys = new Map<string, string>();
  readonly #endedByDrover = new Set<string>();
  /** The keys of the VMs whose Machine was being deleted, whatever the log remembers of that. */
  readonly #condemned = new Set<string>();
  /** The keys of the VMs that have been held, or that a Machine has given up for lost. */
  readonly #everHeld = new Set<string>();
  readonly #writtenOff = new Set<string>();
  /** The launches that began before the log last lost commits. */
  readonly #forgottenLaunches = new Map<string, Launch>();
  /** By launch and id: the VMs whose deletion by name may still be on its way, though the log has lost it. */
  readonly #forgottenEndings = new Set<string>();
  readonly #discardedLaunches = new Set<string>();
  readonly #commitTimes = new Map<string, number[]>();
  #awaitsConfirmation = false;

  constructor(world: World, cloud: Cloud, cluster: Cluster | undefined) {
    this.#world = world;
    this.#cloud = cloud;
    this.#budgets = new Budgets(world);
    this.nodes = new NodeHistory(world, cluster);
    this.removals = new Removals(world, this, cluster);
    cloud.onSend = (action) => this.#checkWrite(action);
    cloud.onWrite = (ended) => {
      for (const vm of ended) this.#checkEnding(vm);
      this.#checkSurplus();
    };
    if (!cluster) return;
    cluster.onSend = (method, path, body) => {
      this.#checkWrite(`${method} ${path}`);
      if (body?.spec?.unschedulable)
        for (const { ref } of this.fleet.linkedTo(targetOf(path).name)) this.removals.stepSent('cordon', ref);
    };
  }

  heldBy({ ref }: Machine): TrueVm | undefined {
    const held = this.#heldKeys.get(ref.uid);
    return held && this.#cloud.vms().find(({ key }) => key === held);
  }

  /** No Machine holds it, and Drover has no proof on which it could end it. */
  isForgotten({ key, launchId }: TrueVm): boolean {
    const holder = this.#holders.get(key);
    if (holder) return this.#writtenOff.has(key) && !this.fleet.machine(holder.ref);
    return this.#everHeld.has(key) || this.#forgottenLaunches.has(launchId);
  }

  /** The cloud has denied it while its Node was silent, so it rightly counts as gone. */
  isWrittenOff({ key }: TrueVm): boolean {
    return this.#writtenOff.has(key);
  }

  isOfForgottenLaunch(part: string): boolean {
    const members = [...this.#forgottenLaunches.values()].flatMap((launch) => launch.members);
    const writtenOff = [...this.#writtenOff].flatMap((key) => this.#holders.get(key)?.ref ?? []);
    return [...members, ...writtenOff].some(({ name }) => part.includes(name));
  }

  /** The log has been restored or damaged while Drover was stopped. */
  beginAgain(commits: StoredCommit[], incomplete: boolean): void {
    this.fleet = new Fleet(Number.POSITIVE_INFINITY);
    this.restarter = new Restarter();
    for (const stored of commits) for (const each of [this.fleet, this.restarter]) each.apply(stored);
    this.#awaitsConfirmation = incomplete;
    this.isForgetful = true;
    for (const { key, launchId, id } of this.#cloud.vms())
      if (this.#condemned.has(key) || this.#discardedLaunches.has(launchId))
        this.#forgottenEndings.add(`${launchId} ${id}`);
    for (const [name, launch] of this.#launches) this.#forgottenLaunches.set(name, launch);
    const records = [this.#launches, this.#attemptsSent, this.#holders, this.#heldKeys, this.#endedByDrover];
    for (const each of [...records, this.#attemptsDueAt]) each.clear();
    for (const launch of this.fleet.launches()) this.#launches.set(launch.ref.name, launch);
    for (const machine of this.fleet.machines().filter(({ vm }) => vm)) {
      this.#checkHolding(machine);
      this.#noteHolder(machine);
    }
    this.removals.beginAgain();
  }

  wasHeld({ key }: TrueVm): boolean {
    return this.#everHeld.has(key);
  }

  committed(stored: StoredCommit, decidedAt: number): void {
    const change = this.fleet.apply(stored);
    this.restarter.apply(stored);
    const { before, after, commit } = change;
    if (!this.#isPriceRefresh(commit.object)) this.#world.activeAt = this.#world.now;
    if (this.fleet.isVoid(stored.sequence)) this.#world.count('void commit');
    const events = commit.events.map(({ kind }) => kind.$case);
    for (const { kind } of commit.events) this.#world.count(kind.value.kind?.$case ?? kind.$case);
    this.#checkStorm(commit.object, events);
    if (after?.type === 'launch')
      this.#checkLaunch(before?.state, after.state, events, commit.time, decidedAt);
    if (events.includes('instanceDiscarded')) this.#checkDiscard(before.state);
    if (machineOf(before ?? after)) this.#checkMachine(machineOf(before), machineOf(after), decidedAt);
    this.removals.committed(change, decidedAt);
    // Damage can take a grant and leave the deletion that it allowed.
    if (!this.isForgetful) this.#budgets.committed(change, this.fleet);
    const confirms = commit.events.some(({ kind }) => kind.value.kind?.$case === 'restoreConfirmed');
    if (confirms) this.#awaitsConfirmation = false;
  }

  #checkStorm({ name, uid }, events: string[]): void {
    if (this.#commitsWithin(uid, STORM.withinMs) >= STORM.commits)
      this.#world.violate(`a storm of commits on ${name}: ${events}`);
    this.#commitTimes.set(uid, [
      ...(this.#commitTimes.get(uid) ?? []).slice(-STORM.commits),
      this.#world.now,
    ]);
  }

  /** Prices are read on a timer, even at rest. */
  #isPriceRefresh({ kind, uid }): boolean {
    return kind === 'Catalog' && this.#commitsWithin(uid, PRICE_REFRESH_MS) < COMMITS_PER_PRICE_REFRESH;
  }

  #commitsWithin(uid: string, ms: number): number {
    return (this.#commitTimes.get(uid) ?? []).filter((time) => time > this.#world.now - ms).length;
  }

  #checkWrite(what: string): void {
    this.#world.activeAt = this.#world.now;
    this.#world.require(!this.#awaitsConfirmation, `P8: ${what} is sent on a log that lacks commits`);
  }

  attemptSent(launchId: string): void {
    const sent = (this.#attemptsSent.get(launchId) ?? 0) + 1;
    this.#attemptsSent.set(launchId, sent);
    const committed = this.#launches.get(launchId)?.attempts.length ?? 0;
    this.#world.require(
      sent <= committed,
      `P3: attempt ${sent} of ${launchId} was sent before it was committed`,
    );
  }

  #checkLaunch(
    before: Launch | undefined,
    launch: Launch,
    events: string[],
    time: number,
    decidedAt: number,
  ): void {
    const { name } = launch.ref;
    this.#launches.set(name, launch);
    if (before && events.includes('attemptStarted'))
      this.#world.require(
        time >= before.retryAt,
        `P2: an attempt of ${name}, ${before.retryAt - time} ms before it is due`,
      );
    const earlyMs = (this.#attemptsDueAt.get(name) ?? 0) - decidedAt;
    // A service that starts before a jump of the clock is on record cannot tell that from having been down.
    const mayBeMisled = this.#world.startedAheadAt > this.#world.staleSince(decidedAt) - 2 * STEP_LASTS_MS;
    if (events.includes('attemptStarted') && !mayBeMisled)
      this.#world.require(
        earlyMs <= TOLERANCE_MS,
        `P2: a clock has cut ${earlyMs} ms from the delay of ${name}`,
      );
    if (launch.retryAt !== before?.retryAt) this.#attemptsDueAt.set(name, decidedAt + launch.retryAt - time);
    if (!events.includes('launchClosed')) return;
    this.#world.count(`launch ${launch.closed.outcome}`);
    this.#checkSurplus();
  }

  #checkMachine(before: Machine | undefined, after: Machine | undefined, decidedAt: number): void {
    const machine = after ?? before;
    const { name } = machine.ref;
    if (after?.vm && after.vm.instance !== before?.vm?.instance) this.#checkHolding(after);
    this.#noteHolder(machine);

    const vm = this.heldBy(machine);
    if (after?.vm && isGone(after.vm) && !(before?.vm && isGone(before.vm)) && vm.live)
      this.#checkLoss(name, vm, decidedAt);
    if (this.#writtenOff.has(vm?.key)) return;
    if (after?.failed && !before?.failed) this.#checkFailure(after);
    if (!after) this.#world.require(!vm?.live, `P3: ${name} has gone, and left its VM`);
  }

  /** A Machine may launch again only if its VM never ran. That VM is surplus from then on. */
  #checkDiscard(machine: Machine): void {
    const vm = this.heldBy(machine);
    const neverRan = vm.state === 'failed' || !vm.live;
    this.#world.require(neverRan, `P3: ${machine.ref.name} has discarded its VM, which is ${vm.state}`);
    this.#heldKeys.delete(machine.ref.uid);
    for (const each of [this.#holders, this.#everHeld]) each.delete(vm.key);
    this.#discardedLaunches.add(vm.launchId);
  }

  #noteHolder(machine: Machine): void {
    const key = this.#heldKeys.get(machine.ref.uid);
    if (!key) return;
    this.#holders.set(key, machine);
    this.#everHeld.add(key);
    if (machine.deletion) this.#condemned.add(key);
  }

  /** A VM that exists may count as gone only if the cloud denies it, and its Node is silent too. */
  #checkLoss(name: string, vm: TrueVm, decidedAt: number): void {
    this.#world.require(vm.wasDenied, `P6: the VM of ${name} was given up for lost, and it exists`);
    this.#world.require(
      !this.nodes.reportedThroughout(vm, this.#world.staleSince(decidedAt)),
      `P7: the VM of ${name} was given up for lost, and its Node reports in`,
    );
    this.#world.count('denied VM with a silent Node written off');
    this.#writtenOff.add(vm.key);
  }

  #checkHolding(machine: Machine): void {
    const { name, uid } = machine.ref;
    const { id, incarnation } = machine.vm.instance;
    const vm = this.#cloud
      .vms()
      .findLast((each) =>
        incarnation ? each.key === incarnation : each.id.toLowerCase() === id.toLowerCase(),
      );
    if (!vm) throw new Error(`P3: ${name} holds ${id}, which never existed`);
    const earlier = this.heldBy(machine);
    if (earlier?.key === vm.key) return;
    // On Azure a late PUT makes a deleted VM anew. Its Machine must hold it, or it would leak.
    const reborn =
      earlier?.state === 'terminated' && earlier.id === vm.id && earlier.launchId === vm.launchId;
    if (reborn) this.#world.count('VM made anew by a late request');
    else this.#world.require(!earlier, `P3: ${name} held ${earlier?.key}, and now holds ${vm.key}`);
    this.#world.require(!this.#holders.has(vm.key), `P3: ${name} holds ${id}, which is another Machine's`);
    this.#world.require(!this.#endedByDrover.has(vm.key), `P3: ${name} holds ${id}, which was swept`);
    this.#heldKeys.set(uid, vm.key);
  }

  /** Every providerSpec here is valid, so only the death of its VM may fail a Machine. */
  #checkFailure(machine: Machine): void {
    const vm = this.heldBy(machine);
    const { message, error } = machine.failed;
    // Where the log has lost a Machine, its VM may have the name that a new one needs.
    if (this.isForgetful && !vm && error?.code === 'NameInUse') return;
    const dead = vm !== undefined && (!vm.live || vm.state === 'failed');
    this.#world.require(
      dead,
      `P6: ${machine.ref.name} failed (${message}), and its VM is ${vm?.state ?? 'not made'}`,
    );
    const { death } = this.#cloud.profile.errors;
    if (vm?.reason?.code === death.code)
      this.#world.require(
        message.includes(death.code),
        `P6: "${message}" lacks the cloud's code ${death.code}`,
      );
  }

  #checkEnding(vm: TrueVm): void {
    this.#endedByDrover.add(vm.key);
    const holder = this.#holders.get(vm.key);
    if (holder) this.removals.ended(vm, holder);
    if (this.wasHeld(vm)) {
      const wasOrdered = this.#condemned.has(vm.key) || this.#forgottenEndings.has(`${vm.launchId} ${vm.id}`);
      this.#world.require(wasOrdered, `P3: ${vm.id} was terminated while a Machine held it`);
      return;
    }
    this.#world.count('surplus VM swept');
    const launches = [this.#launches, this.#forgottenLaunches].map((each) => each.get(vm.launchId));
    this.#world.require(
      launches.some((launch) => launch?.closed),
      `P6: ${vm.id} was terminated without proof`,
    );
  }

  /** A Machine has at most one live VM, apart from those of launches that were abandoned or forgotten. */
  #checkSurplus(): void {
    const seen = new Map<string, TrueVm>();
    for (const vm of this.#cloud.vms()) {
      const launch = vm.live && !this.#forgottenLaunches.has(vm.launchId) && this.#launches.get(vm.launchId);
      const outcome = launch?.closed?.outcome;
      if (!launch || (outcome === LaunchOutcome.ABANDONED && !this.wasHeld(vm))) continue;
      // A late attempt can make a discarded VM anew, which is then swept.
      if (this.#discardedLaunches.has(vm.launchId)) continue;
      const { uid, name } = launch.members[vm.slot];
      this.#world.require(!seen.has(uid), `P3: ${name} has two VMs, ${seen.get(uid)?.id} and ${vm.id}`);
      this.#world.require(
        !outcome || launch.slots[vm.slot],
        `P3: ${vm.id} exists, and its launch closed without it`,
      );
      seen.set(uid, vm);
    }
  }
}
