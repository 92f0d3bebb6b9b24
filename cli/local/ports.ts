import { randomInt } from 'node:crypto';
import { createSocket, type Socket } from 'node:dgram';
import { createServer } from 'node:net';
import { UserError } from '../../libs/util/errors.js';

export const LOOPBACK = '127.0.0.1';

// Below every system's ephemeral range, so that no outgoing connection takes the port of a child that is down.
const SPARE_FROM = 20_000;
const SPARE_TO = 30_000;
const TRIES = 200;

/**
 * Hands out free TCP ports on loopback. It holds the UDP port of the same number as a token, which
 * keeps other Drovers off the port while nothing listens on it, and which ends with this process.
 */
export class Ports {
  readonly #tokens: Socket[] = [];

  async reserve(usual?: number): Promise<number> {
    for (let tries = 0; tries < TRIES; tries++) {
      const port = tries === 0 && usual ? usual : randomInt(SPARE_FROM, SPARE_TO);
      const token = await takeToken(port);
      if (token && (await canListen(port))) {
        this.#tokens.push(token);
        return port;
      }
      token?.close();
    }
    throw new UserError(`found no free port on ${LOOPBACK} from ${SPARE_FROM} to ${SPARE_TO}`);
  }

  release(): void {
    for (const token of this.#tokens.splice(0)) token.close();
  }
}

function takeToken(port: number): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = createSocket('udp4').unref();
    socket.once('error', () => socket.close(() => resolve(undefined)));
    socket.bind(port, LOOPBACK, () => resolve(socket));
  });
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((connection) => connection.destroy());
    server.once('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}
