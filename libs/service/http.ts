import { type FastifyPluginAsync, fastify } from 'fastify';
import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Readiness } from './readiness.js';
import type { Service } from './run-service.js';
import type { HostPort } from './settings.js';

interface HttpOptions {
  readiness: Readiness;
  /** Says what is missing from the log. The service goes on serving, so that a person can review it. */
  damage?: () => string | undefined;
  /** Gives the service's own series in Prometheus's text format, or undefined while it has none to trust. */
  ownMetrics?: () => Promise<string | undefined>;
  /** Further routes on the same port. */
  routes?: FastifyPluginAsync;
}

/** A part of a path may be as long as a cloud's resource id. */
export const httpServer = () =>
  fastify({ forceCloseConnections: true, routerOptions: { maxParamLength: 2048 } });

/** Serves /healthz, /readyz and /metrics, the only routes that need no credentials. */
export async function serveHttp(
  service: Service<{ httpListen: HostPort }>,
  { readiness, damage, ownMetrics = async () => '', routes }: HttpOptions,
): Promise<void> {
  const processMetrics = new Registry();
  collectDefaultMetrics({ register: processMetrics });
  const waiting = () => `waiting for ${readiness.awaited.join(', ')}\n`;

  const app = httpServer();
  app.get('/healthz', async () => 'ok\n');
  app.get<{ Querystring: { exclude?: string | string[] } }>('/readyz', async ({ query }, reply) => {
    const faults = readiness.faultsBut([query.exclude].flat(), damage?.());
    const failures = faults.map((fault) => `${fault}\n`).join('') + (readiness.ready ? '' : waiting());
    return failures ? reply.code(503).send(failures) : 'ok\n';
  });
  app.get('/metrics', async (_, reply) => {
    const own = await ownMetrics();
    if (own === undefined) return reply.code(503).send(waiting());
    return reply.type(processMetrics.contentType).send(`${await processMetrics.metrics()}\n${own}`);
  });
  if (routes) await app.register(routes);
  await app.listen(service.settings.httpListen);
  service.onStop(() => app.close());
}
