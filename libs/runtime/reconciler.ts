import { keyOf } from '../eventlog/subjects.js';
import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { Aggregate } from '../model/fleet/kinds.js';
import { standingSubjects } from '../model/queries/subjects.js';
import type { Logger } from '../service/logger.js';
import type { Clock } from '../util/clock.js';
import { chunks } from '../util/collections.js';
import { messageOf } from '../util/errors.js';
import { Echoes } from './echoes.js';
import type { BaseWorld, Proposal, Store } from './store.js';
import { PAUSE_AFTER_ERROR_MS } from './tasks.js';

/** A wake-up that is later than this was lost, or went to a replica that may have died with it. */
const OVERDUE_MS = 1500;
/** A wake-up takes a synced write, so one that is further off than this lets commits go first. */
const FAR_MS = 6000;
const HELD_SENT_AT_ONCE = 64;

/** A decision, bound to the code that runs its effects. */
export interface Pass extends Proposal {
  wakeAt?: number;
  act?(): void;
}

interface ReconcilerPorts<World extends BaseWorld> {
  store: Store<World>;
  clock: Clock;
  log: Logger;
  decide(aggregate: Aggregate, world: World): Pass;
  /** How long a burst of pokes may gather into one pass. */
  settleMs(object: ObjectRef): number;
  /** Puts off a pass that is waiting for as long as this time is still to come. */
  notBefore?(object: ObjectRef): number;
  /** Fetches what the decision needs and no watch supplies. A poke meanwhile gives another pass. */
  read?(object: ObjectRef): Promise<void>;
  /** Reaches `woken` of any replica. Without it, this process wakes itself. */
  scheduleWakeUp?(object: ObjectRef, dueAt: number): Promise<void>;
  /** Reports a pass that threw, in place of a line in the log. */
  failed?(error: unknown): void;
}

/** Decides, commits, acts and arms the next wake-up. A pass that finds nothing due does nothing. */
export class Reconciler<World extends BaseWorld> {
  readonly #ports: ReconcilerPorts<World>;
  readonly #queued = new Set<string>();
  /** The wake-ups that this process has sent, so that a repeated pass does not send one again. */
  readonly #armed = new Map<string, { object: ObjectRef; dueAt: number }>();
  /** The keys of those that are armed, but not sent yet. */
  readonly #held = new Set<string>();
  readonly #echoes = new Echoes();
  #active = false;

  constructor(ports: ReconcilerPorts<World>) {
    this.#ports = ports;
  }

  /** Nothing runs before this, so that replay has no effects. */
  start(): void {
    this.#active = true;
    void this.#keepRearming();
    if (this.#ports.scheduleWakeUp) void this.#keepSendingHeld(this.#ports.scheduleWakeUp);
  }

  stop(): void {
    this.#active = false;
  }

  poke(object: ObjectRef): void {
    const key = keyOf(object);
    if (!this.#active || this.#queued.has(key)) return;
    this.#queued.add(key);
    void this.#pass(key, object);
  }

  woken(object: ObjectRef): void {
    this.#armed.delete(keyOf(object));
    this.poke(object);
  }

  /** A wake-up is only a hint, so those that should have come by `time` are made up for. */
  rearm(time: number): void {
    for (const { object, dueAt } of [...this.#armed.values()]) if (dueAt <= time) this.woken(object);
  }

  async #keepRearming(): Promise<void> {
    const { clock } = this.#ports;
    while (this.#active) {
      await clock.sleep(OVERDUE_MS);
      this.rearm(clock.now() - OVERDUE_MS);
      this.#echoes.forgetOld(clock.now());
    }
  }

  /** One that is never sent is made up for like any that is lost. */
  async #keepSendingHeld(schedule: (object: ObjectRef, dueAt: number) => Promise<void>): Promise<void> {
    const { clock } = this.#ports;
    while (this.#active) {
      await clock.sleep(OVERDUE_MS);
      for (const keys of chunks([...this.#held], HELD_SENT_AT_ONCE)) {
        const sent = keys.flatMap((key) => {
          const armed = this.#armed.get(key);
          if (armed && this.#canWait(armed.dueAt)) return [];
          return this.#held.delete(key) && armed ? schedule(armed.object, armed.dueAt) : [];
        });
        await Promise.allSettled(sent);
      }
    }
  }

  #canWait(dueAt: number): boolean {
    const { store, clock } = this.#ports;
    return store.isBusy && dueAt - clock.now() > FAR_MS;
  }

  async #pass(key: string, object: ObjectRef): Promise<void> {
    const { store, clock, log, notBefore, read, failed } = this.#ports;
    await clock.sleep(this.#ports.settleMs(object));
    while (notBefore && notBefore(object) > clock.now()) await clock.sleep(notBefore(object) - clock.now());
    const begin = () => this.#queued.delete(key);
    const beginToRead = async () => {
      begin();
      await read?.(object);
    };
    const decide = (world: World): Pass => {
      if (!read) begin();
      // A wake-up can be for an earlier object of this name, so the pass is for whichever has it now.
      const aggregate = this.#active ? subjectOf(object, world) : undefined;
      if (!aggregate) return {};
      const pass = this.#ports.decide(aggregate, world);
      const allowedAt = this.#echoes.allowedAt(key, pass.events ?? []);
      return { ...(allowedAt > world.now ? { wakeAt: allowedAt } : pass), object: aggregate.state.ref };
    };
    const act = (pass: Pass) => {
      if (pass.events?.length) this.#echoes.committed(key, pass.events, clock.now());
      pass.act?.();
    };
    try {
      const { object: subject = object, wakeAt } = await store.change(
        object,
        { reason: 'reconcile' },
        decide,
        { read: read && beginToRead, act },
      );
      await this.#arm(key, subject, wakeAt);
    } catch (error) {
      if (!this.#active) return;
      if (failed) failed(error);
      else log.error({ kind: object.kind, name: object.name, err: error }, messageOf(error));
      await clock.sleep(PAUSE_AFTER_ERROR_MS);
      this.woken(object);
    }
  }

  #wakeIfArmed(key: string, dueAt: number): void {
    const armed = this.#armed.get(key);
    if (armed?.dueAt === dueAt) this.woken(armed.object);
  }

  async #arm(key: string, object: ObjectRef, dueAt: number | undefined): Promise<void> {
    if (dueAt === undefined) this.#armed.delete(key);
    else if (this.#armed.get(key)?.dueAt !== dueAt) {
      this.#armed.set(key, { object, dueAt });
      const { scheduleWakeUp, clock } = this.#ports;
      this.#held.delete(key);
      if (!scheduleWakeUp) void clock.sleep(dueAt - clock.now()).then(() => this.#wakeIfArmed(key, dueAt));
      else if (this.#canWait(dueAt)) this.#held.add(key);
      else await scheduleWakeUp(object, dueAt);
    }
  }
}

function subjectOf(object: ObjectRef, { fleet }: BaseWorld): Aggregate | undefined {
  return (
    fleet.get({ ...object, uid: '' }) ??
    standingSubjects(fleet).find(({ state }) => state.ref.kind === object.kind)
  );
}
