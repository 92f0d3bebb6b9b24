import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Ports } from '../../cli/local/ports.js';
import type { Identity } from '../../cli/up/cluster/certificates.js';
import { prepareControlPlane } from '../../cli/up/cluster/control-plane.js';
import { kubeconfigFor } from '../../cli/up/cluster/credentials.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { obtainControlPlane } from '../../libs/programs/kubernetes.js';
import { writePrivateFile } from '../../libs/service/data-dir.js';
import { makeTempDir, removeDir, testProcess } from './processes.js';
import { GO_TUNING } from './tuning.js';

const CALL_LIMIT_MS = 30_000;

type ClusterProcess = 'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler';

export interface ClusterOptions {
  /** How long after its last lease a Node turns Ready=Unknown. The simulator's `leaseMs` must be well below. */
  nodeGraceMs?: number;
}

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

/** A real Kubernetes control plane, set up as the demo's is, but never restarted. */
export async function startCluster({ nodeGraceMs = 8000 }: ClusterOptions = {}) {
  const programs = await obtainControlPlane();
  const folder = makeTempDir();
  const ports = new Ports();
  const { stages, server, kubeconfig, credentials } = await prepareControlPlane(
    { programs, folder, nodeGraceMs, disposable: true },
    { reserve: () => ports.reserve() },
  );
  const processes = Object.fromEntries(
    stages.flat().map((spec) => [spec.name, testProcess({ ...spec, env: { ...spec.env, ...GO_TUNING } })]),
  );

  const stop = async () => {
    await Promise.all(Object.values(processes).map(({ dispose }) => dispose()));
    ports.release();
    removeDir(folder);
  };
  const startAll = async () => {
    for (const stage of stages) await Promise.all(stage.map(({ name }) => processes[name].start()));
  };
  const [api] = await Promise.all([openKubeApi(kubeconfig, CALL_LIMIT_MS), startAll()]).catch(
    async (error) => {
      await stop();
      throw error;
    },
  );

  /** Any user and groups, by a client certificate; or a token, such as a bootstrap token or a service account's. */
  const kubeconfigAs = async (who: Identity | { token: string }) => {
    const path = join(folder, `${randomUUID()}.kubeconfig`);
    writePrivateFile(path, await kubeconfigFor(credentials, server, who));
    return path;
  };

  return {
    server,
    /** The administrator's, as is `api`. */
    kubeconfig,
    api,
    kubeconfigAs,
    apiAs: async (who: Identity | { token: string }) => openKubeApi(await kubeconfigAs(who), CALL_LIMIT_MS),
    kill: (name: ClusterProcess) => processes[name].kill(),
    start: (name: ClusterProcess) => processes[name].start(),
    pid: (name: ClusterProcess) => processes[name].pid(),
    logs: (name: ClusterProcess) => processes[name].logs(),
    stop,
  };
}
