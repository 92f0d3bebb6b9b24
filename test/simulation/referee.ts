import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { LaunchOutcome } from '../../libs/gen/drover/v1/log.js';
import { Fleet, machineOf } from '../../libs/model/fleet/fleet.js';
import type { Launch } from '../../libs/model/launch/state.js';
import type { Machine } from '../../libs/model/machine/state.js';
import type { Cloud, TrueVm } from './cloud.js';
import type { World } from './world.js';

/** Holds the log against the cloud's ground truth, after each step that changes either. */
export class Referee {
  /** The whole log, with no delay. */
  readonly fleet = new Fleet();
  /** The names of the Machines that the user has asked to delete, and has not made again. */
  readonly doomed = new Set<string>();
  readonly #world: World;
  readonly #cloud: Cloud;
  /** These outlive compaction. */
  readonly #launches = new Map<string, Launch>();
  readonly #attemptsSent = new Map<string, number>();
  /** By the VM's key: the last state of the Machine that holds it or once did. */
  readonly #holders = new Map<string, Machine>();
  /** By the Machine's uid. */
  readonly #heldKeys = new Map<string, string>();
  readonly #endedByDrover = new Set<string>();

  constructor(world: World, cloud: Cloud) {
    this.#world = world;
    this.#cloud = cloud;
    cloud.onWrite = (ended) => {
      for (const vm of ended) this.#checkEnding(vm);
      this.#checkSurplus();
    };
  }

  heldBy({ ref }: Machine, vms = this.#cloud.vms()): TrueVm | undefined {
    return vms.find(({ key }) => key === this.#heldKeys.get(ref.uid));
  }

  wasHeld({ key }: TrueVm): boolean {
    return this.#holders.has(key);
  }

  committed(stored: StoredCommit): void {
    const { before, after, commit } = this.fleet.apply(stored);
    if (this.fleet.isVoid(stored.sequence)) this.#world.count('void commit');
    const events = commit.events.map(({ kind }) => kind.$case);
    for (const event of events) this.#world.count(event);
    if (after?.type === 'launch') this.#checkLaunch(before?.state, after.state, events, commit.time);
    if (machineOf(before ?? after)) this.#checkMachine(machineOf(before), machineOf(after));
  }

  attemptSent(launchId: string): void {
    const sent = (this.#attemptsSent.get(launchId) ?? 0) + 1;
    this.#attemptsSent.set(launchId, sent);
    const committed = this.#launches.get(launchId)?.attempts.length ?? 0;
    this.#require(sent <= committed, `P3: attempt ${sent} of ${launchId} was sent before it was committed`);
  }

  #checkLaunch(before: Launch | undefined, launch: Launch, events: string[], time: number): void {
    const { name } = launch.ref;
    this.#launches.set(name, launch);
    if (before && events.includes('attemptStarted'))
      this.#require(
        time >= before.retryAt,
        `P2: an attempt of ${name}, ${before.retryAt - time} ms before it is due`,
      );
    if (!events.includes('launchClosed')) return;
    this.#world.count(`launch ${launch.closed.outcome}`);
    this.#checkSurplus();
  }

  #checkMachine(before: Machine | undefined, after: Machine | undefined): void {
    const machine = after ?? before;
    const { name, uid } = machine.ref;
    if (after?.vm && after.vm.instance !== before?.vm?.instance) this.#checkHolding(after);
    if (this.#heldKeys.has(uid)) this.#holders.set(this.#heldKeys.get(uid), machine);

    if (after?.deletion && !before?.deletion && after.owners.length === 0)
      this.#require(this.doomed.has(name), `P6: ${name} is being deleted, and nobody asked for that`);
    if (after?.vm?.lost && !before?.vm?.lost)
      this.#require(!this.heldBy(after).live, `P6: the VM of ${name} was given up for lost, and it exists`);
    if (after?.failed && !before?.failed) this.#checkFailure(after);
    if (!after) this.#require(!this.heldBy(machine)?.live, `P3: ${name} has gone, and left its VM`);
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
    else this.#require(!earlier, `P3: ${name} held ${earlier?.key}, and now holds ${vm.key}`);
    this.#require(!this.wasHeld(vm), `P3: ${name} holds ${id}, which is another Machine's`);
    this.#require(!this.#endedByDrover.has(vm.key), `P3: ${name} holds ${id}, which was swept`);
    this.#heldKeys.set(uid, vm.key);
  }

  /** Every providerSpec here is valid, so only the death of its VM may fail a Machine. */
  #checkFailure(machine: Machine): void {
    const vm = this.heldBy(machine);
    const { message } = machine.failed;
    const dead = vm !== undefined && (!vm.live || vm.state === 'failed');
    this.#require(
      dead,
      `P6: ${machine.ref.name} failed (${message}), and its VM is ${vm?.state ?? 'not made'}`,
    );
    const { death } = this.#cloud.profile.errors;
    if (vm?.reason?.code === death.code)
      this.#require(message.includes(death.code), `P6: "${message}" lacks the cloud's code ${death.code}`);
  }

  #checkEnding(vm: TrueVm): void {
    this.#endedByDrover.add(vm.key);
    const holder = this.#holders.get(vm.key);
    if (holder) {
      this.#require(holder.deletion, `P3: ${vm.id} was terminated while ${holder.ref.name} held it`);
      return;
    }
    this.#world.count('surplus VM swept');
    this.#require(this.#launches.get(vm.launchId)?.closed, `P6: ${vm.id} was terminated without proof`);
  }

  /** A Machine has at most one live VM, apart from those of launches that were abandoned. */
  #checkSurplus(): void {
    const seen = new Map<string, TrueVm>();
    for (const vm of this.#cloud.vms()) {
      const launch = vm.live && this.#launches.get(vm.launchId);
      const outcome = launch?.closed?.outcome;
      if (!launch || (outcome === LaunchOutcome.ABANDONED && !this.wasHeld(vm))) continue;
      const { uid, name } = launch.members[vm.slot];
      this.#require(!seen.has(uid), `P3: ${name} has two VMs, ${seen.get(uid)?.id} and ${vm.id}`);
      this.#require(
        !outcome || launch.slots[vm.slot],
        `P3: ${vm.id} exists, and its launch closed without it`,
      );
      seen.set(uid, vm);
    }
  }

  #require(condition: unknown, violation: string): void {
    if (!condition) this.#world.violate(violation);
  }
}
