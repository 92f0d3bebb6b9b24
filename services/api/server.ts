import type { IncomingMessage } from 'node:http';
import type { ServerOptions } from 'node:https';
import { type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import type { RecordRefusal } from '../../libs/eventlog/refused-writes.js';
import { StatusError } from '../../libs/kube/status.js';
import { resourceOf } from '../../libs/model/fleet/evolve.js';
import { type Logger, withCorrelation } from '../../libs/service/logger.js';
import type { Readiness } from '../../libs/service/readiness.js';
import { lazy } from '../../libs/util/lazy.js';
import { type AccessPolicy, authorize, checkNamespaceDeletion } from './access/authorize.js';
import { reviewSelf } from './access/self-reviews.js';
import { discoveryDocuments, OPENAPI_V2, openApiDocuments } from './discovery/documents.js';
import { encodeSwagger, SWAGGER_PROTOBUF } from './discovery/swagger-protobuf.js';
import { isApply, MAX_BODY_BYTES, textOf } from './http/body.js';
import type { Answer, Call } from './http/exchange.js';
import { HEALTH_PATHS, healthOf } from './http/health.js';
import { asStatusError, statusOf, warningHeaders } from './http/status.js';
import { checkSupported, parseTarget, splitUrl, type Target } from './http/target.js';
import type { User } from './http/user.js';
import { getObject, listObjects } from './read/queries.js';
import type { WatchLimits } from './read/watch.js';
import { Watchers } from './read/watchers.js';
import { SELF_REVIEWS } from './resources.js';
import type { ApiSeries } from './series.js';
import { recordIfWrite } from './write/audit.js';
import { deleteCollection, deleteObject, type WritePorts, writeObject } from './write/commands.js';
import { withoutCueToDelete } from './write/refused-updates.js';

/** For a request to arrive in. */
const REQUEST_TIMEOUT_MS = 60_000;
const PROTOBUF = 'application/vnd.kubernetes.protobuf';

interface ApiPorts extends WritePorts, AccessPolicy {
  authenticate(request: IncomingMessage): User | undefined;
  /** False for a connection that came before the cluster's front proxy was known. Always true if absent. */
  canAuthenticate?(request: IncomingMessage): boolean;
  readiness: Readiness;
  watchLimits: WatchLimits;
  series: ApiSeries;
  log: Logger;
  recordRefusal: RecordRefusal;
}

const HANDLERS: Record<string, (ports: ApiPorts, call: Call) => Answer | Promise<Answer>> = {
  get: ({ projection }, call) => getObject(projection, call),
  list: ({ projection }, call) => listObjects(projection, call),
  create: writeObject,
  update: writeObject,
  patch: writeObject,
  delete: deleteObject,
  deletecollection: deleteCollection,
};

export function apiServer(ports: ApiPorts, tls: ServerOptions) {
  const { projection, series, log } = ports;
  const [discovery, openApi] = [discoveryDocuments(), lazy(openApiDocuments)];
  const binarySwagger = lazy(() => encodeSwagger(openApi().get(OPENAPI_V2)));
  const watchers = new Watchers(projection, ports.watchLimits, series);
  const targets = new WeakMap<FastifyRequest, Target & { user: User }>();

  function refuse(error: unknown, request: FastifyRequest, reply: FastifyReply) {
    const refusal = asStatusError(error);
    if (refusal.code === 500) log.error({ err: error }, 'request failed');
    recordIfWrite(ports.recordRefusal, refusal, request, targets.get(request));
    const { type, name } = targets.get(request) ?? {};
    const kind = refusal.reason === 'Invalid' ? type?.kind : type?.plural;
    const details = { name: name || refusal.objectName, group: type?.group, kind };
    // Its certificate may have been judged by an authority that has since been replaced.
    if (refusal.code === 401) reply.header('connection', 'close');
    if (refusal.code === 429) reply.header('retry-after', 5);
    return reply.code(refusal.code).send(statusOf(refusal, details));
  }

  const app = fastify({
    https: tls,
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    forceCloseConnections: true,
    frameworkErrors: refuse,
  });
  app.setErrorHandler(refuse);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, async (_request: unknown, body: Buffer) =>
    textOf(body),
  );
  app.addContentTypeParser(PROTOBUF, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.addHook('preClose', () => watchers.endAll());

  // Before the body is read.
  app.addHook('onRequest', async (request, reply) => {
    const { path, query } = splitUrl(request.url);
    if (HEALTH_PATHS.includes(path) && ['GET', 'HEAD'].includes(request.method)) {
      const { code, text } = healthOf(path, query, ports.readiness, projection.fleet.losses.report);
      return reply.code(code).send(text);
    }
    const user = ports.authenticate(request.raw);
    if (!user && !request.headers.authorization && ports.canAuthenticate?.(request.raw) === false) {
      reply.header('connection', 'close').header('retry-after', 1);
      throw new StatusError('ServiceUnavailable', "the API is waiting to learn the cluster's front proxy");
    }
    if (!user) throw new StatusError('Unauthorized', 'Unauthorized');
    const root = path.replace(/\/$/, '');
    const documents = root.startsWith('/openapi/') ? openApi() : discovery;
    const document = request.method === 'GET' && documents.get(root);
    if (document) {
      // Argo CD passes over a group whose discovery fails, but gives up the whole cluster if a list does.
      if (/^\/apis?\//.test(root)) await ports.catchUp();
      const binary = root === OPENAPI_V2 && request.headers.accept?.includes('protobuf');
      return binary ? reply.type(SWAGGER_PROTOBUF).send(binarySwagger()) : reply.send(document);
    }
    const target = { ...parseTarget(request.method, path, query), user };
    targets.set(request, target);
    await authorize(ports, user, target, request.headers);
    checkSupported(target);
    return undefined;
  });

  app.addHook('onResponse', async (request, { statusCode: code, elapsedTime }) => {
    const target = targets.get(request);
    const verb = target?.verb || 'other';
    if (verb === 'watch' && code === 200) return;
    series.requests.inc({ verb, resource: target?.type.plural ?? '', code });
    series.durations.observe({ verb }, elapsedTime / 1000);
  });

  app.all('*', async (request, reply) => {
    const { headers, body } = request;
    const target = targets.get(request) as Target & { user: User };
    const protobuf = Buffer.isBuffer(body) ? body : undefined;
    const call = { ...target, headers, body: String(body ?? ''), protobuf };
    if (SELF_REVIEWS.includes(call.type)) return reply.code(201).send(reviewSelf(call));
    await ports.catchUp();
    const { verb, type, namespace, name, user } = call;
    const stored = resourceOf(projection.fleet.get({ kind: type.kind, namespace, name }));
    if (verb === 'patch' && isApply(call) && !stored)
      await authorize(ports, user, { ...call, verb: 'create' }, headers);

    const handle = HANDLERS[verb];
    if (!handle) return watchers.serve(call, reply);
    // Nothing is awaited between this check and the choice of what to delete.
    checkNamespaceDeletion(ports, call, projection.fleet);
    const answer = await withCorrelation(undefined, async () => handle(ports, call)).catch((error) => {
      throw withoutCueToDelete(error, call, stored);
    });
    const { code = 200, warnings = [] } = answer;
    return reply.code(code).header('warning', warningHeaders(warnings)).send(answer.body);
  });
  return app;
}
