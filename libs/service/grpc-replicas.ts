import { promises as dns } from 'node:dns';
import { isIP } from 'node:net';
import type { Channel } from 'nice-grpc';
import { messageOf } from '../util/errors.js';
import type { Link } from './grpc-link.js';
import type { HostPort } from './settings.js';

const PASS_OVER_MS = 5000;
const CONNECT_LIMIT_MS = 5000;
const LOOK_UP_EVERY_MS = 1000;

/** Opens a channel to one IP address of the peer. */
export type Dial = (peer: HostPort, ip: string) => Link;

/** One process, at one IP address. */
export class Replica {
  readonly #open: () => Link;
  #link: Link;
  #connectingSince: number | undefined;
  #refusedAt = Number.NEGATIVE_INFINITY;

  constructor(open: () => Link) {
    this.#open = open;
    this.#link = open();
  }

  get channel(): Channel {
    return this.#link.channel;
  }

  /** Asking makes it try to connect. */
  get connected(): boolean {
    return this.#link.connected;
  }

  get passedOver(): boolean {
    return performance.now() - this.#refusedAt < PASS_OVER_MS;
  }

  /** For a replica that is connected but cannot serve, as when it has lost NATS. */
  passOver(): void {
    this.#refusedAt = performance.now();
  }

  /** grpc-js sets no limit on a handshake, which a host that hung and was then reset never finishes. */
  redialIfStuck(): void {
    const now = performance.now();
    this.#connectingSince = this.connected ? undefined : (this.#connectingSince ?? now);
    if (now - (this.#connectingSince ?? now) < CONNECT_LIMIT_MS) return;
    this.#link.close();
    this.#link = this.#open();
    this.#connectingSince = now;
  }

  close(): void {
    this.#link.close();
  }
}

/**
 * The replicas behind one HOST:PORT. Given the name, grpc-js would stay with a replica that cannot
 * serve, and would not look for new ones while it waits on one that hangs.
 */
export class ReplicaGroup {
  readonly #peer: HostPort;
  readonly #dial: Dial;
  /** By IP address, in the order of preference. */
  #replicas = new Map<string, Replica>();
  #nextLookUpAt = 0;
  #lookUpFailure: string | undefined;
  #closed = false;

  constructor(peer: HostPort, dial: Dial) {
    this.#peer = peer;
    this.#dial = dial;
    if (isIP(peer.host)) this.#list([peer.host]);
  }

  get replicas(): Replica[] {
    return [...this.#replicas.values()];
  }

  get lookUpFailure(): string | undefined {
    return this.#lookUpFailure;
  }

  /** Does not wait for DNS, so that the replicas which are known serve through its outage. */
  refresh(): void {
    for (const replica of this.#replicas.values()) replica.redialIfStuck();
    if (!isIP(this.#peer.host) && performance.now() >= this.#nextLookUpAt) void this.#lookUp();
  }

  close(): void {
    this.#closed = true;
    for (const replica of this.#replicas.values()) replica.close();
    this.#replicas.clear();
  }

  async #lookUp(): Promise<void> {
    this.#nextLookUpAt = Number.POSITIVE_INFINITY;
    try {
      const records = await dns.lookup(this.#peer.host, { all: true });
      // Sorted, so that every client prefers the same one.
      if (!this.#closed) this.#list(records.map(({ address }) => address).sort());
      this.#lookUpFailure = undefined;
    } catch (error) {
      this.#lookUpFailure = messageOf(error);
    }
    this.#nextLookUpAt = performance.now() + LOOK_UP_EVERY_MS;
  }

  /** A replica that has left the name may have calls in flight, so it stays, last, while it is connected. */
  #list(ips: string[]): void {
    const next = new Map<string, Replica>();
    for (const ip of new Set(ips))
      next.set(ip, this.#replicas.get(ip) ?? new Replica(() => this.#dial(this.#peer, ip)));
    for (const [ip, replica] of this.#replicas) {
      if (next.has(ip)) continue;
      if (replica.connected) next.set(ip, replica);
      else replica.close();
    }
    this.#replicas = next;
  }
}
