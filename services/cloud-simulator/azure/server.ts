import { type FastifyError, type FastifyReply, fastify } from 'fastify';
import type { HostPort } from '../../../libs/service/settings.js';
import type { Certificate } from '../../../libs/tls/simulator-certificate.js';
import { uuidFrom } from '../core/environment.js';
import type { Gateway, Reply } from '../core/gateway.js';
import type { AzureCloud } from './model/cloud.js';
import { AzureError } from './model/errors.js';
import { decodeArm } from './wire/arm.js';
import { decodeLogin } from './wire/login.js';
import { failureReply } from './wire/reply.js';
import { decodeRetailPrices } from './wire/retail-prices.js';

const BODY_LIMIT = 4 * 1024 * 1024;

type Response = Pick<FastifyReply, 'raw' | 'hijack'>;

interface AzureServerOptions {
  listen: HostPort;
  certificate: Certificate;
  /** Hears of failures of the simulator itself, never of the errors that it simulates. */
  report(error: unknown): void;
}

/** Serves login, ARM and prices on a port of their own, since the SDK sends a token over HTTPS only. */
export async function serveAzure(
  { azure, gateway }: { azure: AzureCloud; gateway: Gateway },
  { listen, certificate: { cert, key }, report }: AzureServerOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const send = (response: Response, { status, headers, body }: Reply) => {
    response.hijack();
    response.raw.writeHead(status, headers).end(body);
  };
  const fail = (error: FastifyError, _: unknown, response: Response) => {
    const status = error.statusCode ?? 500;
    if (status >= 500) report(error);
    const refusal = new AzureError(status >= 500 ? 'InternalServerError' : 'BadRequest', error.message, {
      status,
    });
    send(response, failureReply(refusal, uuidFrom(azure.world.ids)));
  };
  const app = fastify({
    https: { cert, key },
    forceCloseConnections: true,
    bodyLimit: BODY_LIMIT,
    frameworkErrors: fail,
  });
  app.setErrorHandler(fail);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, (_, body, done) => done(null, body));

  app.all<{ Body?: string }>('/*', async ({ method, url, host, headers, body = '', raw }, response) => {
    // A client that joins an endpoint and a path may double the slash between them.
    const request = { method, url: new URL(`https://${host}${url.replace(/^\/+/, '/')}`), headers, body };
    const call = decodeRetailPrices(azure, request) ?? decodeLogin(azure.world, request);
    const reply = await gateway.handle(call ?? decodeArm(azure, request));
    if (reply) return send(response, reply);
    response.hijack();
    raw.socket.destroy();
  });
  return { url: await app.listen(listen), close: () => app.close() };
}
