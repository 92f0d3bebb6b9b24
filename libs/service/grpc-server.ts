import { createHash, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type CallContext,
  type CompatServiceDefinition,
  createServer,
  type Server,
  ServerError,
  type ServerMiddleware,
  type ServiceImplementation,
  Status,
} from 'nice-grpc';
import { HealthDefinition, HealthServiceImpl, HealthState } from 'nice-grpc-server-health';
import { ServerReflection, ServerReflectionService } from 'nice-grpc-server-reflection';
import { messageOf, UserError } from '../util/errors.js';
import { lazy } from '../util/lazy.js';
import { PACKAGE_ROOT } from '../util/package-root.js';
import { readCredential } from './data-dir.js';
import { serverCredentials } from './grpc-credentials.js';
import { ACTOR, AUTHORIZATION, CORRELATION_ID, MESSAGE_LIMITS } from './grpc-metadata.js';
import { type Logger, withCorrelation } from './logger.js';
import type { Readiness } from './readiness.js';
import type { Service } from './run-service.js';
import { formatHostPort, type HostPort } from './settings.js';
import type { ServerTlsSettings } from './tls-files.js';

const DRAIN_LIMIT_MS = 5000;
const DESCRIPTORS = join(PACKAGE_ROOT, 'dist/libs/gen/descriptors.binpb');

interface GrpcApi {
  name: string;
  addTo(server: ReturnType<Server['with']>): void;
}

export function grpcApi<Definition extends CompatServiceDefinition>(
  definition: Definition & { fullName: string },
  implementation: NoInfer<ServiceImplementation<Definition>>,
): GrpcApi {
  // grpc-js refuses a service that has no methods.
  const isEmpty = Object.keys(implementation).length === 0;
  return { name: definition.fullName, addTo: (server) => isEmpty || server.add(definition, implementation) };
}

/** Serves the APIs beside standard health and reflection. All but health need the token. */
export async function serveGrpc(
  service: Service<{ grpcListen: HostPort } & ServerTlsSettings>,
  readiness: Readiness,
  ...apis: GrpcApi[]
): Promise<void> {
  const names = apis.map(({ name }) => name);
  const server = createServer(MESSAGE_LIMITS);

  const health = HealthState();
  const reportHealth = () => {
    for (const name of ['', ...names]) health.setStatus(readiness.ready ? 'healthy' : 'unhealthy', name);
  };
  readiness.on('change', reportHealth);
  reportHealth();
  server.add(HealthDefinition, HealthServiceImpl(health));

  const guarded = server.with(authenticate(readCredential(service.dataDir, 'grpc-token')));
  const described = [...names, HealthDefinition.fullName];
  // Reading the descriptors would add a tenth of a second to every start.
  const reflection = lazy(() => ServerReflection(readFileSync(DESCRIPTORS), described));
  guarded.add(ServerReflectionService, {
    serverReflectionInfo: (requests, context) => reflection().serverReflectionInfo(requests, context),
  });
  for (const api of apis) api.addTo(guarded.with(correlateAndReport(service.log)));

  await server.listen(formatHostPort(service.settings.grpcListen), serverCredentials(service));
  service.onStop(async () => {
    const limit = setTimeout(() => server.forceShutdown(), DRAIN_LIMIT_MS);
    await server.shutdown();
    clearTimeout(limit);
  });
}

export function actorOf(context: CallContext): string {
  const encoded = context.metadata.get(ACTOR) || 'unknown';
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

function authenticate(token: string): ServerMiddleware {
  const digest = (text: string) => createHash('sha256').update(text).digest();
  const expected = digest(`Bearer ${token}`);
  return async function* (call, context) {
    if (!timingSafeEqual(digest(context.metadata.get(AUTHORIZATION) ?? ''), expected)) {
      throw new ServerError(Status.UNAUTHENTICATED, 'a valid bearer token is required');
    }
    return yield* call.next(call.request, context);
  };
}

function correlateAndReport(log: Logger): ServerMiddleware {
  return async function* (call, context) {
    const id = context.metadata.get(CORRELATION_ID);
    const replies = call.next(call.request, context);
    try {
      // A generator runs in the context of whoever resumes it, so each step is wrapped.
      for (;;) {
        const step = await withCorrelation(id, () => replies.next());
        if (step.done) return step.value;
        yield step.value;
      }
    } catch (error) {
      if (error instanceof ServerError || context.signal.aborted) throw error;
      if (error instanceof UserError) throw new ServerError(Status.INVALID_ARGUMENT, error.message);
      log.error({ err: error, method: call.method.path, correlationId: id }, 'call failed');
      throw new ServerError(Status.INTERNAL, messageOf(error));
    } finally {
      // A caller that leaves between two replies must not strand the handler before its own clean-up.
      await withCorrelation(id, () => replies.return(undefined as never));
    }
  };
}
