import { randomUUID } from 'node:crypto';
import { joinBus, NATS } from '../eventlog/bus.js';
import { publishCall } from '../eventlog/calls.js';
import { ActuatorDefinition, type ActuatorServiceImplementation } from '../gen/drover/v1/actuator.js';
import {
  NetworkActuatorDefinition,
  type NetworkActuatorServiceImplementation,
} from '../gen/drover/v1/network_actuator.js';
import { optimizeOnlyHotCode } from '../service/compiler.js';
import { grpcApi, serveGrpc } from '../service/grpc-server.js';
import { serveHttp } from '../service/http.js';
import type { NatsSettings } from '../service/nats-access.js';
import { Readiness } from '../service/readiness.js';
import type { Service } from '../service/run-service.js';
import type { HostPort } from '../service/settings.js';
import type { ServerTlsSettings } from '../service/tls-files.js';
import { monotonicClock, systemClock } from '../util/clock.js';
import type { RecorderPorts } from './call-recorder.js';
import { openSecrets, type SecretSettings } from './open-secrets.js';
import { type ProxySettings, proxySettingsOf } from './proxy-settings.js';
import type { SecretSource } from './secrets.js';
import { observingOnly } from './write-guard.js';

export interface ActuatorPorts extends RecorderPorts {
  secrets: SecretSource;
  callTimeoutMs: number;
  proxies?: ProxySettings;
}

export interface RunningActuator {
  implementation: ActuatorServiceImplementation;
  network?: NetworkActuatorServiceImplementation;
  /** Sends nothing new, and resolves once every call has ended and has its event. */
  stop(): Promise<void>;
}

interface ActuatorSettings extends SecretSettings, NatsSettings, ServerTlsSettings {
  grpcListen: HostPort;
  httpListen: HostPort;
  cloudCallTimeout: number;
  observeOnly: boolean;
}

/** The wiring that every actuator's process shares. */
export async function runActuator(
  service: Service<ActuatorSettings>,
  create: (ports: ActuatorPorts) => RunningActuator,
): Promise<void> {
  const { settings, log } = service;
  const proxies = proxySettingsOf(process.env);
  // An SDK may parse these too, and throw at a proxy without a scheme.
  if (proxies['https:']) process.env.HTTPS_PROXY = proxies['https:'].href;
  if (proxies['http:']) process.env.HTTP_PROXY = proxies['http:'].href;
  const readiness = new Readiness(NATS, 'gRPC');
  await serveHttp(service, { readiness });
  const bus = await joinBus(service, readiness);

  const { implementation, network, stop } = create({
    secrets: await openSecrets(settings, log),
    publish: (event) => publishCall(bus, event),
    callTimeoutMs: settings.cloudCallTimeout,
    proxies,
    clock: monotonicClock,
    wallClock: systemClock,
    newId: randomUUID,
    log,
  });
  // Calls in flight end while gRPC drains, and the bus stays open until they have their events.
  const stopped = new Promise((resolve) => service.stopping.addEventListener('abort', () => resolve(stop())));
  service.onStop(() => stopped);

  const guarded = <Rpcs extends object>(rpcs: Rpcs) => (settings.observeOnly ? observingOnly(rpcs) : rpcs);
  await serveGrpc(
    service,
    readiness,
    grpcApi(ActuatorDefinition, guarded(implementation)),
    ...(network ? [grpcApi(NetworkActuatorDefinition, guarded(network))] : []),
  );
  optimizeOnlyHotCode();
  readiness.set('gRPC', true);
}
