import { EventEmitter } from 'node:events';

/** For probes that decide where requests go: with a damaged or full log, a service still has answers to give. */
export const SERVING_PATH = '/readyz?exclude=damage&exclude=store';

/** A service is ready when it waits for nothing. Emits "change". */
export class Readiness extends EventEmitter {
  /** By name. They fail /readyz, but the service goes on serving what it can. */
  readonly faults = new Map<string, string | undefined>();
  readonly #awaited: Set<string>;

  /** Takes what the service waits for at first, such as "NATS". */
  constructor(...awaited: string[]) {
    super();
    this.#awaited = new Set(awaited);
  }

  set(need: string, met: boolean): void {
    if (met) this.#awaited.delete(need);
    else this.#awaited.add(need);
    this.emit('change');
  }

  /** `excluded` names the faults that the caller can live with. */
  faultsBut(excluded: unknown[], damage: string | undefined): string[] {
    const all: [string, string | undefined][] = [['damage', damage], ...this.faults];
    return all.flatMap(([name, fault]) => (fault && !excluded.includes(name) ? fault : []));
  }

  get awaited(): string[] {
    return [...this.#awaited];
  }

  get ready(): boolean {
    return this.#awaited.size === 0;
  }
}
