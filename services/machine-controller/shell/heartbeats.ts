import type { Launch } from '../../../libs/model/launch/state.js';
import type { Clock } from '../../../libs/util/clock.js';

const BEAT_MS = 1000;

/**
 * Which attempts have a living sender. It only tells a slow attempt from one that was cut off, and
 * safety never rests on it. Times are this process's own, so the replicas' clocks need not agree.
 */
export class Heartbeats {
  readonly #clock: Clock;
  readonly #announce: (launchIds: string[]) => void;
  readonly #sending = new Set<string>();
  readonly #awaited = new Map<string, { attempt: number; silentSince: number }>();
  #beating = false;

  constructor(clock: Clock, announce: (launchIds: string[]) => void) {
    this.#clock = clock;
    this.#announce = announce;
  }

  /** Tells the other replicas of the launch for as long as `send` takes. */
  async during<Result>(launchId: string, send: () => Promise<Result>): Promise<Result> {
    this.#sending.add(launchId);
    if (!this.#beating) void this.#beat();
    try {
      return await send();
    } finally {
      this.#sending.delete(launchId);
    }
  }

  heard(launchIds: string[]): void {
    for (const id of launchIds) {
      const awaited = this.#awaited.get(id);
      if (awaited) awaited.silentSince = this.#clock.now();
    }
  }

  /** An attempt's silence begins when this process first asks about it. */
  silentSince({ ref, attempts, unanswered }: Launch): number {
    const known = this.#awaited.get(ref.name);
    const awaited =
      known?.attempt === attempts.length
        ? known
        : { attempt: attempts.length, silentSince: this.#clock.now() };
    if (unanswered) this.#awaited.set(ref.name, awaited);
    else this.#awaited.delete(ref.name);
    return awaited.silentSince;
  }

  async #beat(): Promise<void> {
    this.#beating = true;
    for (;;) {
      await this.#clock.sleep(BEAT_MS);
      if (this.#sending.size === 0) break;
      this.#announce([...this.#sending]);
    }
    this.#beating = false;
  }
}
