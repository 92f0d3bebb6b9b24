// The requests that Argo CD's engine and Flux's kustomize-controller make of a second cluster, as their
// source has them. Neither tool runs here.
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { StatusError } from '../../libs/kube/status.js';
import { KINDS } from '../../libs/resources/kinds.js';
import { clusterAutoscaler, machineAutoscaler } from '../support/autoscaling.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  budget,
  healthCheck,
  infrastructure,
  machine,
  machineSet,
  NAMESPACE,
} from '../support/manifests.js';
import { REBOOT_TEMPLATE } from '../support/remediator.js';
import { SETS, startApi } from './api.fixture.js';

const GVK = 'x-kubernetes-group-version-kind';
const AGGREGATED = {
  accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json',
};

const AZURE = azureProviderSpec({
  metadata: { creationTimestamp: null },
  sshPrivateKey: '',
  spotVMOptions: null,
  dataDisks: [{ nameSuffix: 'data', diskSizeGB: 8, deletionPolicy: 'Delete', cachingType: '' }],
});
const AWS = awsProviderSpec({
  marketType: '',
  tags: [{ name: 'team' }],
  blockDevices: [{ ebs: { iops: null } }],
});

const FILES = JSON.parse(
  JSON.stringify([
    infrastructure(),
    machineSet('azure', { providerSpec: AZURE }),
    machineSet('aws', { providerSpec: AWS }),
    machine('lone', { providerSpec: AWS }),
    healthCheck('check', { maxUnhealthy: 2, remediationTemplate: REBOOT_TEMPLATE }),
    budget('limits', [{ maxDisrupted: '20%' }]),
    machineAutoscaler('aws', 0, 3),
    clusterAutoscaler(),
  ]),
);

function pathOf({ apiVersion, kind, metadata }) {
  const { namespaced, plural } = KINDS[kind];
  return `/apis/${apiVersion}${namespaced ? `/namespaces/${NAMESPACE}` : ''}/${plural}/${metadata.name}`;
}

async function discover({ get }) {
  const { groups } = await get('/apis?timeout=32s', AGGREGATED);
  const roots = [
    ...(await get('/api?timeout=32s', AGGREGATED)).versions.map((version) => `/api/${version}`),
    ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => `/apis/${groupVersion}`)),
  ];
  return Promise.all(roots.map(async (root) => ({ root, ...(await get(`${root}?timeout=32s`)) })));
}

/** Where a file asks for what the live object lacks. A list is compared whole. */
function differences(file, live, path = '') {
  if (file === null || typeof file !== 'object' || Array.isArray(file))
    return expect.objectContaining({ live: file }).asymmetricMatch({ live }) ? [] : [path];
  return Object.keys(file).flatMap((key) => differences(file[key], live?.[key], `${path}.${key}`));
}

/** Where a value is not of its declared type, on which a structured diff gives up. */
function misfits(value, schema, path = '') {
  if (value === null || !schema?.type) return [];
  const type = Array.isArray(value) ? 'array' : typeof value;
  if (type !== schema.type.replace('integer', 'number')) return [path];
  if (typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([key, part]) =>
    misfits(part, schema.items ?? schema.properties?.[key] ?? schema.additionalProperties, `${path}.${key}`),
  );
}

describe('Argo CD', () => {
  test('can list in pages, and watch, all that discovery offers', async () => {
    const api = await startApi();
    for (const file of FILES) await api.apply(pathOf(file), 'argocd-controller', file);
    expect(await api.get('/version?timeout=32s')).toMatchObject({
      major: '1',
      minor: expect.stringMatching(/^\d+$/),
    });
    const cached = (await discover(api)).flatMap(({ root, resources }) =>
      resources
        .filter(({ verbs }) => verbs.includes('list') && verbs.includes('watch'))
        .map((each) => ({ root, ...each })),
    );
    expect(cached.map(({ kind }) => kind).sort()).toEqual(['Event', ...Object.keys(KINDS)].sort());
    for (const { root, name, kind, namespaced } of cached) {
      for (const path of [
        `${root}/${name}`,
        ...(namespaced ? [`${root}/namespaces/${NAMESPACE}/${name}`] : []),
      ]) {
        const list = await api.get(`${path}?limit=500`);
        // Its watcher refuses to start from 0.
        expect([list.kind, Number(list.metadata.resourceVersion) > 0]).toEqual([`${kind}List`, true]);
        const query = `watch=true&allowWatchBookmarks=true&resourceVersion=${list.metadata.resourceVersion}`;
        const response = await api.open('GET', `${path}?${query}`);
        response.destroy();
        expect(response.statusCode).toBe(200);
      }
    }
    // With CreateNamespace=true it creates only what it does not find.
    expect(await api.get('/api/v1/namespaces/new')).toMatchObject({ kind: 'Namespace' });
  });

  test('finds one definition for each kind, which the files and the live objects fit', async () => {
    const api = await startApi();
    const { definitions, paths } = await api.get('/openapi/v2');
    const definitionsOf = (kind) => Object.values(definitions).filter((each) => each[GVK][0].kind === kind);
    for (const kind of Object.keys(KINDS)) expect(definitionsOf(kind)).toHaveLength(1);
    for (const { patch } of Object.values(paths))
      expect(patch.parameters.map(({ name }) => name)).toContain('dryRun');
    for (const file of FILES) {
      const { body } = await api.apply(pathOf(file), 'argocd-controller', file, '&force=true');
      expect([file, body].flatMap((each) => misfits(each, definitionsOf(file.kind)[0], file.kind))).toEqual(
        [],
      );
    }
    const accept = 'application/com.github.proto-openapi.spec.v2@v1.0+protobuf';
    const binary = await api.open('GET', '/openapi/v2?timeout=32s', undefined, { accept });
    expect(binary.headers['content-type']).toContain('protobuf');
    expect(await text(binary)).toContain(
      '{"group":"machine.openshift.io","version":"v1beta1","kind":"MachineSet"}',
    );
  });

  test('is in sync after a client-side apply, and prunes in the foreground', async () => {
    const api = await startApi();
    for (const file of FILES) {
      const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(file) };
      const collection = pathOf(file).replace(/\/[^/]+$/, '');
      const body = { ...file, metadata: { ...file.metadata, annotations } };
      expect((await api.send('POST', `${collection}?fieldManager=argocd-controller`, body)).code).toBe(201);
      expect(differences(file, await api.get(pathOf(file)), file.kind)).toEqual([]);
    }
    const { body } = await api.send('DELETE', `${SETS}/aws`, { propagationPolicy: 'Foreground' });
    expect(body).toMatchObject({ status: 'Success' });
  });

  test('is offered no kind while the log cannot be read', async () => {
    const catchUp = () =>
      Promise.reject(new StatusError('ServiceUnavailable', 'the API is waiting for NATS'));
    const lists = await discover(await startApi({ catchUp }));
    expect(new Set(lists.map(({ code }) => code))).toEqual(new Set([503]));
  });
});

describe.each(['argocd-controller', 'kustomize-controller'])('a server-side apply by %s', (manager) => {
  const apply = (api, file, query = '') => api.apply(pathOf(file), manager, file, `&force=true${query}`);
  const dryRun = async (api, file) => (await apply(api, file, '&dryRun=All')).body;

  test('shows no drift in the next dry run', async () => {
    const api = await startApi();
    for (const file of FILES) {
      expect(await api.get(pathOf(file))).toMatchObject({ reason: 'NotFound' });
      // By this Flux tells a creation from a change.
      expect((await dryRun(api, file)).metadata).not.toHaveProperty('resourceVersion');
      expect((await apply(api, file)).code).toBe(201);
      const live = await api.get(pathOf(file));
      expect(differences(file, live, file.kind)).toEqual([]);
      expect(live.metadata.managedFields).toMatchObject([{ manager, operation: 'Apply' }]);
      expect(await dryRun(api, file)).toEqual(live);
      // Flux waits for an object that has seen another generation.
      expect(live.status?.observedGeneration ?? live.metadata.generation).toBe(live.metadata.generation);
    }
  });

  test("takes over kubectl's fields, undoes an edit, and removes what the file drops", async () => {
    const api = await startApi();
    const file = FILES[1];
    const path = pathOf(file);
    await api.apply(path, 'kubectl', file);
    const [entry] = (await api.get(path)).metadata.managedFields;
    const handOver = [{ op: 'replace', path: '/metadata/managedFields', value: [{ ...entry, manager }] }];
    expect((await api.jsonPatch(`${path}?fieldManager=${manager}`, handOver)).code).toBe(200);
    await api.merge(`${path}?fieldManager=kubectl-edit`, { spec: { replicas: 7 } });

    const next = structuredClone(file);
    delete next.spec.template.spec.providerSpec.value.sshPrivateKey;
    const predicted = await dryRun(api, next);
    expect((await api.get(path)).spec.replicas).toBe(7);
    const { spec } = (await apply(api, next)).body;
    expect(spec).toEqual(predicted.spec);
    expect(spec.replicas).toBe(file.spec.replicas);
    expect(spec.template.spec.providerSpec.value).not.toHaveProperty('sshPrivateKey');
  });
});
