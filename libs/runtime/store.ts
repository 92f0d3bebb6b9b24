import pLimit from 'p-limit';
import type { Append } from '../eventlog/append.js';
import { FORMAT_VERSION } from '../eventlog/commits.js';
import { keyOf, type ObjectName } from '../eventlog/subjects.js';
import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { DomainEvent } from '../model/common/events.js';
import { abridge } from '../model/fleet/abridge.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { correlationId } from '../service/logger.js';

/** What every decider may look at. Each service adds its own view of the outside. */
export interface BaseWorld {
  fleet: Fleet;
  now: number;
}

/** Who decided on a commit, and why. */
export interface Origin {
  reason: string;
  actor?: string;
  object?: ObjectRef;
  detail?: string;
  /** Aborted once a command's sender has given up. It may since have sent another, which this must not undo. */
  signal?: AbortSignal;
}

export interface Proposal {
  events?: DomainEvent[];
  /** Needed when the commit creates the object. */
  object?: ObjectRef;
  /** Replaces the origin, where only the decider knows the cause. */
  origin?: Origin;
}

export interface LogPorts {
  fleet: Fleet;
  append: Append;
  /** Tells how far the log has been folded into `fleet`. */
  projection: { reached(sequence: number): Promise<void>; catchUp(): Promise<void> };
  newId(): string;
}

/** Turns decisions into commits. A decision that lost a race is made again on the newer state. */
export class Store<World extends BaseWorld> {
  readonly world: () => World;
  readonly #actor: string;
  readonly #ports: LogPorts;
  /**
   * Only Machines come by the thousand. Their launches must not queue behind them, nor the next launch's
   * members behind those of the last. With more in flight, appends time out inside NATS and are sent again.
   */
  readonly #lanes = { newMachine: pLimit(48), machine: pLimit(32), other: pLimit(16) };
  /** Queues this process's changes to one object. It only saves conflicts: safety rests on the append. */
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(ports: LogPorts, actor: string, world: () => World) {
    this.#ports = ports;
    this.#actor = actor;
    this.world = world;
  }

  /** Whether commits of Machines are on their way to the log. */
  get isBusy(): boolean {
    return this.#lanes.newMachine.activeCount + this.#lanes.machine.activeCount > 0;
  }

  /** Brings in what other replicas have committed. */
  catchUp(): Promise<void> {
    return this.#ports.projection.catchUp();
  }

  /**
   * Resolves once the fleet shows the commit. `act` runs then, before any later change to the object,
   * and `read` runs first, after every earlier one.
   */
  change<Result extends Proposal>(
    name: ObjectName,
    origin: Origin,
    decide: (world: World) => Result,
    { read, act }: { read?(): Promise<void>; act?(result: Result): void } = {},
  ): Promise<Result> {
    const key = keyOf(name);
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(async () => {
      if (read) await read();
      const result = await this.#commit(name, origin, decide);
      act?.(result);
      return result;
    });
    const done = () => {
      if (this.#turns.get(key) === settled) this.#turns.delete(key);
    };
    const settled = turn.then(done, done);
    this.#turns.set(key, settled);
    return turn;
  }

  async #commit<Result extends Proposal>(
    name: ObjectName,
    fallback: Origin,
    decide: (world: World) => Result,
  ) {
    const { fleet, append, projection, newId } = this.#ports;
    for (;;) {
      fallback.signal?.throwIfAborted();
      const world = this.world();
      const expected = fleet.sequenceOf(name);
      const basis = fleet.position;
      const result = decide(world);
      if (!result.events?.length) return result;

      const { reason, actor = this.#actor, object, detail = '' } = result.origin ?? fallback;
      const commit = {
        id: newId(),
        time: world.now,
        actor,
        cause: { reason, object, detail, correlationId: correlationId() ?? '' },
        formatVersion: FORMAT_VERSION,
        basis,
        object: result.object ?? fleet.get(name)?.state.ref,
        events: result.events.map((kind) => ({ kind })),
      };
      if (!commit.object) throw new Error(`a commit on ${keyOf(name)} has no object`);
      const stored = abridge(commit, fleet);
      const lane = name.kind !== 'Machine' ? 'other' : expected === 0 ? 'newMachine' : 'machine';
      const sequence = await this.#lanes[lane](() => append(stored, name, expected));
      await (sequence === 'conflict' ? projection.catchUp() : projection.reached(sequence));
      if (sequence !== 'conflict' && !fleet.isVoid(sequence)) return result;
    }
  }
}
