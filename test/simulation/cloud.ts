import type { CloudCall, Reply } from '../../services/cloud-simulator/core/gateway.js';
import { createSimulator, type Simulator } from '../../services/cloud-simulator/simulator.js';
import type { Profile } from './profiles.js';
import type { Process } from './scheduler.js';
import type { World } from './world.js';

export const CALL_TIMEOUT_MS = 30_000;
export const LONGEST_LAG_MS = 45_000;
const READ = /^Describe|^Get|\.(?:Get|List\w*|InstanceView|CheckExistence)$|^Token$|^OpenId/;

/** A VM as it really is, whatever reads show. */
export interface TrueVm {
  /** Never reused, unlike an Azure id. */
  key: string;
  id: string;
  state: string;
  live: boolean;
  reason?: { code?: string; message?: string };
  /** Absent unless Drover made it. */
  launchId?: string;
  slot: number;
  spot: boolean;
  hasNotice?: boolean;
  wasStopped?: boolean;
  wasDenied?: boolean;
}

/** The simulator's model behind a network and a front end that fail. */
export class Cloud {
  readonly profile: Profile;
  /** Hears of each request but a read, as the actuator sends it. */
  onSend: (action: string) => void = () => {};
  /** Hears of each request that wrote, with the VMs that it ended. */
  onWrite: (ended: TrueVm[]) => void = () => {};
  readonly #world: World;
  readonly #simulator: Simulator;
  readonly #control;
  /** By key: its origin as first seen, since an ended VM may lose its tags, and what has befallen it. */
  readonly #pasts = new Map<string, object>();
  #truth: { at: number; vms: TrueVm[] } | undefined;
  #throttledUntil = 0;
  #soldOutUntil = 0;

  constructor(world: World, profile: Profile) {
    const { random, scheduler } = world;
    const either = () => random.chance(0.5);
    const config = {
      readLagMs: random.pick([0, 500, 5000, 25_000, LONGEST_LAG_MS]),
      pendingMs: random.pick([2000, 15_000, 35_000]),
      shuttingDownMs: random.pick([2000, 15_000, 35_000]),
      maxPageSize: random.pick([3, 1000, 1000]),
      replayTerminated: random.pick(['error', 'success']),
      replayPartlyTerminated: random.pick(['error', 'success']),
      replayRefused: random.pick(['retry', 'refuse']),
      launchIndexGaps: either(),
      nicReservedAfterDelete: either(),
      nicReservationMs: 60_000,
      autoProvisionNetwork: !world.features.network,
      bootMs: random.pick([1000, 10_000]),
      spotWander: 0.05,
      spotWanderMs: 60_000,
      // No run lasts so long. The SDK dates a token by the real clock, so its renewal could not be replayed.
      tokenLifetimeMs: 30 * 24 * 3_600_000,
    };
    world.note(`${profile.name} ${JSON.stringify(config)}`);
    const clock = { now: () => world.now, sleep: (ms) => scheduler.sleep(ms) };
    this.#simulator = createSimulator({ config, clock, ids: random });
    this.#control = profile.controlOf(this.#simulator);
    // A whole catalogue would take most of a run's time.
    if (world.features.prices)
      this.#control.seeders.prices({ types: profile.types.map((name) => ({ name })), only: true });
    this.#world = world;
    this.profile = profile;
  }

  onDemandPrice(instanceType: string): number {
    return this.profile.onDemandPrice(this.#simulator, instanceType);
  }

  get kubelets() {
    return this.#simulator.kubelets;
  }

  /** It also takes back the spot VMs whose notice has run out. */
  runningKubelets() {
    this.#truth = undefined;
    return this.kubelets.review();
  }

  vms(): TrueVm[] {
    const { now } = this.#world;
    if (this.#truth?.at === now) return this.#truth.vms;
    const vms = this.#control.instances().map((vm) => {
      const { id, vmId: key = id, state, stateReason: reason, lifecycle } = vm;
      if (!this.#pasts.has(key)) this.#pasts.set(key, this.profile.originOf(vm));
      const live = state !== 'terminated' && state !== 'shutting-down';
      return { key, id, state, live, reason, spot: lifecycle === 'spot', ...this.#pasts.get(key) };
    });
    this.#truth = { at: now, vms };
    return vms;
  }

  /** What Networks have made. */
  networkParts(): string[] {
    const parts = this.#control.resources().filter(this.profile.isOfNetwork);
    return parts.map(({ kind, name, id }) => `${kind} ${kind === 'SecurityGroupRule' ? id : name || id}`);
  }

  /** The names of the NICs, disks and addresses that belong to no VM. On AWS they end with their instance. */
  looseParts(): string[] {
    const parts = this.#control
      .resources()
      .filter(({ kind }) => /^(?:networkInterface|disk|publicIPAddress)$/.test(kind));
    return parts.flatMap(({ name, usedBy }) => (usedBy ? [] : name));
  }

  /** Adds a VM that has the cluster's tag, but that Drover did not make. */
  addBystander(name: string): { id: string } {
    this.#truth = undefined;
    return this.#control.seeders.instances(this.profile.bystander(name));
  }

  reclaim(vm: TrueVm): void {
    this.#handle(vm).terminate({ code: 'Server.ScheduledStop', message: 'The host was retired.' });
  }

  announceReclaim(vm: TrueVm, afterMs: number): void {
    this.#handle(vm, { hasNotice: true });
    this.kubelets.announceReclaim(vm.id, afterMs);
  }

  /** Gives a function that starts it again. */
  stop(vm: TrueVm): () => void {
    this.#handle(vm, { wasStopped: true }).stop({
      code: 'Client.UserInitiatedShutdown',
      message: 'Stopped.',
    });
    return () => this.#handle(vm)?.truth().state === 'stopped' && this.#handle(vm).start();
  }

  /** The cloud says that the VM does not exist, until the function that this gives is called. */
  deny(vm: TrueVm): () => void {
    this.#handle(vm, { wasDenied: true }).update({ hidden: true });
    return () => this.#handle(vm)?.update({ hidden: false });
  }

  #handle({ key }: TrueVm, past = {}) {
    this.#pasts.set(key, { ...this.#pasts.get(key), ...past });
    this.#truth = undefined;
    return this.#control.instance(key);
  }

  /** One HTTP request of an actuator. */
  send(actuator: Process, decode: (simulator: Simulator) => CloudCall): Promise<Reply> {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      if (!actuator.alive) return;
      const call = decode(this.#simulator);
      const { action } = call.facts;
      if (!READ.test(action)) this.onSend(action);
      // Most calls are reads, and most harm comes of writes.
      const weight = this.profile.isLaunch(action) ? 4 : READ.test(action) ? 0.5 : 2;
      const answered = actuator.after(CALL_TIMEOUT_MS, () =>
        reject(Object.assign(new Error('no reply'), { name: 'TimeoutError', code: 'ETIMEDOUT' })),
      );
      const arrive = (answer = () => this.#answer(call, weight)) => {
        const reply = answer();
        world.note(`cloud ${action}: ${reply.errorCode ?? reply.status}`);
        world.count('cloud call');
        if (world.strikes('lost reply', action, weight)) return;
        actuator.after(world.latency() * 5, () => {
          answered();
          resolve(reply);
        });
      };
      if (this.profile.isLaunch(action) && world.strikes('launch held up', action)) {
        // Its replays are refused for so long that it may be abandoned before it makes its VMs.
        const ms = world.random.between(100_000, 240_000);
        this.#soldOutUntil = world.now + ms;
        world.straggle(() => arrive(() => this.#perform(call)), ms);
      } else if (world.strikes('late request', action, weight)) world.straggle(arrive);
      else if (!world.strikes('lost request', action, weight))
        world.scheduler.after(world.latency() * 5, arrive);
      if (world.strikes('actuator crash', action, weight)) actuator.kill();
    });
  }

  #answer(call: CloudCall, weight: number): Reply {
    const world = this.#world;
    const { action } = call.facts;
    const { errors, isLaunch } = this.profile;
    if (world.strikes('throttling', action))
      this.#throttledUntil = world.now + world.random.between(1, 40_000);
    if (world.now < this.#throttledUntil) return call.fail(errors.throttled);
    if (world.strikes('auth error', action, weight)) return call.fail(errors.auth);
    if (world.strikes('server error', action, weight)) return call.fail(errors.server);
    if (isLaunch(action) && (world.now < this.#soldOutUntil || world.strikes('no capacity', action)))
      return call.fail(errors.capacity);
    const reply = this.#perform(call);
    return world.strikes('server error after the effect', action, weight) ? call.fail(errors.server) : reply;
  }

  #perform(call: CloudCall): Reply {
    const world = this.#world;
    const { action } = call.facts;
    const { errors, isLaunch } = this.profile;
    const strikes = (fault) => isLaunch(action) && world.strikes(fault, action);
    // Where a shortage can show after a launch was accepted, half of the deaths are of that.
    const death =
      'lateShortage' in errors && Math.floor(world.now) % 2 === 0 ? errors.lateShortage : errors.death;
    const faults = {
      partial: () => (strikes('partial launch') ? { max: world.random.between(0, 2) } : undefined),
      die: () => (strikes('death at boot') ? { ...death, count: 1 } : undefined),
    };
    if (READ.test(action)) return call.perform(faults);
    const lived = new Set(this.vms().flatMap(({ key, live }) => (live ? key : [])));
    const reply = call.perform(faults);
    this.#truth = undefined;
    this.onWrite(this.vms().filter(({ key, live }) => !live && lived.has(key)));
    return reply;
  }
}
