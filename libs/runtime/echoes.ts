import type { DomainEvent } from '../model/common/events.js';
import { jsonEqual } from '../util/json.js';

const FREE_REPEATS = 1;
const ECHO_PAUSE_MS = 1000;
/** A commit that is older is no part of a quarrel. */
const MEMORY_MS = 5 * ECHO_PAUSE_MS;

/**
 * Replicas whose watches or clocks differ for a while undo each other's commits, as fast as the log takes
 * them. Each then makes the same commit again and again, which is the sign to slow down.
 */
export class Echoes {
  /** By subject: this process's last commit there. */
  readonly #last = new Map<string, { events: DomainEvent[]; at: number; repeats: number }>();

  /** 0 unless these events are an echo. */
  allowedAt(key: string, events: DomainEvent[]): number {
    const last = this.#last.get(key);
    return last && last.repeats >= FREE_REPEATS && jsonEqual(last.events, events)
      ? last.at + ECHO_PAUSE_MS
      : 0;
  }

  committed(key: string, events: DomainEvent[], now: number): void {
    const last = this.#last.get(key);
    const repeats = last && jsonEqual(last.events, events) ? last.repeats + 1 : 0;
    this.#last.set(key, { events, at: now, repeats });
  }

  forgetOld(now: number): void {
    for (const [key, { at }] of this.#last) if (at < now - MEMORY_MS) this.#last.delete(key);
  }
}
