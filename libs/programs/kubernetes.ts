import { join, resolve } from 'node:path';
import { UserError } from '../util/errors.js';
import { installFromConda } from './conda.js';
import { hasApt, unpackDebianPackage } from './debian.js';
import { configuredProgram, findProgram, pathFolders } from './find.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, run, thisHost } from './run.js';

export const KUBERNETES_VERSION = '1.34';
/** Older ones lack controllers and flags that the control plane is started with. */
const OLDEST_MINOR = 30;
const SERVERS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

export const KUBERNETES_VARIABLE = 'DROVER_KUBERNETES_BIN';
export const ETCD_VARIABLE = 'DROVER_ETCD';

const KUBERNETES_ADVICE =
  'Install micromamba (https://mamba.readthedocs.io) and try again, or put ' +
  `${SERVERS.join(', ')} 1.${OLDEST_MINOR} or later in one folder, on PATH or named by ${KUBERNETES_VARIABLE}.`;
const ETCD_ADVICE = `Install etcd 3.4 or later (https://etcd.io), then put it on PATH or set ${ETCD_VARIABLE} to its path.`;

export interface ControlPlanePrograms {
  etcd: string;
  /** The folder of kube-apiserver, kube-controller-manager and kube-scheduler. */
  kubernetes: string;
}

export async function obtainControlPlane(host: Host = thisHost): Promise<ControlPlanePrograms> {
  const kubernetes = await obtainKubernetes(host);
  return { kubernetes, etcd: await obtainEtcd(host) };
}

const hasServers = (folder: string) => SERVERS.every((name) => findProgram(name, [folder]));

async function obtainKubernetes(host: Host): Promise<string> {
  const configured = host.env[KUBERNETES_VARIABLE];
  if (configured) {
    if (hasServers(configured)) return resolve(configured);
    throw new UserError(
      `${KUBERNETES_VARIABLE} must name a folder with ${SERVERS.join(', ')}, not "${configured}"`,
    );
  }

  const prefix = join(cacheFolder(host), `kubernetes-${KUBERNETES_VERSION}`);
  const cached = () => [join(prefix, 'bin')].find(hasServers);
  const onPath = async () => {
    const folder = pathFolders(host.env).find(hasServers);
    if (!folder) return undefined;
    const version = (await run(host, resolve(folder, 'kube-apiserver'), ['--version'])).trim();
    if (Number(/v1\.(\d+)/.exec(version)?.[1]) >= OLDEST_MINOR) return resolve(folder);
    throw new Error(`the kube-apiserver in ${folder} is too old: ${version}`);
  };
  const packages = ['server', 'client'].map((part) => `kubernetes-${part}=${KUBERNETES_VERSION}`);
  const fromConda = async () => {
    await installFromConda(host, `Kubernetes ${KUBERNETES_VERSION}`, prefix, packages);
    return cached();
  };
  return obtain(host, 'Kubernetes', [onPath, cached, fromConda], KUBERNETES_ADVICE);
}

async function obtainEtcd(host: Host): Promise<string> {
  const configured = configuredProgram(ETCD_VARIABLE, host.env);
  if (configured) return configured;

  const root = join(cacheFolder(host), 'etcd');
  const found = () =>
    findProgram('etcd', [...pathFolders(host.env), join(root, 'usr/bin'), join(root, 'bin')]);
  const fromApt = async () => {
    if (!hasApt(host)) return undefined;
    host.say(`etcd is not on PATH. Unpacking the system's package into ${root}, which needs no root.`);
    await unpackDebianPackage(host, 'etcd-server', root);
    return found();
  };
  const fromConda = async () => {
    await installFromConda(host, 'etcd', root, ['etcd']);
    return found();
  };
  return obtain(host, 'etcd', [found, fromApt, fromConda], ETCD_ADVICE);
}
