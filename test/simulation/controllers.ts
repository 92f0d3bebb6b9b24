import { appender } from '../../libs/eventlog/append.js';
import { purgeBelow } from '../../libs/eventlog/purge.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { writeSnapshot } from '../../services/machine-controller/archive/compact.js';
import { controllerService } from '../../services/machine-controller/commands/service.js';
import { Controller } from '../../services/machine-controller/controller.js';
import type { Actuator } from './actuator.js';
import { checkDue } from './delays.js';
import { Follower } from './follower.js';
import type { Log } from './log.js';
import type { Referee } from './referee.js';
import { Process } from './scheduler.js';
import { wakeUpStream } from './wake-ups.js';
import { POLICY, type World } from './world.js';

interface Parts {
  world: World;
  log: Log;
  actuator: Actuator;
  referee: Referee;
  provider: string;
}

/** Two real controllers, wired as `main.ts` wires one, and restarted after each crash. */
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
    for (const name of ['controller-a', 'controller-b']) this.#startAfter(0, name);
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

  #startAfter(ms: number, name: string): void {
    const { world } = this.#parts;
    world.scheduler.after(ms, () =>
      this.#run(name).catch((error) => world.violate(`${name} threw: ${error.stack}`)),
    );
  }

  async #run(name: string): Promise<void> {
    const { world, log, actuator, referee, provider } = this.#parts;
    const process = new Process(world.scheduler, name);
    process.onDeath(() => this.#startAfter(world.random.between(500, 30_000), name));
    world.note(`${name} starts`);

    const fleet = new Fleet();
    const bus = log.busOf(process);
    const projection = new Follower(world, log, process, (stored) =>
      controller.committed(fleet.apply(stored)),
    );
    const client = actuator.clientOf(process, (method, request) => {
      checkDue(world, fleet, method, request);
      if (method === 'launch') referee.attemptSent(request.launchId);
    });
    const controller = new Controller({
      fleet,
      projection,
      cluster: undefined,
      policy: POLICY,
      append: appender(bus),
      scheduleWakeUp: async (object, dueAt) => process.alive && this.#schedule(object, dueAt),
      announceSending: (launchIds) => this.#announce(launchIds),
      actuators: new Map([[provider, client]]),
      clock: process,
      newId: world.newId,
      log: world.logger(name),
    });
    await projection.replay();
    await controller.start();
    if (!process.alive) return;

    const upToDate = () => projection.catchUp();
    const replica = {
      process,
      controller,
      commands: controllerService({ ...controller.shell, bus, upToDate }),
    };
    this.#ready.add(replica);
    process.onDeath(() => this.#ready.delete(replica));

    const compaction = {
      fleet,
      newId: world.newId,
      now: process.now,
      catchUp: upToDate,
      replay: () => log.replay(),
      append: appender(bus),
    };
    while (this.#retention !== undefined && world.faulty) {
      await process.sleep(world.random.between(30_000, 150_000));
      await writeSnapshot(compaction, world.now - this.#retention);
      const snapshot = log.snapshots().at(-1);
      if (snapshot) await purgeBelow(bus, snapshot);
    }
  }
}
