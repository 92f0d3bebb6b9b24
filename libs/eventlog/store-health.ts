// Whether the log takes writes. A server that cannot write stays connected, and still answers reads.
import { Gauge, Registry } from 'prom-client';
import { DISK_POLL_MS, type Disk, lookAtDisk } from './disk.js';

/** Outlasts a NATS cluster's election. */
const SILENCE_MS = 10_000;
/** Only a write can tell that a fault has passed, and a quiet fleet makes none. */
const FORGET_MS = 30_000;

const SILENT = 'NATS does not answer writes to the log. Its own log has the cause, such as a full disk';

export class StoreHealth {
  readonly #storeDir: string;
  readonly #now: () => number;
  #disk: Disk | undefined;
  #looking: Promise<Disk | undefined> | undefined;
  #failure: { reason: string; countsFrom: number; lastAt: number } | undefined;

  /** Without `storeDir`, it learns only from what becomes of writes. */
  constructor(storeDir = '', now = () => performance.now()) {
    this.#storeDir = storeDir;
    this.#now = now;
  }

  /** Why the log takes no writes, if it does not. */
  get fault(): string | undefined {
    const failure = this.#recentFailure();
    return this.#diskFault() ?? (failure && this.#now() >= failure.countsFrom ? failure.reason : undefined);
  }

  /** At the last look, if the disk can be seen. */
  get freeBytes(): number | undefined {
    return this.#disk?.freeBytes;
  }

  /** Looks anew, so that a write can be kept from NATS: newer servers take no more after one has failed. */
  async checkDisk(): Promise<string | undefined> {
    if (this.#storeDir) {
      // The appends of a burst share one look.
      this.#looking ??= lookAtDisk(this.#storeDir);
      this.#disk = await this.#looking;
      this.#looking = undefined;
    }
    return this.#diskFault();
  }

  stored(): void {
    this.#failure = undefined;
  }

  refused(reason: string): void {
    this.#failure = { reason, countsFrom: this.#now(), lastAt: this.#now() };
  }

  unanswered(): void {
    const first = { reason: SILENT, countsFrom: this.#now() + SILENCE_MS };
    this.#failure = { ...(this.#recentFailure() ?? first), lastAt: this.#now() };
  }

  /** Calls `changed` when the fault comes, changes or goes. */
  watch(stop: AbortSignal, changed: (fault: string | undefined) => void): Promise<void> {
    let known: string | undefined;
    const look = async () => {
      await this.checkDisk();
      if (stop.aborted) return;
      const { fault } = this;
      if (fault !== known) changed(fault);
      known = fault;
      setTimeout(look, DISK_POLL_MS).unref();
    };
    return look();
  }

  /** In Prometheus's text format. */
  metrics(): Promise<string> {
    const registry = new Registry();
    const gauge = (name: string, help: string) => new Gauge({ name, help, registers: [registry] });
    gauge('drover_log_writable', 'Whether the log takes writes').set(this.fault ? 0 : 1);
    if (this.#disk)
      gauge('drover_log_disk_free_bytes', 'Room on the disk that holds the log').set(this.#disk.freeBytes);
    return registry.metrics();
  }

  #diskFault(): string | undefined {
    return this.#disk?.full && `${this.#disk.full}. Make room, and Drover goes on by itself`;
  }

  #recentFailure() {
    return this.#failure && this.#now() - this.#failure.lastAt < FORGET_MS ? this.#failure : undefined;
  }
}
