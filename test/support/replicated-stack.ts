// Two replicas of every service on a NATS cluster, with TLS and a NATS user for each service.

import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { initDataFolder } from '../../cli/local/data-folder.js';
import { Ports } from '../../cli/local/ports.js';
import { prepareApiAccess } from '../../cli/up/api-access.js';
import { ensureDemoSecrets } from '../../cli/up/demo.js';
import { reserveAddresses, SERVICE_NAMES, type ServiceName, serviceSpec } from '../../cli/up/services.js';
import { persist } from '../../libs/eventlog/bus.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { type OnStop, withCleanups } from './cleanups.js';
import { startCluster } from './cluster.js';
import { connectController } from './commands.js';
import { passwordOf, startNatsCluster, writeTlsFiles } from './nats-cluster.js';
import { cleanEnv, DIST, makeTempDir, removeDir, runDrover, testProcess } from './processes.js';
import { startSimulator } from './simulator.js';

const SETTINGS = {
  DROVER_PENDING_REQUEUE: '300ms',
  DROVER_RESYNC: '2s',
  DROVER_RETRY_MIN: '100ms',
  DROVER_RETRY_MAX: '1s',
  DROVER_AZURE_RATE_SCALE: '100',
  DROVER_NATS_REPLICAS: '3',
  DROVER_PRICE_REFRESH: '0',
};

interface ReplicatedOptions {
  /** For every service. */
  env?: NodeJS.ProcessEnv;
  simulator?: Parameters<typeof startSimulator>[0];
  /** Starts a control plane, which the services attach and the simulated VMs join. */
  cluster?: boolean;
}

export type ReplicatedStack = Awaited<ReturnType<typeof startReplicatedStack>>;

export function startReplicatedStack(options: ReplicatedOptions = {}) {
  return withCleanups((onStop) => assemble(options, onStop));
}

async function assemble(options: ReplicatedOptions, onStop: OnStop) {
  const nats = await startNatsCluster();
  onStop(nats.stop);
  const cluster = options.cluster ? await startCluster({}) : undefined;
  onStop(() => cluster?.stop());
  const simulator = await startSimulator(
    { nicReservationMs: 200, ...options.simulator },
    { cluster: cluster && (await openKubeApi(cluster.kubeconfig, 10_000)) },
  );
  onStop(simulator.stop);
  const ports = new Ports();
  onStop(() => ports.release());
  const reserve = () => reserveAddresses({ reserve: () => ports.reserve() });
  const addresses = [await reserve(), await reserve()];
  const grpcOf = (name: ServiceName) => addresses.map((each) => each[name].grpc).join(',');

  const root = makeTempDir();
  onStop(() => removeDir(root));
  const dataDir = join(root, 'admin');
  await prepareApiAccess(dataDir, `https://${addresses[0].api.https}`);
  initDataFolder(dataDir, true);
  writeFileSync(join(dataDir, 'credentials/nats-password'), passwordOf('admin'));
  const tls = await writeTlsFiles(root, 'grpc');
  const access = {
    DROVER_NATS_URL: nats.url,
    DROVER_NATS_CA_FILE: nats.caFile,
    DROVER_GRPC_CA_FILE: tls.caFile,
  };
  const env = {
    ...cleanEnv(simulator.url, simulator),
    ...SETTINGS,
    ...access,
    DROVER_SECRETS_DIR: ensureDemoSecrets(dataDir),
    DROVER_KUBECONFIG: cluster?.kubeconfig,
    DROVER_GRPC_CERT_FILE: tls.certFile,
    DROVER_GRPC_KEY_FILE: tls.keyFile,
    ...options.env,
  };
  const peers = {
    DROVER_CONTROLLER: grpcOf('machine-controller'),
    DROVER_AWS_ACTUATOR: grpcOf('aws-actuator'),
    DROVER_AZURE_ACTUATOR: grpcOf('azure-actuator'),
  };

  const replicas = SERVICE_NAMES.flatMap((service) => {
    const ownDir = join(root, service);
    cpSync(dataDir, ownDir, { recursive: true });
    writeFileSync(join(ownDir, 'credentials/nats-password'), passwordOf(service));
    return addresses.map((own, index) => {
      const name = `${service}-${index}`;
      const spec = serviceSpec(service, {
        dist: DIST,
        dataDir: ownDir,
        natsUrl: nats.url,
        addresses: own,
        env,
      });
      const process = testProcess({
        ...spec,
        name,
        env: { ...spec.env, ...peers, DROVER_NATS_USER: service },
      });
      return { ...process, ...own[service], name, service };
    });
  });
  onStop(() => Promise.all(replicas.map(({ dispose }) => dispose())));
  await Promise.all(replicas.map(({ start }) => start()));

  // Only now, so that it is the controllers that make the streams.
  const bus = await nats.openBus('admin');
  const { close, ...commands } = connectController(peers.DROVER_CONTROLLER, dataDir, tls.caFile);
  onStop(close);
  const streamInfo = (stream: string) =>
    persist(bus, `read ${stream}`, () => bus.manager.streams.info(stream));
  const cliEnv = { ...access, ...peers, DROVER_NATS_USER: 'admin', DROVER_NATS_REPLICAS: '3' };

  return {
    ...commands,
    dataDir,
    grpcCaFile: tls.caFile,
    nats,
    bus,
    streamInfo,
    /** There only with the option `cluster`. */
    cluster,
    cloud: simulator.control,
    replicas,
    replicasOf: (service: ServiceName) => replicas.filter((each) => each.service === service),
    async leaderOf(stream: string) {
      const { leader } = (await streamInfo(stream)).cluster;
      return nats.nodes.find(({ name }) => name === leader);
    },
    cli: (args: string[], extraEnv = {}) => runDrover(dataDir, args, { env: { ...cliEnv, ...extraEnv } }),
  };
}
