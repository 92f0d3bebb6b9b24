import type { Features } from './features.js';
import { Random } from './random.js';
import { type Process, Scheduler } from './scheduler.js';

/** Short enough for a run to meet each of them. Read lag stays well under `missingTimeout`, as it must. */
export const PRICE_REFRESH_MS = 180_000;

export const POLICY = {
  pendingRequeue: 20_000,
  resync: 60_000,
  missingTimeout: 90_000,
  retryMin: 2000,
  retryMax: 60_000,
  volumeDetachTimeout: 120_000,
};

/** Each fault's usual chance, wherever it can happen. */
const RATES = {
  'controller crash': 0.006,
  'controller pause': 0.004,
  'actuator crash': 0.01,
  'lost append': 0.02,
  'late append': 0.02,
  'lost acknowledgement': 0.02,
  'late commit delivery': 0.01,
  'lost wake-up': 0.08,
  'late wake-up': 0.08,
  'repeated wake-up': 0.08,
  'early wake-up': 0.08,
  'lost heartbeat': 0.2,
  'lost RPC': 0.01,
  'repeated RPC': 0.01,
  'late RPC': 0.02,
  'lost RPC reply': 0.02,
  'lost request': 0.02,
  'late request': 0.03,
  'launch held up': 0.02,
  'lost reply': 0.04,
  'server error': 0.03,
  'server error after the effect': 0.03,
  'auth error': 0.01,
  throttling: 0.01,
  'no capacity': 0.1,
  'partial launch': 0.15,
  'death at boot': 0.06,
  'API outage': 0.025,
  'cut off from the API': 0.003,
  'API error': 0.02,
  'late API request': 0.01,
  'lost API reply': 0.01,
  'lagging watch': 0.02,
  'broken watch': 0.01,
  'silent watch': 0.005,
  'kubelet hangs': 0.04,
  'Node not ready': 0.03,
  'Node deleted by hand': 0.015,
  'VM stopped': 0.02,
  'VM denied': 0.1,
  'spot notice': 0.08,
  'clock jump': 0.06,
};

/** What a decision may take on a day without faults, from its evidence to its effect. */
const USUAL_DELAY_MS = 15_000;

/** What a fault throws into Drover, which may log it. */
export const injected = <T extends Error>(error: T) => Object.assign(error, { injected: true });

type Fault = keyof typeof RATES;
export const FAULTS = Object.keys(RATES) as Fault[];

/** Each fault's chance. One that is left out never happens. */
export type Rates = Partial<Record<Fault, number>>;

/** What all parts of one run share. */
export class World {
  readonly scheduler = new Scheduler();
  readonly random: Random;
  readonly features: Features;
  readonly trace: string[] = [];
  /** How often each fault, edit and event has happened. */
  readonly counts: Record<string, number> = {};
  violation: string | undefined;
  faulty = true;
  /** Messages that have been held back, and are still to arrive. */
  stragglers = 0;
  /** When Drover last committed, or wrote to the cloud or the cluster. */
  activeAt = 0;
  /** When NATS's clock last went forward, and when a service last started just after that. */
  steppedAt = 0;
  startedAheadAt = 0;
  /** The correlation ids of the reviews that a person is waiting for. */
  readonly reviews = new Set<string>();
  readonly #delays: { from: number; until: number }[] = [];
  readonly #rates: Record<string, number>;
  readonly #start = this.now;

  constructor(seed: number, features: Features, rates?: Rates) {
    this.features = features;
    this.random = new Random(seed);
    // Runs that lack some faults and have much of others reach states that an even mix does not.
    this.#rates = Object.fromEntries(
      FAULTS.map((fault) => [
        fault,
        rates ? (rates[fault] ?? 0) : RATES[fault] * this.random.pick([0, 0, 1, 1, 3]),
      ]),
    );
  }

  get now(): number {
    return this.scheduler.now;
  }

  newId = () => this.random.hex(32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

  note(line: string): void {
    this.trace.push(`${((this.now - this.#start) / 1000).toFixed(3)} ${line}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  strikes(fault: Fault, where: string, weight = 1): boolean {
    if (!this.faulty || !this.random.chance(this.#rates[fault] * weight)) return false;
    this.count(fault);
    this.note(`FAULT ${fault}: ${where}`);
    return true;
  }

  /** Of one healthy hop. */
  latency(): number {
    return this.random.between(1, 12);
  }

  /** Notes that some news will now be this late in reaching a decision. Gives `ms` back. */
  delays(ms: number): number {
    this.#delays.push({ from: this.now, until: this.now + ms });
    return ms;
  }

  /** The earliest moment whose facts a decision at `time` may still take for the present. */
  staleSince(time = this.now): number {
    let since = time - USUAL_DELAY_MS;
    for (const { from, until } of this.#delays.toSorted((a, b) => b.until - a.until))
      if (until >= since) since = Math.min(since, from - USUAL_DELAY_MS);
    return since;
  }

  /** Delivers a message after anything from a moment to longer than every time limit. */
  straggle(
    deliver: () => void,
    ms = this.random.between(100, this.random.pick([3000, 45_000, 240_000])),
  ): void {
    this.stragglers++;
    this.scheduler.after(ms, () => {
      this.stragglers--;
      deliver();
    });
  }

  /** Called as a controller sends a message, which is where a crash does most harm. */
  endanger(controller: Process, weight = 1): void {
    if (this.strikes('controller crash', controller.name, weight)) controller.kill();
    else if (this.strikes('controller pause', controller.name, weight))
      controller.pause(this.delays(this.random.between(1000, 150_000)));
  }

  violate(message: string): void {
    this.note(`VIOLATION ${message}`);
    this.violation ??= message;
  }

  require(condition: unknown, violation: string): void {
    if (!condition) this.violate(violation);
  }

  /** Drover logs an error when its own code has thrown, and to say that the log is damaged. */
  logger(name: string) {
    const ignore = () => {};
    const error = (fields: { err?: Error } | string, message = fields) => {
      if (fields.err ? !fields.err.injected : !this.counts.damage)
        this.violate(`${name} threw: ${fields.err?.stack ?? message}`);
    };
    return { debug: ignore, info: ignore, warn: ignore, error };
  }
}
