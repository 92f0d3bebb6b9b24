// A remediator's kinds and role on a real cluster. The test plays its controller.
import { tolerate } from '../../libs/kube/api.js';
import type { TestCluster } from './cluster.js';
import { NAMESPACE } from './manifests.js';
import { until } from './until.js';

const GROUP = 'remediation.example.com';
const ROOT = `/apis/${GROUP}/v1/namespaces/${NAMESPACE}`;

export const REBOOT_TEMPLATE = { apiVersion: `${GROUP}/v1`, kind: 'RebootTemplate', name: 'gentle' };

/** A namespaced kind that takes any content. Gives the way to remove it. */
export async function defineKind({ api }: TestCluster, group: string, version: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, schema }];
  const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  const name = `${plural}.${group}`;
  const body = {
    metadata: { name },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  };
  await api.request('POST', path, { body }).catch(tolerate(409));
  await until(`${name} to be served`, async () => {
    const list = await api.request('GET', `/apis/${group}/${version}`).catch(tolerate(404));
    return list?.resources.some((each) => each.kind === kind);
  });
  return () => api.request('DELETE', `${path}/${name}`);
}

export async function installRemediator(cluster: TestCluster) {
  const { api } = cluster;
  await Promise.all(['Reboot', 'RebootTemplate'].map((kind) => defineKind(cluster, GROUP, 'v1', kind)));
  const create = (path: string, body: object) => api.request('POST', path, { body }).catch(tolerate(409));
  const { name, ...type } = REBOOT_TEMPLATE;
  return {
    addTemplate: () =>
      create(`${ROOT}/reboottemplates`, {
        ...type,
        metadata: { name },
        spec: { template: { spec: { graceSeconds: 5 } } },
      }),
    allow: (resource: string, verbs: string[]) =>
      create('/apis/rbac.authorization.k8s.io/v1/clusterroles', {
        metadata: { name: resource, labels: { 'rbac.ext-remediation/aggregate-to-ext-remediation': 'true' } },
        rules: [{ apiGroups: [GROUP], resources: [resource], verbs }],
      }),
    requests: async () => (await api.request('GET', `${ROOT}/reboots`)).items,
    createRequest: (body: object) => create(`${ROOT}/reboots`, body),
    deleteRequest: (machine: string) => api.request('DELETE', `${ROOT}/reboots/${machine}`),
  };
}
