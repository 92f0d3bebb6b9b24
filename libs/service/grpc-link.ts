// A channel that leaves no socket behind. grpc-js waits for the peer to close one, which a hung peer never does.
import type { Socket } from 'node:net';
import { ChannelCredentials, type ChannelOptions, connectivityState } from '@grpc/grpc-js';
import { type Channel, createChannel } from 'nice-grpc';

type CreateConnector = ChannelCredentials['_createSecureConnector'];

/** Credentials are the only place where grpc-js shows its sockets. */
class WatchedCredentials extends ChannelCredentials {
  readonly #inner: ChannelCredentials;
  readonly #opened: (socket: Socket) => void;

  constructor(inner: ChannelCredentials, opened: (socket: Socket) => void) {
    super();
    this.#inner = inner;
    this.#opened = opened;
  }

  _isSecure(): boolean {
    return this.#inner._isSecure();
  }

  _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector: CreateConnector = (...args) => {
    const connector = this.#inner._createSecureConnector(...args);
    return {
      connect: async (socket) => {
        this.#opened(socket);
        if (socket.destroyed) throw new Error('the channel is closed');
        const secured = await connector.connect(socket);
        secured.socket.once('finish', () => secured.socket.destroy());
        return secured;
      },
      waitForReady: () => connector.waitForReady(),
      getCallCredentials: () => connector.getCallCredentials(),
      destroy: () => connector.destroy(),
    };
  };
}

/** A channel to one IP address. */
export class Link {
  readonly channel: Channel;
  /** Its handshake has not been seen to end, so it carries no call. */
  #opening: Socket | undefined;
  #closed = false;

  constructor(address: string, tls: ChannelCredentials | undefined, options: ChannelOptions) {
    const credentials = new WatchedCredentials(tls ?? ChannelCredentials.createInsecure(), (socket) => {
      if (this.#closed) socket.destroy();
      else this.#opening = socket;
    });
    this.channel = createChannel(address, credentials, options);
  }

  /** Asking makes it try to connect. */
  get connected(): boolean {
    const isReady = this.channel.getConnectivityState(true) === connectivityState.READY;
    if (isReady) this.#opening = undefined;
    return isReady;
  }

  /** Calls in flight may finish. */
  close(): void {
    this.#closed = true;
    this.channel.close();
    this.#opening?.destroy();
  }
}
