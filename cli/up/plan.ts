import { join, resolve } from 'node:path';
import type { ControlPlanePrograms } from '../../libs/programs/kubernetes.js';
import type { NatsServer } from '../../libs/programs/nats-server.js';
import { ensureSimulatorCertificate, simulatorTlsDir } from '../../libs/tls/simulator-certificate.js';
import type { Endpoints } from '../endpoints.js';
import { prepareApiAccess } from './api-access.js';
import type { ChildSpec } from './child.js';
import { DEMO_NODE_GRACE_MS, prepareControlPlane } from './cluster/control-plane.js';
import { ensureDemoSecrets, withoutRealClouds } from './demo.js';
import { natsStoreDir, natsUrl, prepareNats } from './nats.js';
import { LOOPBACK, type Ports } from './ports.js';
import {
  asVariables,
  nodeService,
  reserveAddresses,
  serviceEndpoints,
  serviceSpec,
  type Wiring,
} from './services.js';

const NATS_PORT = 4222;
const BACKUPS_PORT = 7461;
const SIMULATOR_PORT = 7490;
const SIMULATOR_AZURE_PORT = 7491;

interface PlanOptions {
  dist: string;
  dataDir: string;
  demo: boolean;
  settings: Record<string, string>;
  natsServer: NatsServer;
  /** For the demo's own cluster. */
  controlPlane?: ControlPlanePrograms;
}

export interface Plan {
  /** Each stage needs only those before it. */
  stages: ChildSpec[][];
  endpoints: Omit<Endpoints, 'pids'>;
}

/** Settles what runs and on which ports, and writes the files that the children need. */
export async function preparePlan(options: PlanOptions, ports: Ports): Promise<Plan> {
  const { dist, dataDir, demo, settings, natsServer, controlPlane: programs } = options;
  const cluster =
    programs &&
    (await prepareControlPlane(
      { programs, folder: join(dataDir, 'cluster'), nodeGraceMs: DEMO_NODE_GRACE_MS },
      ports,
    ));
  const kubeconfig = cluster?.kubeconfig ?? settings.kubeconfig ?? '';
  const backupDir = resolve(settings.backupDir || join(dataDir, 'backups'));
  const natsPort = await ports.reserve(NATS_PORT);
  const wiring: Wiring = {
    dist,
    dataDir,
    natsUrl: natsUrl(natsPort),
    addresses: await reserveAddresses(ports),
    env: {
      ...process.env,
      ...asVariables({ ...settings, kubeconfig, backupDir, natsStoreDir: natsStoreDir(dataDir) }),
    },
  };
  const foundations = [prepareNats(natsServer, dataDir, natsPort)];
  const endpoints: Plan['endpoints'] = {
    ...serviceEndpoints(wiring),
    clusterKubeconfig: kubeconfig || undefined,
    backups: backupDir,
  };
  await prepareApiAccess(dataDir, serviceEndpoints(wiring).api);

  if (demo) {
    const address = `${LOOPBACK}:${await ports.reserve(SIMULATOR_PORT)}`;
    endpoints.simulator = `http://${address}`;
    const azureListen = `${LOOPBACK}:${await ports.reserve(SIMULATOR_AZURE_PORT)}`;
    const { caFile } = await ensureSimulatorCertificate(simulatorTlsDir(dataDir));
    wiring.env = {
      ...withoutRealClouds(wiring.env, {
        awsUrl: endpoints.simulator,
        azureUrl: `https://${azureListen}`,
        caFile,
      }),
      ...asVariables({ secretsDir: settings.secretsDir || ensureDemoSecrets(dataDir) }),
    };
    const simulatorStateFile = join(dataDir, 'simulator.json');
    const simulatorKubeconfig = cluster?.kubeconfig ?? '';
    foundations.push(
      nodeService('cloud-simulator', wiring, address, {
        simulatorStateFile,
        simulatorKubeconfig,
        azureListen,
      }),
    );
  }

  const backups = {
    ...nodeService('backups', wiring, `${LOOPBACK}:${await ports.reserve(BACKUPS_PORT)}`, {}),
    run: { service: join(dist, 'cli/backups/main.js') },
  };

  // The controller is last up and first down, so that no call of its own finds the actuator away.
  const stages = [
    foundations,
    [
      serviceSpec('aws-actuator', wiring),
      serviceSpec('azure-actuator', wiring),
      serviceSpec('metrics', wiring),
    ],
    [
      serviceSpec('machine-controller', wiring),
      serviceSpec('autoscaler', wiring),
      serviceSpec('api', wiring),
    ],
    // A new log has nothing to back up until the controller has started it.
    [backups],
  ].map((stage, index) => [...stage, ...(cluster?.stages[index] ?? [])]);
  return { stages, endpoints };
}
