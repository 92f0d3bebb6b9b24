// The demo's control plane, whose servers docker-compose.yml runs from their own images.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writePrivateFile } from '../../libs/service/data-dir.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { LOOPBACK } from '../local/ports.js';
import { apiProbe } from '../up/cluster/control-plane.js';
import { ADMIN, kubeconfigFor, kubeconfigPath, writeClusterCredentials } from '../up/cluster/credentials.js';

export const CLUSTER_DIR = '/var/lib/cluster';

const SERVER = 'https://kube-apiserver:6443';
const HOSTS = ['kube-apiserver', 'etcd', LOOPBACK, 'localhost'];
const START_LIMIT_MS = 5 * 60_000;
const POLL_MS = 250;

export const credentialsIn = (clusterDir: string): string => join(clusterDir, 'credentials');

/** `hostPort` is where Docker publishes the API. */
export async function initCluster(clusterDir: string, dataDir: string, hostPort: string): Promise<void> {
  const credentials = credentialsIn(clusterDir);
  await writeClusterCredentials(credentials, { server: SERVER, hosts: HOSTS });
  // Drover's services mount only the data folder, and so never see the authorities' keys.
  copyFileSync(kubeconfigPath(credentials, 'admin'), join(dataDir, 'demo-kubeconfig'));
  const fromHost = await kubeconfigFor(credentials, `https://${LOOPBACK}:${hostPort}`, ADMIN);
  writePrivateFile(join(clusterDir, 'host.kubeconfig'), fromHost);
}

/** Stands in for a health check: the Kubernetes images hold no program that could make one. */
export async function untilClusterReady(clusterDir: string): Promise<void> {
  const probe = await apiProbe(credentialsIn(clusterDir), `${SERVER}/readyz`);
  const deadline = performance.now() + START_LIMIT_MS;
  for (;;) {
    const reason = await probe().then(() => undefined, messageOf);
    if (reason === undefined) return;
    if (performance.now() > deadline) throw new UserError(`kube-apiserver is not ready: ${reason}`);
    await sleep(POLL_MS);
  }
}
