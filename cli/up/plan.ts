import { join, resolve } from 'node:path';
import type { ControlPlanePrograms } from '../../libs/programs/kubernetes.js';
import type { NatsServer } from '../../libs/programs/nats-server.js';
import { PROVIDERS } from '../../libs/providers/provider.js';
import { actuatorName } from '../../libs/service/actuators.js';
import type { Endpoints } from '../endpoints.js';
import type { ChildSpec } from '../local/child.js';
import { natsConfigFile, natsStoreDir, natsUrl, prepareNats } from '../local/nats.js';
import { LOOPBACK, type Ports } from '../local/ports.js';
import { prepareApiAccess } from './api-access.js';
import { DEMO_NODE_GRACE_MS, prepareControlPlane } from './cluster/control-plane.js';
import { ensureDemoSecrets, prepareSimulator, withoutRealClouds } from './demo.js';
import {
  asVariables,
  healthUrl,
  nodeService,
  reserveAddresses,
  serviceEndpoints,
  serviceSpec,
  type Wiring,
} from './services.js';

const NATS_PORT = 4222;
const BACKUPS_PORT = 7461;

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
      ...asVariables({
        ...settings,
        kubeconfig,
        backupDir,
        natsStoreDir: natsStoreDir(dataDir),
        natsConfigFile: natsConfigFile(dataDir),
      }),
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
    const { address, standIns, listeners } = await prepareSimulator(dataDir, ports);
    endpoints.simulator = `http://${address}`;
    endpoints.health = { ...endpoints.health, 'cloud-simulator': healthUrl(address) };
    wiring.env = {
      ...withoutRealClouds(wiring.env, standIns),
      ...asVariables({ secretsDir: settings.secretsDir || ensureDemoSecrets(dataDir) }),
    };
    const simulatorStateFile = join(dataDir, 'simulator.json');
    const simulatorKubeconfig = cluster?.kubeconfig ?? '';
    foundations.push(
      nodeService('cloud-simulator', wiring, address, {
        simulatorStateFile,
        simulatorKubeconfig,
        ...listeners,
      }),
    );
  }

  const backupsAddress = `${LOOPBACK}:${await ports.reserve(BACKUPS_PORT)}`;
  endpoints.health = { ...endpoints.health, backups: healthUrl(backupsAddress) };
  const backups = {
    ...nodeService('backups', wiring, backupsAddress, {}),
    run: { service: join(dist, 'cli/backups/main.js') },
  };

  // The controller is last up and first down, so that no call of its own finds the actuator away.
  const stages = [
    foundations,
    [
      ...PROVIDERS.map((provider) => serviceSpec(actuatorName(provider), wiring)),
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
