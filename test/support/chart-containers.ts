// Does a kubelet's part for the chart's Deployments: each container's command runs as a process on loopback.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { httpProbe } from '../../cli/local/child.js';
import { LOOPBACK, type Ports } from '../../cli/local/ports.js';
import type { TestCluster } from './cluster.js';
import { DROVER, ROOT, runProgram, testProcess } from './processes.js';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const VIEW = join(ROOT, 'test/support/container-view.js');
const IMAGE = ['dist/*', 'package.json'].map((path) => join(ROOT, path));
const CONFINE = process.allowedNodeEnvironmentFlags.has('--permission')
  ? ['--permission', '--allow-net'].filter((flag) => process.allowedNodeEnvironmentFlags.has(flag))
  : ['--experimental-permission'];

interface Surroundings {
  cluster: TestCluster;
  ports: Ports;
  /** Each container's root is made in it. */
  folder: string;
  /** What leads the SDKs to the simulator. */
  env: NodeJS.ProcessEnv;
}

/** By path, the files that a kubelet would put in the pod's container. */
async function mountedFiles({ api, kubeconfig }: TestCluster, namespace: string, pod) {
  const base = `/api/v1/namespaces/${namespace}`;
  const tokenFor = async (audiences?: string[]) => {
    const path = `${base}/serviceaccounts/${pod.serviceAccountName}/token`;
    return (await api.request('POST', path, { body: { spec: { audiences } } })).status.token;
  };
  const files = {};
  if (pod.automountServiceAccountToken) {
    files[`${ACCOUNT}/token`] = await tokenFor();
    files[`${ACCOUNT}/ca.crt`] = readFileSync(join(dirname(kubeconfig), 'ca.crt'));
  }
  for (const { name, mountPath } of pod.containers[0].volumeMounts) {
    const { secret, projected } = pod.volumes.find((volume) => volume.name === name);
    for (const { serviceAccountToken: token } of projected?.sources ?? [])
      files[`${mountPath}/${token.path}`] = await tokenFor([token.audience]);
    if (!secret) continue;
    const { data } = await api.request('GET', `${base}/secrets/${secret.secretName}`);
    for (const { key, path } of secret.items) {
      if (!(key in data)) throw new Error(`the Secret ${secret.secretName} has no key ${key}`);
      files[`${mountPath}/${path}`] = Buffer.from(data[key], 'base64');
    }
  }
  return files;
}

/** One container of each Deployment among `objects`, by its name. None is started yet. */
export async function prepareContainers(objects, { cluster, ports, folder, env }: Surroundings) {
  const pods = [];
  for (const { metadata, spec } of objects.filter(({ kind }) => kind === 'Deployment')) {
    const [container] = spec.template.spec.containers;
    const mapped = [];
    for (const port of container.ports) mapped.push({ ...port, local: await ports.reserve() });
    const localPort = (wanted) =>
      mapped.find(({ name, containerPort }) => [name, containerPort].includes(wanted)).local;
    pods.push({ ...spec.template, namespace: metadata.namespace, container, localPort });
  }

  /** From each Service's HOST:PORT to the port on loopback of the pod that it selects. */
  const routes = new Map<string, number>();
  for (const { metadata, spec } of objects.filter(({ kind }) => kind === 'Service')) {
    const { localPort } = pods.find(({ metadata: { labels } }) =>
      Object.entries(spec.selector).every(([key, value]) => labels[key] === value),
    );
    // Without a cluster IP, nothing translates the port.
    for (const { port, targetPort } of spec.ports)
      routes.set(
        `${metadata.name}.${metadata.namespace}.svc:${port}`,
        localPort(spec.clusterIP === 'None' ? port : targetPort),
      );
  }
  const hostOf = (address: string) => address.split(':')[0];

  async function prepare({ namespace, spec, container, localPort }) {
    const root = join(realpathSync(folder), container.name);
    for (const [path, content] of Object.entries(await mountedFiles(cluster, namespace, spec))) {
      mkdirSync(dirname(root + path), { recursive: true });
      writeFileSync(root + path, content);
    }
    const onLoopback = (value: string) => {
      if (routes.has(value)) return `${hostOf(value)}:${routes.get(value)}`;
      return value.replace(/^0\.0\.0\.0:(\d+)$/, (_, port) => `${LOOPBACK}:${localPort(Number(port))}`);
    };
    const folders = [ACCOUNT, ...container.volumeMounts.map(({ mountPath }) => mountPath)];
    const variables = {
      ...env,
      ...Object.fromEntries(container.env.map(({ name, value }) => [name, onLoopback(value)])),
      HOME: root,
      NODE_ENV: 'production',
      KUBERNETES_SERVICE_HOST: LOOPBACK,
      KUBERNETES_SERVICE_PORT: new URL(cluster.server).port,
      CONTAINER_VIEW: JSON.stringify({ root, folders, hosts: [...routes.keys()].map(hostOf) }),
    };
    // Node lets it read only these, and write nothing.
    const readable = [...IMAGE, VIEW, `${root}/*`, '/proc/*'].map((path) => `--allow-fs-read=${path}`);
    const flags = [...CONFINE, ...readable, '--import', VIEW];
    const [program, script, ...args] = [...container.command, ...(container.args ?? [])];
    if (program !== 'node') throw new Error(`${container.name} runs ${program}, and not node`);
    const probes = ['startupProbe', 'livenessProbe', 'readinessProbe'].map((kind) => {
      const { path, port } = container[kind].httpGet;
      return httpProbe(`http://${LOOPBACK}:${localPort(port)}${path}`);
    });

    return {
      ...testProcess({
        name: container.name,
        run: { program: process.execPath, args: [...flags, script.replace(/^\/app\//, ROOT), ...args] },
        env: variables,
        probe: async () => void (await Promise.all(probes.map((probe) => probe()))),
      }),
      /** As `kubectl exec -- drover ARGS`. */
      drover: (args: string[], stdin?: string) =>
        runProgram(process.execPath, [...flags, DROVER, ...args], { env: variables, stdin }),
    };
  }

  const entries = await Promise.all(pods.map(async (pod) => [pod.container.name, await prepare(pod)]));
  return { containers: Object.fromEntries(entries), routes };
}
