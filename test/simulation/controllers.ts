import { purgeBelow } from '../../libs/eventlog/purge.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { writeSnapshot } from '../../services/machine-controller/archive/compact.js';
import { connectCluster } from '../../services/machine-controller/cluster/connection.js';
import { oversightService } from '../../services/machine-controller/commands/oversight-service.js';
import { scalingService } from '../../services/machine-controller/commands/scaling-service.js';
import { controllerService } from '../../services/machine-controller/commands/service.js';
import { Controller } from '../../services/machine-controller/controller.js';
import { objectsService } from '../../services/machine-controller/objects/service.js';
import { checkDue } from './checks/delays.js';
import { CLUSTER_TIMEOUT_MS } from './kubernetes/connection.js';
import type { System } from './run.js';
import type { Process } from './scheduler.js';
import { joinServices } from './service.js';
import { wakeUpStream } from './wake-ups.js';
import { POLICY, PRICE_REFRESH_MS } from './world.js';

type Parts = Omit<System, 'controllers' | 'terminal'>;

/** Two real controllers, wired as `main.ts` wires one. */
export class Controllers {
  readonly #parts: Parts;
  readonly #ready = new Set<{ process: Process; controller: Controller; commands: object }>();
  readonly #schedule;
  /** How much history compaction leaves. Undefined in a run without compaction. */
  readonly #retention: number | undefined;

  constructor(parts: Parts) {
    const { world } = parts;
    this.#parts = parts;
    this.#retention = world.random.pick([undefined, 10_000, 120_000]);
    this.#schedule = wakeUpStream(world, (object) => {
      const taker = this.any();
      taker?.process.after(0, () => taker.controller.woken(object));
    });
    for (const name of ['controller-a', 'controller-b'])
      parts.supervisor.keepRunning(name, (process) => this.#run(process));
  }

  any() {
    return this.#parts.world.random.pick([...this.#ready]);
  }

  fleets(): Fleet[] {
    return [...this.#ready].map(({ controller }) => controller.shell.fleet);
  }

  #announce(launchIds: string[]): void {
    const { world } = this.#parts;
    for (const { process, controller } of this.#ready) {
      if (world.strikes('lost heartbeat', process.name)) continue;
      process.after(world.latency(), () => controller.shell.heartbeats.heard(launchIds));
    }
  }

  async #run(process: Process): Promise<void> {
    const { world, log, cloud, actuator, referee } = this.#parts;
    const joined = await joinServices(this.#parts, process, (change) => controller.committed(change));
    const { bus, kube, keepTime } = joined;
    const { fleet, clock, projection, append, newId } = joined.ports;
    const client = actuator.clientOf(process, (method, request) => {
      checkDue(world, fleet, clock.now(), method, request);
      if (method === 'launch') referee.attemptSent(request.launchId);
      if (method === 'terminate')
        for (const { instance } of request.items)
          if (instance.machine) referee.removals.stepSent('termination', instance.machine, fleet);
    });
    const controller = new Controller({
      ...joined.ports,
      cluster: kube && connectCluster(kube, fleet, clock, CLUSTER_TIMEOUT_MS / 2, process),
      policy: {
        ...POLICY,
        priceRefresh: world.features.prices ? PRICE_REFRESH_MS : 0,
        fullLaunch: world.features.smallLaunches ? 2 : undefined,
      },
      latestNow: () => clock.latest(),
      scheduleWakeUp: async (object, dueAt) => process.alive && this.#schedule(object, dueAt - clock.now()),
      announceSending: (launchIds) => this.#announce(launchIds),
      actuators: new Map([[cloud.profile.name, client]]),
    });
    await controller.start();
    if (!process.alive) return;

    const upToDate = () => projection.catchUp();
    const replay = () => log.replay();
    keepTime({ actor: process.name, append, catchUp: upToDate, replay, delays: POLICY, newId });
    const ports = { ...controller.shell, bus, upToDate };
    const commands = {
      ...controllerService(ports),
      ...objectsService(ports),
      ...oversightService(ports, controller.monitor),
      ...scalingService(ports),
    };
    const replica = { process, controller, commands };
    this.#ready.add(replica);
    process.onDeath(() => this.#ready.delete(replica));

    while (this.#retention !== undefined && world.faulty) {
      await process.sleep(world.random.between(30_000, 150_000));
      await this.#writeSnapshot({ ...ports, append }, clock.now() - this.#retention);
      const snapshot = log.snapshots().at(-1);
      if (snapshot && ports.fleet.losses.allowPurgeBelow(snapshot)) await purgeBelow(bus, snapshot);
    }
  }

  /** It zips on the thread pool, so time passes only while it waits for the log. */
  async #writeSnapshot({ fleet, newId, clock, append, upToDate }, cutoff: number): Promise<void> {
    const { world, log } = this.#parts;
    let release = world.scheduler.hold();
    const inTime =
      (port) =>
      (...args) => {
        release();
        return port(...args).finally(() => {
          release = world.scheduler.hold();
        });
      };
    const waits = { catchUp: inTime(upToDate), append: inTime(append) };
    const ports = { fleet, newId, now: () => clock.now(), replay: () => log.replay(), ...waits };
    await writeSnapshot(ports, cutoff).finally(() => release());
  }
}
