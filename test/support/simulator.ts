import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { z } from 'zod';
import type { KubeApi } from '../../libs/kube/api.js';
import { httpServer } from '../../libs/service/http.js';
import { ensureSimulatorCertificate } from '../../libs/tls/simulator-certificate.js';
import type { Image } from '../../services/cloud-simulator/aws/model/images.js';
import type { SecurityGroup, Subnet } from '../../services/cloud-simulator/aws/model/network.js';
import type * as seeds from '../../services/cloud-simulator/aws/seeds.js';
import type { AwsInstance, AwsLoadBalancer, WithTagMap } from '../../services/cloud-simulator/aws/truth.js';
import type * as azureSeeds from '../../services/cloud-simulator/azure/seeds.js';
import { serveAzure } from '../../services/cloud-simulator/azure/server.js';
import type {
  AzureInstance,
  AzureLoadBalancer,
  AzureResource,
} from '../../services/cloud-simulator/azure/truth.js';
import type { SimulatorConfig } from '../../services/cloud-simulator/config.js';
import type {
  InstanceFilter,
  InstancePatch,
  InstanceTruth,
  Reason,
} from '../../services/cloud-simulator/core/cloud-control.js';
import { digestOf } from '../../services/cloud-simulator/core/environment.js';
import type { Fault, FaultInput } from '../../services/cloud-simulator/core/faults.js';
import type { pricesSeed } from '../../services/cloud-simulator/core/price-tags.js';
import type { LoggedRequest, RequestFilter } from '../../services/cloud-simulator/core/request-log.js';
import { runKubelets } from '../../services/cloud-simulator/kubelet/run.js';
import { simulatorRoutes } from '../../services/cloud-simulator/routes.js';
import { createSimulator, type SimulatorOptions } from '../../services/cloud-simulator/simulator.js';
import { recordOutput } from './output.js';

export type { SimulatorConfig };

/** No lag, no limits and short states. */
export const TEST_CONFIG = {
  rateLimits: false,
  readLagMs: 0,
  pendingMs: 50,
  shuttingDownMs: 50,
  targetDrainMs: 0,
  minorOperationMs: 20,
  pollAfterSeconds: 0,
  bootMs: 100,
  networkMs: 0,
  leaseMs: 1000,
  podStopMs: 100,
} satisfies Partial<SimulatorConfig>;

/** What the simulator records in place of this user data, given before base64. */
export const userDataDigest = digestOf;

interface AzureSeeds {
  'resource-groups': typeof azureSeeds.groupSeed;
  images: typeof azureSeeds.imageSeed;
  subnets: typeof azureSeeds.subnetSeed;
  'load-balancers': typeof azureSeeds.loadBalancerSeed;
  'security-groups': typeof azureSeeds.namedSeed;
  'application-security-groups': typeof azureSeeds.namedSeed;
  identities: typeof azureSeeds.namedSeed;
  sizes: typeof azureSeeds.sizeSeed;
  restrictions: typeof azureSeeds.restrictionSeed;
  roles: typeof azureSeeds.roleSeed;
}

type FaultRef = string | { id: string };
const faultPath = (fault: FaultRef) => `faults/${typeof fault === 'string' ? fault : fault.id}`;
const instancePath = (id: string) => `instances/${encodeURIComponent(id)}`;

function withQuery(path: string, filter: object): string {
  const given = Object.entries(filter).filter(([, value]) => value !== undefined);
  return `${path}?${new URLSearchParams(given)}`;
}

/** A client of the control API, which docs/internals/simulator.md describes. */
export class SimulatorControl {
  readonly url: string;

  constructor(url: string) {
    this.url = url;
  }

  config = () => this.#send<SimulatorConfig>('GET', 'config');
  /** A shorter lag or state time also applies to the instances that exist. */
  configure = (patch: Partial<SimulatorConfig>) => this.#send<SimulatorConfig>('PATCH', 'config', patch);

  addFault = (fault: FaultInput) => this.#send<Fault>('POST', 'faults', fault);
  /** With its current `hits` and `holding`. */
  fault = (fault: FaultRef) => this.#send<Fault>('GET', faultPath(fault));
  faults = () => this.#send<Fault[]>('GET', 'faults');
  /** The held requests have taken effect when this returns, and the fault holds no more. */
  release = (fault: FaultRef) => this.#send<Fault>('POST', `${faultPath(fault)}/release`);
  removeFault = (fault: FaultRef) => this.#send('DELETE', faultPath(fault));
  /** Releases what is held, too. */
  clearFaults = () => this.#send('DELETE', 'faults');

  requests = (filter: RequestFilter = {}) =>
    this.#send<LoggedRequest[]>('GET', withQuery('requests', filter));
  clearRequests = () => this.#send('DELETE', 'requests');

  /** The truth in both clouds, terminated instances included. */
  instances = <T extends InstanceTruth = AwsInstance>(filter: InstanceFilter = {}) =>
    this.#send<T[]>('GET', withQuery('instances', filter));
  /** Those that are neither shutting down nor terminated. */
  liveInstances = async <T extends InstanceTruth = AwsInstance>(filter: InstanceFilter = {}) =>
    (await this.instances<T>(filter)).filter(
      ({ state }) => state !== 'shutting-down' && state !== 'terminated',
    );
  instance = <T extends InstanceTruth = AwsInstance>(id: string) => this.#send<T>('GET', instancePath(id));
  terminateInstance = (id: string, reason: Reason = {}) =>
    this.#send<AwsInstance>('POST', `${instancePath(id)}/terminate`, reason);
  stopInstance = (id: string, reason: Reason = {}) =>
    this.#send<AwsInstance>('POST', `${instancePath(id)}/stop`, reason);
  startInstance = (id: string) => this.#send<AwsInstance>('POST', `${instancePath(id)}/start`);
  updateInstance = (id: string, patch: InstancePatch) =>
    this.#send<AwsInstance>('PATCH', instancePath(id), patch);
  hideInstance = (id: string) => this.updateInstance(id, { hidden: true });
  showInstance = (id: string) => this.updateInstance(id, { hidden: false });
  /** The VM runs on, but its kubelet does nothing until it is resumed. */
  silenceKubelet = (id: string) => this.#send('POST', `${instancePath(id)}/silence`);
  resumeKubelet = (id: string) => this.#send('POST', `${instancePath(id)}/resume`);
  /** A spot notice: the Node turns Terminating, and the instance is reclaimed `afterMs` later (two minutes). */
  interruptInstance = (id: string, afterMs?: number, { onNode = true } = {}) =>
    this.#send('POST', `${instancePath(id)}/interrupt`, { afterMs, onNode });
  /** Replaces the instance's event of the same code. */
  scheduleEvent = (seed: z.input<typeof seeds.scheduledEventSeed>) =>
    this.#send('POST', 'scheduled-events', seed);

  loadBalancers = <T extends AwsLoadBalancer | AzureLoadBalancer = AwsLoadBalancer>() =>
    this.#send<T[]>('GET', 'load-balancers');
  /** Every VM, NIC, public IP, disk and availability set that exists. */
  azureResources = () => this.#send<AzureResource[]>('GET', 'azure/resources');

  seedInstance = (seed: z.input<typeof seeds.instanceSeed>) =>
    this.#send<AwsInstance>('POST', 'instances', seed);
  seedImage = (seed: z.input<typeof seeds.imageSeed>) =>
    this.#send<WithTagMap<Image>>('POST', 'images', seed);
  seedSubnet = (seed: z.input<typeof seeds.subnetSeed>) =>
    this.#send<WithTagMap<Subnet>>('POST', 'subnets', seed);
  seedSecurityGroup = (seed: z.input<typeof seeds.securityGroupSeed>) =>
    this.#send<WithTagMap<SecurityGroup>>('POST', 'security-groups', seed);
  seedVolume = (seed: z.input<typeof seeds.volumeSeed>) =>
    this.#send<{ id: string }>('POST', 'volumes', seed);
  seedZone = (seed: z.input<typeof seeds.zoneSeed>) => this.#send('POST', 'zones', seed);
  seedDhcpOptions = (seed: z.input<typeof seeds.dhcpSeed>) => this.#send('POST', 'dhcp-options', seed);
  seedLoadBalancer = (seed: z.input<typeof seeds.loadBalancerSeed>) =>
    this.#send<AwsLoadBalancer>('POST', 'load-balancers', seed);
  /** Sets prices, adds types, or with `only` loads a whole catalogue. */
  setPrices = (seed: z.input<typeof pricesSeed>, cloud = 'aws') =>
    this.#send('POST', `prices?cloud=${cloud}`, seed);
  seedAzureInstance = (seed: z.input<typeof azureSeeds.instanceSeed>) =>
    this.#send<AzureInstance>('POST', 'instances?cloud=azure', seed);
  seedAzure = <Kind extends keyof AzureSeeds>(kind: Kind, seed: z.input<AzureSeeds[Kind]>) =>
    this.#send('POST', `${kind}?cloud=azure`, seed);

  async #send<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    const content = body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const response = await fetch(new URL(`/control/${path}`, this.url), { method, ...content });
    if (!response.ok)
      throw new Error(`${method} /control/${path}: ${response.status} ${await response.text()}`);
    return (await response.json()) as T;
  }
}

interface RunningSimulator {
  url: string;
  /** Both the ARM endpoint and the authority host. */
  azureUrl: string;
  /** The certificate of `azureUrl`, for NODE_EXTRA_CA_CERTS. It is removed by `stop`. */
  caFile: string;
  control: SimulatorControl;
  stop(): Promise<void>;
}

/** Starts a simulator in this process, on free loopback ports. Its VMs join `cluster`. */
export async function startSimulator(
  config: Partial<SimulatorConfig> = {},
  { cluster, ...options }: Omit<SimulatorOptions, 'config'> & { cluster?: KubeApi } = {},
): Promise<RunningSimulator> {
  const simulator = createSimulator({ ...options, config: { ...TEST_CONFIG, ...config } });
  const app = httpServer();
  await app.register(simulatorRoutes(simulator, console.error));
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const tlsDir = mkdtempSync(join(tmpdir(), 'drover-tls-'));
  const certificate = await ensureSimulatorCertificate(tlsDir);
  const listen = { host: '127.0.0.1', port: 0 };
  const azure = await serveAzure(simulator, { listen, certificate, report: console.error });
  const stopping = new AbortController();
  const output = cluster && recordOutput('kubelets');
  runKubelets(simulator, { api: cluster, stop: stopping.signal, warn: (line) => output?.lines.push(line) });
  const stop = async () => {
    stopping.abort();
    if (output) output.finished = true;
    await Promise.all([app.close(), azure.close()]);
    rmSync(tlsDir, { recursive: true, force: true });
  };
  return { url, azureUrl: azure.url, caFile: certificate.caFile, control: new SimulatorControl(url), stop };
}
