import { get, type RequestOptions } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ControlPlanePrograms } from '../../../libs/programs/kubernetes.js';
import type { ChildSpec } from '../../local/child.js';
import { LOOPBACK, type Ports } from '../../local/ports.js';
import { issue } from './certificates.js';
import { ADMIN, kubeconfigPath, readPair, writeClusterCredentials } from './credentials.js';
import {
  apiServerFlags,
  asArguments,
  controllerManagerFlags,
  etcdFlags,
  type Flags,
  schedulerFlags,
} from './flags.js';

const API_PORT = 7443;
/** Five of the simulated kubelets' leases, as in a real cluster. */
export const DEMO_NODE_GRACE_MS = 50_000;

interface ControlPlaneOptions {
  programs: ControlPlanePrograms;
  /** Holds etcd's data and the credentials. */
  folder: string;
  nodeGraceMs: number;
  /** The data need not survive a power cut. */
  disposable?: boolean;
}

interface ControlPlane {
  /** Each stage needs those before it. */
  stages: [ChildSpec[], ChildSpec[], ChildSpec[]];
  server: string;
  /** The administrator's. */
  kubeconfig: string;
  credentials: string;
}

/** Settles the ports of a Kubernetes control plane on loopback, and writes its credentials. */
export async function prepareControlPlane(
  { programs, folder, nodeGraceMs, disposable }: ControlPlaneOptions,
  ports: Pick<Ports, 'reserve'>,
): Promise<ControlPlane> {
  const urlOf = (port: number) => `https://${LOOPBACK}:${port}`;
  const apiPort = await ports.reserve(API_PORT);
  const [server, etcdUrl, peerUrl] = [
    urlOf(apiPort),
    urlOf(await ports.reserve()),
    urlOf(await ports.reserve()),
  ];
  const credentials = join(folder, 'credentials');
  await writeClusterCredentials(credentials, { server, hosts: [LOOPBACK, 'localhost'] });

  const etcd: ChildSpec = {
    name: 'etcd',
    run: {
      program: programs.etcd,
      args: asArguments({
        ...etcdFlags(credentials),
        'data-dir': join(folder, 'etcd'),
        'listen-client-urls': etcdUrl,
        'advertise-client-urls': etcdUrl,
        'listen-peer-urls': peerUrl,
        'initial-advertise-peer-urls': peerUrl,
        'initial-cluster': `default=${peerUrl}`,
        // A lone member still waits out an election.
        'heartbeat-interval': 50,
        'election-timeout': 250,
        ...(disposable && { 'unsafe-no-fsync': true }),
      }),
    },
    // etcd 3.4 refuses to start on Arm without it.
    env: process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {},
    probe: tlsProbe(`${etcdUrl}/health`, {
      ca: readPair(credentials, 'etcd-ca').cert,
      ...readPair(credentials, 'etcd-client'),
    }),
  };

  const kube = (name: string, flags: Flags, probe: ChildSpec['probe']): ChildSpec => ({
    name,
    run: { program: join(programs.kubernetes, name), args: asArguments(flags) },
    env: {},
    probe,
    stateless: true,
  });
  const apiServer = {
    ...apiServerFlags(credentials),
    'etcd-servers': etcdUrl,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': apiPort,
  };
  // Pods are refused until the controllers have made this.
  const podsAdmitted = await apiProbe(
    credentials,
    `${server}/api/v1/namespaces/default/serviceaccounts/default`,
  );
  return {
    stages: [
      [etcd],
      [kube('kube-apiserver', apiServer, await apiProbe(credentials, `${server}/readyz`))],
      [
        kube('kube-controller-manager', controllerManagerFlags(credentials, nodeGraceMs), podsAdmitted),
        kube('kube-scheduler', schedulerFlags(credentials), podsAdmitted),
      ],
    ],
    server,
    kubeconfig: kubeconfigPath(credentials, 'admin'),
    credentials,
  };
}

export async function apiProbe(credentials: string, url: string): Promise<ChildSpec['probe']> {
  const authority = readPair(credentials, 'ca');
  return tlsProbe(url, { ca: authority.cert, ...(await issue(authority, ADMIN)) });
}

function tlsProbe(url: string, tls: RequestOptions): ChildSpec['probe'] {
  return () =>
    new Promise((resolve, reject) => {
      get(url, { ...tls, signal: AbortSignal.timeout(5000) }, (response) => {
        const settle = (body: string) =>
          response.statusCode === 200
            ? resolve()
            : reject(new Error(body.replace(/^\[\+].*\n/gm, '').trim()));
        text(response).then(settle, reject);
      }).on('error', (error) => reject(new Error(`nothing answers at ${url}: ${error.message}`)));
    });
}
