import type { ChannelInterface } from '@grpc/grpc-js';
import { connectivityState } from '@grpc/grpc-js';
import { type Channel, waitForChannelReady } from 'nice-grpc';

const PASS_OVER_MS = 5000;

/**
 * Sends each call to the first replica that is connected, so that all clients with the same list use
 * the same one while it lives. A call is never sent twice: only its caller knows whether that is safe.
 */
export class FailoverChannel implements ChannelInterface {
  readonly #replicas: [Channel, ...Channel[]];
  readonly #refusedAt = new Map<Channel, number>();

  constructor(replicas: [Channel, ...Channel[]]) {
    this.#replicas = replicas;
  }

  /** The replica that a call would go to now. Asking makes the others try to connect. */
  get current(): Channel {
    const connected = this.#replicas.filter(isConnected);
    const isTrusted = (replica: Channel) => Date.now() - (this.#refusedAt.get(replica) ?? 0) > PASS_OVER_MS;
    return connected.find(isTrusted) ?? connected[0] ?? this.#replicas[0];
  }

  /** Rejects if no replica is connected by the deadline. */
  async ready(deadline: Date): Promise<void> {
    if (this.#replicas.some(isConnected)) return;
    await Promise.any(this.#replicas.map((replica) => waitForChannelReady(replica, deadline)));
  }

  /** For a replica that is connected but cannot serve, as when it has lost NATS. */
  passOver(replica: Channel): void {
    this.#refusedAt.set(replica, Date.now());
  }

  close(): void {
    for (const replica of this.#replicas) replica.close();
  }

  createCall: Channel['createCall'] = (...args) => this.current.createCall(...args);
  getTarget: Channel['getTarget'] = () => this.current.getTarget();
  getChannelzRef: Channel['getChannelzRef'] = () => this.current.getChannelzRef();
  getConnectivityState: Channel['getConnectivityState'] = (connect) =>
    this.current.getConnectivityState(connect);
  watchConnectivityState: Channel['watchConnectivityState'] = (...args) =>
    this.current.watchConnectivityState(...args);
}

const isConnected = (replica: Channel) => replica.getConnectivityState(true) === connectivityState.READY;
