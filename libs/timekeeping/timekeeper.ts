// Keeps one process's clock, the NATS server's and the times in the log in agreement.
import type { Append } from '../eventlog/append.js';
import { FORMAT_VERSION, type StoredCommit } from '../eventlog/commits.js';
import type { ServerReading } from '../eventlog/server-time.js';
import { Commit } from '../gen/drover/v1/log.js';
import type { ClockCorrected } from '../gen/drover/v1/oversight_log.js';
import type { Change, Fleet } from '../model/fleet/fleet.js';
import { clockOf } from '../model/fleet/mode.js';
import { timesIn } from '../model/fleet/times.js';
import { CLOCK, correctionIn, oversightEvent } from '../model/oversight/state.js';
import type { Logger } from '../service/logger.js';
import { messageOf, UserError } from '../util/errors.js';
import { correctionAt, type Delays } from './correction.js';
import { type SteadyClock, TOLERANCE_MS } from './steady-clock.js';

const CHECK_EVERY_MS = 2000;
/** A step of the server's clock that is undone within this time is ignored. */
export const STEP_LASTS_MS = 30_000;
/** For each check: a thousandth of the time, which is ten times a poor clock's drift. */
const MOST_DRIFT_MS = 2;

/** The times that the process remembers are by a clock that no longer holds. A restart forgets them all. */
class ClockWasSet extends UserError {
  constructor(byMs: number) {
    super(`the NATS server's clock was set ${describeStep(byMs)}; this service must start again`);
  }
}

interface TimekeeperPorts {
  clock: SteadyClock;
  fleet: Fleet;
  readServer(): Promise<ServerReading>;
  log: Logger;
}

/** What it takes to correct the log. */
interface Corrector {
  actor: string;
  append: Append;
  catchUp(): Promise<void>;
  replay(): AsyncIterable<StoredCommit>;
  delays: Delays;
  newId(): string;
}

export class Timekeeper {
  readonly #ports: TimekeeperPorts;
  /** Corrections up to this commit were made before the clock was set. */
  #setAfter = Number.POSITIVE_INFINITY;
  /** The last commit that was dated in the future. */
  #lastAhead = 0;
  #disagreesSince: number | undefined;
  /** How far the server's clock was from this one at the last check. */
  #serverOffBy = 0;

  constructor(ports: TimekeeperPorts) {
    this.#ports = ports;
  }

  /** Sets the clock by the server's, so that all replicas share one. Call it before the log is read. */
  async setClock(): Promise<void> {
    const { clock, log } = this.#ports;
    for (let waited = 0; ; waited += CHECK_EVERY_MS) {
      const { time, lastSequence, lastStoredAt, offBy } = await this.#compare();
      if (lastStoredAt <= time + TOLERANCE_MS || waited >= STEP_LASTS_MS) {
        if (Math.abs(offBy) > TOLERANCE_MS)
          log.warn(
            `this host's clock would have to go ${describeStep(offBy)} to match NATS's, which is used`,
          );
        clock.set(offBy);
        this.#setAfter = lastSequence;
        return;
      }
      if (waited === 0) log.warn("the NATS server's clock has gone back; waiting to see whether that lasts");
      await clock.sleep(CHECK_EVERY_MS);
    }
  }

  /** Takes every commit, before anything decides on it. Throws ClockWasSet. */
  committed({ commit, sequence, checkpoint }: Change): void {
    const { clock, fleet } = this.#ports;
    const offBy = commit.time - clock.now();
    const correction = sequence > this.#setAfter ? correctionIn(commit) : undefined;
    if (correction && (correction.forwardMs > 0 || Math.abs(offBy) > TOLERANCE_MS))
      throw new ClockWasSet(correction.forwardMs || offBy);
    // Its writer started after the server's clock went back, so by this clock its delays would end early (P2).
    const isByEarlierClock = offBy < -TOLERANCE_MS && Math.abs(offBy - this.#serverOffBy) <= TOLERANCE_MS;
    if (isByEarlierClock && this.#serverOffBy < -TOLERANCE_MS && sequence > this.#setAfter)
      throw new ClockWasSet(this.#serverOffBy);
    const mayHideFuture = checkpoint
      ? checkpoint.latestTime > clock.now() + TOLERANCE_MS
      : commit.events.length === 0 && sequence === fleet.horizon.sequence;
    if (mayHideFuture ? this.#holdsFutureDate() : commit.events.length > 0 && offBy > TOLERANCE_MS)
      this.#lastAhead = sequence;
  }

  /** Rejects with ClockWasSet. Without a corrector, it leaves the log to a process that has one. */
  async run(stop: AbortSignal, corrector?: Corrector): Promise<void> {
    const { clock, log } = this.#ports;
    while (!stop.aborted) {
      await this.#check(corrector).catch((error: unknown) => {
        if (error instanceof ClockWasSet) throw error;
        if (!stop.aborted) log.warn(`cannot check the clock now: ${messageOf(error)}`);
      });
      await clock.sleep(CHECK_EVERY_MS);
    }
  }

  async #check(given: Corrector | undefined): Promise<void> {
    const { clock, fleet, log } = this.#ports;
    const { offBy } = await this.#compare();
    this.#serverOffBy = offBy;
    const corrector = fleet.losses.report ? undefined : given;
    const logIsAhead = () => this.#lastAhead > clockOf(fleet).through;
    if (Math.abs(offBy) <= TOLERANCE_MS) {
      this.#disagreesSince = undefined;
      clock.confirm(Math.max(-MOST_DRIFT_MS, Math.min(offBy, MOST_DRIFT_MS)));
      if (corrector && logIsAhead()) await this.#correct(corrector, 0);
      return;
    }

    if (this.#disagreesSince === undefined)
      log.warn(`the NATS server's clock has gone ${describeStep(offBy)}; waiting to see whether that lasts`);
    this.#disagreesSince ??= clock.now();
    const lasted = clock.now() - this.#disagreesSince;
    if (lasted < STEP_LASTS_MS) return;
    // A process that started after the step has set due times by the new clock, which must not move again.
    await corrector?.catchUp();
    if (offBy > 0 && logIsAhead()) throw new ClockWasSet(offBy);
    if (corrector) await this.#correct(corrector, offBy);
    else if (lasted >= 2 * STEP_LASTS_MS) throw new ClockWasSet(offBy);
  }

  /** Of two that correct at once, one loses the append. */
  async #correct({ actor, append, catchUp, replay, delays, newId }: Corrector, byMs: number): Promise<void> {
    const { clock, fleet, log } = this.#ports;
    const [expected, basis] = [fleet.sequenceOf(CLOCK), fleet.position];
    const correction: ClockCorrected =
      byMs > 0
        ? { forwardMs: byMs, moved: [], through: basis }
        : await correctionAt(clock.now() + byMs, fleet, replay(), delays);
    const commit = Commit.create({
      id: newId(),
      time: clock.now() + byMs,
      actor,
      cause: { reason: 'clock' },
      formatVersion: FORMAT_VERSION,
      basis,
      object: CLOCK,
      events: [{ kind: oversightEvent({ $case: 'clockCorrected', value: correction }) }],
    });
    if (byMs === 0) log.warn('the log has times from a clock that ran ahead; correcting them');
    await append(commit, CLOCK, expected);
    await catchUp();
  }

  /** The server read its clock at some time during the request, so a slow answer is no disagreement. */
  async #compare(): Promise<ServerReading & { offBy: number }> {
    const { clock, readServer } = this.#ports;
    const askedAt = clock.now();
    const reading = await readServer();
    return { ...reading, offBy: reading.time - Math.max(askedAt, Math.min(reading.time, clock.now())) };
  }

  #holdsFutureDate(): boolean {
    const { clock, fleet } = this.#ports;
    const latest = clock.now() + TOLERANCE_MS;
    return timesIn(fleet.everything()).some(
      ({ role, time }) => (role === 'timer' || role === 'date') && time > latest,
    );
  }
}

const describeStep = (ms: number) => `${ms > 0 ? 'forward' : 'back'} by ${Math.round(Math.abs(ms) / 1000)} s`;
