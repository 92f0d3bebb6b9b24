import { createHash } from 'node:crypto';
import type { ServerOptions } from 'node:https';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import { ClientError, ServerError, Status } from 'nice-grpc';
import { z } from 'zod';
import { StatusError } from '../../../libs/kube/status.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { PeerUnreachable } from '../../../libs/service/grpc-client.js';
import type { Logger } from '../../../libs/service/logger.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Files } from './files.js';
import { isOwnHost } from './hosts.js';
import type { Sources } from './sources.js';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};
const LEAST_COMPRESSED = 4096;

const OBJECT = z.object({
  kind: z.string().refine(isKindName, 'Drover has no such kind'),
  namespace: z.string().default(''),
  name: z.string().min(1),
});
const MOMENT = z.object({ at: z.coerce.number().int().optional() });

const CODES: Partial<Record<Status, number>> = {
  [Status.NOT_FOUND]: 404,
  [Status.INVALID_ARGUMENT]: 400,
  [Status.FAILED_PRECONDITION]: 400,
};

interface Ports {
  sources: Sources;
  files: Files;
  /** Reads an Authorization header. */
  admits(header: string | undefined): boolean;
  consoleUrl: string;
  log: Logger;
}

/** The page for anyone, and its data for a token. It has no route that writes, and logs no request. */
export function consoleServer({ sources, files, admits, consoleUrl, log }: Ports, tls: ServerOptions | null) {
  function refuse(error: unknown, _: FastifyRequest, reply: FastifyReply) {
    const [code, message] = refusalOf(error);
    // A page gives up its request whenever its slider moves on.
    if (code === 500 && !reply.raw.destroyed) log.error({ err: error }, 'a request of the console failed');
    return reply.code(code).headers(HEADERS).send({ message });
  }
  const app = fastify({
    https: tls,
    forceCloseConnections: true,
    requestTimeout: 60_000,
    frameworkErrors: refuse,
  });
  app.setErrorHandler(refuse);

  app.addHook('onRequest', async ({ headers, method }, reply) => {
    reply.headers(HEADERS);
    if (!isOwnHost(headers.host, consoleUrl))
      return reply
        .code(421)
        .send('The console is not served under this name. Set DROVER_CONSOLE_URL to it.\n');
    if (method !== 'GET' && method !== 'HEAD')
      return reply.code(405).header('allow', 'GET, HEAD').send({ message: 'the console only reads' });
    return undefined;
  });

  const routes: Record<string, (query: unknown, signal: AbortSignal) => Promise<object>> = {
    fleet(query, signal) {
      const { at } = MOMENT.parse(query);
      return at === undefined ? sources.fleet() : sources.fleetAt(at, signal);
    },
    status: sources.status,
    cost: sources.cost,
    use: sources.use,
    trend: sources.trend,
    explain: (query) => sources.explain(OBJECT.parse(query)),
    timeline: (query) => sources.timeline(OBJECT.parse(query)),
  };
  for (const [name, answer] of Object.entries(routes)) {
    app.get(`/data/${name}`, async (request, reply) => {
      if (!admits(request.headers.authorization)) {
        const message = 'the token is missing, wrong or expired; "drover console" gives a new one';
        return reply.code(401).header('www-authenticate', 'Bearer').send({ message });
      }
      const closed = new AbortController();
      reply.raw.once('close', () => closed.abort());
      const data = await answer(request.query, closed.signal);
      return send(request, reply.type('application/json; charset=utf-8'), data);
    });
  }
  app.get('/data/*', (_, reply) => reply.code(404).send({ message: 'the console has no such data' }));

  app.get<{ Params: { '*': string } }>('/*', (request, reply) => {
    // Every view has a URL, which the page reads.
    const file = files.get(request.params['*']) ?? files.get('index.html');
    if (!file) return reply.callNotFound();
    return send(request, reply.type(file.type).header('cache-control', 'no-cache'), file.content);
  });
  return app;
}

const encodings = new WeakMap<object, { body: Buffer; etag: string; zipped?: Promise<Buffer> }>();

/** A page asks every second or two, and mostly for what it has already. */
async function send({ headers }: FastifyRequest, reply: FastifyReply, content: object) {
  let encoded = encodings.get(content);
  if (!encoded) {
    const body = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    encoded = { body, etag: `W/"${createHash('sha256').update(body).digest('base64url')}"` };
    encodings.set(content, encoded);
  }
  reply.header('etag', encoded.etag).header('vary', 'accept-encoding');
  if (headers['if-none-match'] === encoded.etag) return reply.code(304).send();
  if (encoded.body.length < LEAST_COMPRESSED || !/\bgzip\b/.test(String(headers['accept-encoding'])))
    return reply.send(encoded.body);
  encoded.zipped ??= promisify(gzip)(encoded.body, { level: 1 });
  return reply.header('content-encoding', 'gzip').send(await encoded.zipped);
}

function refusalOf(error: unknown): [code: number, message: string] {
  if (error instanceof z.ZodError)
    return [400, error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ')];
  if (error instanceof PeerUnreachable) return [503, 'the machine-controller cannot be reached'];
  if (error instanceof ClientError || error instanceof ServerError)
    return [CODES[error.code] ?? 503, error.details];
  if (error instanceof StatusError) return [error.code, error.message];
  return [Object(error).statusCode < 500 ? 400 : 500, messageOf(error)];
}
