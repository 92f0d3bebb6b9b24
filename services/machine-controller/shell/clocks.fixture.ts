import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { writeImage } from '../../../libs/model/fleet/image.js';
import { correctionIn } from '../../../libs/model/oversight/state.js';
import { SteadyClock } from '../../../libs/timekeeping/steady-clock.js';
import { Timekeeper } from '../../../libs/timekeeping/timekeeper.js';
import { Process, Scheduler } from '../../../test/simulation/scheduler.js';
import { policy, Story } from './story.fixture.js';

/** A story on virtual time, with a server and services whose clocks can be set. */
export class Clocks extends Story {
  readonly scheduler = new Scheduler();
  serverAhead = 0;
  commits = [];
  #services = new Set();

  constructor() {
    super();
    this.now = this.trueTime;
  }

  get trueTime() {
    return this.scheduler.now;
  }

  get corrections() {
    return this.commits.filter(({ commit }) => correctionIn(commit));
  }

  override commit(object, events, basis = undefined) {
    if (events?.length)
      this.#store(
        Commit.fromPartial({ object, basis, time: this.now, events: events.map((kind) => ({ kind })) }),
      );
    return events;
  }

  /** Writes as a program does that takes the time from a clock which is so far ahead. */
  ahead(ms: number, write: () => unknown) {
    this.now += ms;
    write();
    this.now -= ms;
  }

  async pass(ms: number) {
    let passed = false;
    this.scheduler.after(ms, () => {
      passed = true;
    });
    while (!passed) await this.scheduler.step();
    this.now = this.trueTime;
  }

  /** Leaves only a snapshot of all the commits. */
  compact() {
    const image = writeImage(this.fleet.image(this.now));
    const commit = Commit.fromPartial({ object: { kind: 'Snapshot' }, time: this.now });
    this.commits = [{ commit, sequence: this.fleet.position, storedAt: this.now, image }];
  }

  start({ hostAhead = 0, corrects = true } = {}) {
    const process = new Process(this.scheduler, 'service');
    const host = { ahead: hostAhead };
    const clock = new SteadyClock({
      now: () => this.trueTime + host.ahead,
      elapsed: () => this.trueTime - 1e12,
      sleep: process.sleep,
    });
    const fleet = new Fleet();
    const readServer = async () => ({
      time: this.trueTime + this.serverAhead,
      lastSequence: this.fleet.position,
      lastStoredAt: this.commits.at(-1)?.storedAt ?? 0,
    });
    const timekeeper = new Timekeeper({ clock, fleet, readServer, log: { warn() {} } });
    const service = {
      host,
      clock,
      fleet,
      endedWith: undefined,
      /** It then reads the log only when it catches up. */
      fallBehind: () => this.#services.delete(take),
      kill: (error = undefined) => {
        service.endedWith = error?.message;
        process.kill();
        this.#services.delete(take);
      },
    };
    const take = (stored) => {
      try {
        timekeeper.committed(fleet.apply(stored));
      } catch (error) {
        service.kill(error);
      }
    };
    const corrector = {
      append: async (commit, object, expected) =>
        expected === this.fleet.sequenceOf(object) ? this.#store(commit) : 'conflict',
      replay: () => this.commits,
      catchUp: async () => this.commits.filter(({ sequence }) => sequence > fleet.position).forEach(take),
      newId: () => 'id',
      actor: 'test',
      delays: policy,
    };
    void timekeeper
      .setClock()
      .then(() => {
        this.commits.forEach(take);
        this.#services.add(take);
        return timekeeper.run(new AbortController().signal, corrects ? corrector : undefined);
      })
      .catch(service.kill);
    return service;
  }

  #store(commit) {
    const stored = {
      commit: Commit.decode(Commit.encode(commit).finish()),
      sequence: this.fleet.position + 1,
      storedAt: this.trueTime + this.serverAhead,
    };
    this.commits.push(stored);
    this.fleet.apply(stored);
    for (const take of [...this.#services]) take(stored);
    return stored.sequence;
  }
}
