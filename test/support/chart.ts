// The Helm chart: rendered by the real helm, and its roles on a real cluster.
import { devNull } from 'node:os';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { SERVICE_NAMES, type ServiceName } from '../../cli/up/services.js';
import { tolerate } from '../../libs/kube/api.js';
import { obtainHelm } from '../../libs/programs/clients.js';
import type { TestCluster } from './cluster.js';
import { NAMESPACE } from './manifests.js';
import { cleanEnv, makeTempDir, ROOT, removeDir, runProgram } from './processes.js';
import { until } from './until.js';

export const CHART = join(ROOT, 'deploy/helm/drover');
/** Both the release's name and its namespace. */
export const RELEASE = 'drover';

/** The values that have no default. */
export const REQUIRED = {
  image: { repository: 'images.invalid/drover' },
  nats: { urls: ['nats://nats-0.invalid:4222', 'nats://nats-1.invalid:4222'] },
};

/** Sees none of the developer's clusters, plugins or Helm settings. */
export async function helm(args: string[], values?: object, kubeconfig = devNull) {
  const home = makeTempDir();
  const inherited = Object.entries(cleanEnv()).filter(([name]) => !/^(HELM|XDG|KUBERNETES)_/.test(name));
  try {
    return await runProgram(await obtainHelm(), [...args, ...(values ? ['--values', '-'] : [])], {
      env: { ...Object.fromEntries(inherited), HOME: home, KUBECONFIG: kubeconfig },
      stdin: JSON.stringify({ ...REQUIRED, ...values }),
    });
  } finally {
    removeDir(home);
  }
}

export const template = (values: object, release = RELEASE) =>
  helm(['template', release, CHART, '--namespace', RELEASE, '--kube-version', '1.34.0'], values);

export async function render(values: object = {}, release = RELEASE) {
  const { code, stdout, stderr } = await template(values, release);
  if (code !== 0) throw new Error(`helm template failed: ${stderr}`);
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}

export async function kubeconfigOf(cluster: TestCluster, name: ServiceName): Promise<string> {
  const path = `/api/v1/namespaces/${RELEASE}/serviceaccounts/${RELEASE}-${name}/token`;
  const { status } = await cluster.api.request('POST', path, { body: { spec: {} } });
  return cluster.kubeconfigAs({ token: status.token });
}

export async function isAllowed({ api }: TestCluster, name: ServiceName, resourceAttributes: object) {
  const spec = { user: `system:serviceaccount:${RELEASE}:${RELEASE}-${name}`, resourceAttributes };
  const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  return (await api.request('POST', path, { body: { spec } })).status.allowed;
}

/**
 * Makes the chart's accounts and roles, and gives each service's kubeconfig. It leaves out the
 * Deployments, whose pods would be in the way of a test's own.
 */
export async function applyChartRoles(cluster: TestCluster, values: true | object) {
  const { api } = cluster;
  for (const name of [RELEASE, NAMESPACE])
    await api.request('POST', '/api/v1/namespaces', { body: { metadata: { name } } }).catch(tolerate(409));
  for (const body of await render(values === true ? {} : values)) {
    const { apiVersion, kind, metadata } = body;
    if (!/^ServiceAccount$|Role/.test(kind)) continue;
    const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
    await api.request('POST', `${root}${scope}/${kind.toLowerCase()}s`, { body });
  }
  await until('the roles to hold', () =>
    isAllowed(cluster, 'machine-controller', { verb: 'list', resource: 'nodes' }),
  );
  const entries = SERVICE_NAMES.map(async (name) => [name, await kubeconfigOf(cluster, name)]);
  return Object.fromEntries(await Promise.all(entries)) as Record<ServiceName, string>;
}
