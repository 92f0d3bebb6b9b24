import { writeEndpoints } from '../../cli/endpoints.js';
import { initDataFolder } from '../../cli/local/data-folder.js';
import { Ports } from '../../cli/local/ports.js';
import { prepareApiAccess } from '../../cli/up/api-access.js';
import { ensureDemoSecrets, writeSecret } from '../../cli/up/demo.js';
import {
  reserveAddresses,
  SERVICE_NAMES,
  type ServiceName,
  serviceEndpoints,
  serviceSpec,
} from '../../cli/up/services.js';
import { type Bus, persist } from '../../libs/eventlog/bus.js';
import { scan } from '../../libs/eventlog/scan.js';
import { CALLS, LOG } from '../../libs/eventlog/streams.js';
import { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { recordCalls } from '../permissions/record.js';
import { applyChartRoles } from './chart.js';
import { type OnStop, withCleanups } from './cleanups.js';
import { type ClusterOptions, startCluster, type TestCluster } from './cluster.js';
import { connectController } from './commands.js';
import { startNats } from './nats.js';
import { cleanEnv, DIST, type RunOptions, runDrover, testProcess } from './processes.js';
import { scrape } from './samples.js';
import { SimulatorControl, startSimulator } from './simulator.js';

const SHORT_DELAYS = {
  DROVER_PENDING_REQUEUE: '200ms',
  DROVER_RESYNC: '1s',
  DROVER_RETRY_MIN: '100ms',
  DROVER_RETRY_MAX: '500ms',
};

type ProcessName = ServiceName | 'nats';

export interface StackOptions {
  /** For every service, over the short delays. */
  env?: NodeJS.ProcessEnv;
  simulator?: Parameters<typeof startSimulator>[0];
  /** A loopback URL, such as moto's, to use in place of the simulator. */
  awsEndpoint?: string;
  /** Starts a control plane, which the services attach and the simulated VMs join. */
  cluster?: boolean | ClusterOptions;
  /** With `cluster`: each service has only what the Helm chart grants it, by default or with these values. */
  chartRoles?: boolean | object;
  /** The clouds whose actuators start. Only AWS, unless given. */
  clouds?: ('aws' | 'azure')[];
  /** The controller reads the simulator's prices. Otherwise it reads none, and its other calls can be counted. */
  prices?: boolean;
  /** False leaves the metrics service out, for tests that never scrape it. */
  metrics?: boolean;
  /** The services that start only on request. */
  also?: ServiceName[];
}

export type Stack = Awaited<ReturnType<typeof startStack>>;

/** Real NATS and the services as processes from dist/, wired as `drover up` does it but never restarted. */
export function startStack(options: StackOptions = {}) {
  return withCleanups((onStop) => assemble(options, onStop));
}

async function assemble(options: StackOptions, onStop: OnStop) {
  const nats = await startNats();
  onStop(nats.stop);
  const { dataDir } = nats;
  initDataFolder(dataDir, true);
  const secretsDir = ensureDemoSecrets(dataDir);

  const cluster = options.cluster
    ? await startCluster(options.cluster === true ? {} : options.cluster)
    : undefined;
  onStop(() => cluster?.stop());
  // With connections of its own, so that a test's calls never hold up a lease.
  const kubeletApi = cluster && (await openKubeApi(cluster.kubeconfig, 10_000));
  const simulator = options.awsEndpoint
    ? undefined
    : await startSimulator(options.simulator ?? {}, { cluster: kubeletApi });
  onStop(() => simulator?.stop());
  const awsEndpoint = options.awsEndpoint ?? simulator?.url ?? '';

  const ports = new Ports();
  onStop(() => ports.release());
  const addresses = await reserveAddresses({ reserve: () => ports.reserve() });
  const env = {
    ...cleanEnv(awsEndpoint, options.clouds?.includes('azure') ? simulator : undefined),
    ...SHORT_DELAYS,
    ...(!options.prices && { DROVER_PRICE_REFRESH: '0' }),
    DROVER_SECRETS_DIR: secretsDir,
    DROVER_KUBECONFIG: cluster?.kubeconfig,
    ...options.env,
  };
  const wiring = { dist: DIST, dataDir, natsUrl: nats.url, addresses, env };
  const accounts = cluster && options.chartRoles && (await applyChartRoles(cluster, options.chartRoles));
  const wiringOf = (name: ServiceName) =>
    accounts ? { ...wiring, env: { ...env, DROVER_KUBECONFIG: accounts[name] } } : wiring;
  const services = SERVICE_NAMES.map(
    (name) => [name, testProcess(serviceSpec(name, wiringOf(name)))] as const,
  );
  const processes = { ...Object.fromEntries(services), nats } as Record<
    ProcessName,
    ReturnType<typeof testProcess>
  >;
  onStop(() => Promise.all(services.map(([, service]) => service.dispose())));

  const bus = await nats.openBus();
  onStop(bus.close);
  // A test may have left NATS dead. As a container it never has a pid.
  const mayAnswer = () => nats.pid() || process.env.DROVER_TEST_NATS_IMAGE;
  onStop(async () => mayAnswer() && recordCalls(await readCalls(bus).catch(() => [])));
  const endpoints = {
    ...serviceEndpoints(wiring),
    simulator: simulator?.url,
    clusterKubeconfig: cluster?.kubeconfig,
  };
  await prepareApiAccess(dataDir, endpoints.api);
  const { close, ...commands } = connectController(endpoints.controller, dataDir);
  onStop(close);

  const publish = () => {
    const pids = Object.entries(processes).map(([name, { pid }]) => [name, pid()]);
    writeEndpoints(dataDir, { ...endpoints, pids: Object.fromEntries(pids) });
  };
  const actuators = (options.clouds ?? ['aws']).map((cloud) => `${cloud}-actuator`);
  const names = ['machine-controller', ...actuators, ...(options.also ?? [])];
  if (options.metrics ?? true) names.push('metrics');
  const wanted = services.filter(([name]) => names.includes(name));
  await Promise.all(wanted.map(([, service]) => service.start()));
  publish();

  return {
    ...commands,
    dataDir,
    secretsDir,
    /** Each service's `grpc` and `http`, as HOST:PORT. */
    addresses,
    endpoints,
    awsEndpoint,
    azureUrl: simulator?.azureUrl,
    caFile: simulator?.caFile,
    bus,
    /** There only with the option `cluster`. */
    cluster: cluster as TestCluster,
    /** Of no use with `awsEndpoint`. */
    cloud: new SimulatorControl(awsEndpoint),

    kill: (name: ProcessName) => processes[name].kill(),
    terminate: (name: ProcessName) => processes[name].terminate(),
    async start(name: ProcessName, extraEnv?: NodeJS.ProcessEnv): Promise<void> {
      await processes[name].start(extraEnv);
      publish();
    },
    pid: (name: ProcessName) => processes[name].pid(),
    logs: (name: ProcessName) => processes[name].logs(),

    cli: (args: string[], runOptions?: RunOptions) => runDrover(dataDir, args, runOptions),
    scrape: () => scrape(endpoints.metrics),
    callEvents: () => callEvents(bus),
    logLength: async () => (await streamState(bus, LOG)).last_seq,
    writeSecret: (name: string, data: Record<string, string>, namespace = DEFAULT_NAMESPACE) =>
      writeSecret(secretsDir, namespace, name, data),
  };
}

async function streamState(bus: Bus, stream: string) {
  return (await persist(bus, `read ${stream}`, () => bus.manager.streams.info(stream))).state;
}

const callEvents = (bus: Bus) => persist(bus, 'read the calls', () => readCalls(bus));

async function readCalls(bus: Bus): Promise<CallEvent[]> {
  const events = [];
  for await (const { data } of scan(bus, CALLS)) events.push(CallEvent.decode(data));
  return events;
}
