import pLimit from 'p-limit';
import type { Append } from '../../../libs/eventlog/append.js';
import { FORMAT_VERSION } from '../../../libs/eventlog/commits.js';
import { keyOf, type ObjectName } from '../../../libs/eventlog/subjects.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { correlationId } from '../../../libs/service/logger.js';
import type { ClusterView } from './cluster-view.js';
import type { Policy, World } from './decision.js';

/** With more, appends queue inside NATS until they time out and are sent again. */
const APPENDS_IN_FLIGHT = 64;

export const CONTROLLER = 'machine-controller';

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

export interface StorePorts {
  fleet: Fleet;
  cluster: ClusterView;
  policy: Policy;
  append: Append;
  /** Tells how far the log has been folded into `fleet`. */
  projection: { reached(sequence: number): Promise<void>; catchUp(): Promise<void> };
  now(): number;
  latestNow?(): number;
  newId(): string;
}

/** Turns decisions into commits. A decision that lost a race is made again on the newer state. */
export class Store {
  readonly #ports: StorePorts;
  readonly #limit = pLimit(APPENDS_IN_FLIGHT);
  /** Queues this process's changes to one object. It only saves conflicts: safety rests on the append. */
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(ports: StorePorts) {
    this.#ports = ports;
  }

  world(): World {
    const { fleet, cluster, policy, now, latestNow } = this.#ports;
    return { fleet, cluster, policy, now: now(), latestNow: latestNow?.() };
  }

  /** Brings in what other replicas have committed. */
  catchUp(): Promise<void> {
    return this.#ports.projection.catchUp();
  }

  /** Resolves once the fleet shows the commit. `act` runs then, before any later change to the object. */
  change<Result extends Proposal>(
    name: ObjectName,
    origin: Origin,
    decide: (world: World) => Result,
    act?: (result: Result) => void,
  ): Promise<Result> {
    const key = keyOf(name);
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(async () => {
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

  /** Does nothing if the Machine is gone, even where another has taken its name. */
  async changeMachine(
    ref: ObjectRef,
    origin: Origin,
    decide: (machine: Machine, world: World) => DomainEvent[],
  ): Promise<void> {
    await this.change(ref, origin, (world) => {
      const machine = world.fleet.machine(ref);
      return { events: machine && decide(machine, world) };
    });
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

      const { reason, actor = CONTROLLER, object, detail = '' } = result.origin ?? fallback;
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
      const sequence = await this.#limit(() => append(commit, name, expected));
      await (sequence === 'conflict' ? projection.catchUp() : projection.reached(sequence));
      if (sequence !== 'conflict' && !fleet.isVoid(sequence)) return result;
    }
  }
}
