import { join } from 'node:path';
import { byProvider } from '../../libs/providers/provider.js';
import { actuatorAddressKey, actuatorName } from '../../libs/service/actuators.js';
import {
  actuatorSettings,
  apiSettings,
  autoscalerSettings,
  controllerSettings,
  metricsSettings,
} from '../../libs/service/catalog.js';
import { SERVING_PATH } from '../../libs/service/readiness.js';
import { type HostPort, parseHostPort, type Setting, variableOf } from '../../libs/service/settings.js';
import { type ChildSpec, httpProbe } from '../local/child.js';
import { LOOPBACK, type Ports } from '../local/ports.js';
import { apiKubeconfig } from './api-access.js';

const SERVICES = {
  ...byProvider(actuatorSettings, actuatorName),
  'machine-controller': controllerSettings,
  metrics: metricsSettings,
  autoscaler: autoscalerSettings,
  api: apiSettings,
};

export type ServiceName = keyof typeof SERVICES;
export const SERVICE_NAMES = Object.keys(SERVICES) as ServiceName[];

/** Each as HOST:PORT. */
export type ServiceAddresses = Record<ServiceName, { grpc: string; http: string }> & {
  api: { https: string; console: string };
};

/** What all of the services are started with. */
export interface Wiring {
  /** The folder of compiled code. */
  dist: string;
  dataDir: string;
  natsUrl: string;
  addresses: ServiceAddresses;
  env: NodeJS.ProcessEnv;
}

export async function reserveAddresses(ports: Pick<Ports, 'reserve'>): Promise<ServiceAddresses> {
  const reserve = async ({ fallback }: Setting<HostPort>) =>
    `${LOOPBACK}:${await ports.reserve(parseHostPort(fallback)?.port)}`;
  const entries = Object.entries(SERVICES).map(async ([name, { grpcListen, httpListen }]) => [
    name,
    { grpc: await reserve(grpcListen), http: await reserve(httpListen) },
  ]);
  const addresses = Object.fromEntries(await Promise.all(entries));
  const ofApi = {
    https: await reserve(apiSettings.apiListen),
    console: await reserve(apiSettings.consoleListen),
  };
  return { ...addresses, api: { ...addresses.api, ...ofApi } };
}

/** Turns settings by key, such as `natsUrl`, into their variables. */
export function asVariables(settings: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(settings).map(([key, text]) => [variableOf(key), text]));
}

export function serviceSpec(name: ServiceName, wiring: Wiring): ChildSpec {
  const { grpc, http } = wiring.addresses[name];
  return nodeService(name, wiring, http, {
    grpcListen: grpc,
    apiListen: wiring.addresses.api.https,
    consoleListen: wiring.addresses.api.console,
    consoleTls: 'false',
    controller: wiring.addresses['machine-controller'].grpc,
    ...byProvider((provider) => wiring.addresses[actuatorName(provider)].grpc, actuatorAddressKey),
  });
}

export function nodeService(
  name: string,
  { dist, dataDir, natsUrl, env }: Wiring,
  httpListen: string,
  settings: Record<string, string>,
): ChildSpec {
  return {
    name,
    run: { service: join(dist, 'services', name, 'main.js') },
    env: { ...env, ...asVariables({ dataDir, natsUrl, httpListen, ...settings }) },
    probe: httpProbe(`http://${httpListen}${SERVING_PATH}`),
  };
}

export const healthUrl = (httpListen: string) => `http://${httpListen}/readyz`;

export function serviceEndpoints({ addresses, natsUrl, dataDir, env }: Wiring) {
  return {
    controller: addresses['machine-controller'].grpc,
    nats: natsUrl,
    metrics: `http://${addresses.metrics.http}/metrics`,
    api: `https://${addresses.api.https}`,
    console: apiSettings.consoleUrl.parse(env.DROVER_CONSOLE_URL ?? '') || `http://${addresses.api.console}`,
    health: Object.fromEntries(SERVICE_NAMES.map((name) => [name, healthUrl(addresses[name].http)])),
    kubeconfig: apiKubeconfig(dataDir),
  };
}
