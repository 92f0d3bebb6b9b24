// docs/reference/helm.md, followed as far as a machine without a kubelet can. The tests run in their order.
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { delimiter, dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { LOOPBACK, Ports } from '../../cli/local/ports.js';
import { FRONT_PROXY, readPair } from '../../cli/up/cluster/credentials.js';
import { DEMO_SECRETS, withoutRealClouds } from '../../cli/up/demo.js';
import { SERVICE_NAMES } from '../../cli/up/services.js';
import { findProgram, pathFolders } from '../../libs/programs/find.js';
import { read } from '../monitoring/monitoring.fixture.js';
import { applyChartRoles, REQUIRED, render } from '../support/chart.js';
import { prepareContainers } from '../support/chart-containers.js';
import { startCluster } from '../support/cluster.js';
import { azureProviderSpec, machineSet, NAMESPACE, until } from '../support/index.js';
import { kubectlFor } from '../support/kubectl.js';
import { passwordOf, startNatsCluster } from '../support/nats-cluster.js';
import { makeTempDir, removeDir, runProgram } from '../support/processes.js';
import { startSimulator } from '../support/simulator.js';

const PATIENT = { timeoutMs: 60_000, intervalMs: 300 };
const SECRETS = {
  ...DEMO_SECRETS,
  'aws-cloud-credentials': {
    credentials: [
      '[default]',
      'role_arn = arn:aws:iam::123456789012:role/machines',
      'web_identity_token_file = /var/run/secrets/openshift/serviceaccount/token',
    ].join('\n'),
  },
};

const blockWith = (text: string) =>
  [...read('docs/reference/helm.md').matchAll(/```\w+\n(.*?)```/gs)].find(([, block]) =>
    block.includes(text),
  )[1];

describe.skipIf(!findProgram('openssl', pathFolders(process.env)))('with openssl on PATH', () => {
  const cleanups = [];
  let cluster, simulator, kubectl, objects, containers, routes;

  beforeAll(async () => {
    const [folder, ports] = [makeTempDir(), new Ports()];
    cleanups.push(() => [removeDir(folder), ports.release()]);
    const nats = await startNatsCluster();
    cleanups.push(nats.stop);
    cluster = await startCluster({ nodeGraceMs: 60_000 });
    cleanups.push(cluster.stop);
    simulator = await startSimulator({ nicReservationMs: 200 }, { cluster: cluster.api });
    cleanups.push(simulator.stop);
    kubectl = await kubectlFor(cluster.kubeconfig, folder);

    copyFileSync(nats.caFile, join(folder, 'nats-ca.crt'));
    mkdirSync(join(folder, 'credentials'));
    for (const name of SERVICE_NAMES)
      writeFileSync(join(folder, `credentials/nats-password-${name}`), passwordOf(name));
    const { code, stderr } = await runProgram('/bin/sh', ['-ec', blockWith('create secret')], {
      cwd: folder,
      env: { ...kubectl.env, PATH: dirname(kubectl.program) + delimiter + process.env.PATH },
    });
    expect(code, stderr).toBe(0);
    for (const [name, stringData] of Object.entries(SECRETS)) {
      const body = { metadata: { name }, stringData };
      await cluster.api.request('POST', `/api/v1/namespaces/${NAMESPACE}/secrets`, { body });
    }

    const documented = parse(blockWith('perServiceUsers'));
    const values = {
      ...documented,
      image: REQUIRED.image,
      nats: { ...documented.nats, urls: nats.url.split(',') },
      apiService: { enabled: true, caBundle: readFileSync(join(folder, 'api.crt'), 'utf8') },
      services: {
        ...parse(blockWith('serviceAccountToken')).services,
        'machine-controller': { settings: { pendingRequeue: '300ms', resync: '2s' } },
      },
    };
    // Only the roles: a stored APIService would have kube-apiserver dial an address that nothing here serves.
    await applyChartRoles(cluster, values);
    objects = await render(values);
    const env = withoutRealClouds({}, { ...simulator, awsUrl: simulator.url });
    ({ containers, routes } = await prepareContainers(objects, { cluster, ports, folder, env }));
    cleanups.push(() => Promise.all(Object.values(containers).map(({ dispose }) => dispose())));
  }, 180_000);

  afterAll(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  });

  async function drover(command: string, input?: object) {
    const { code, stdout, stderr } = await containers.api.drover(command.split(' '), JSON.stringify(input));
    expect(code, stderr).toBe(0);
    return stdout;
  }

  /** Asks for the Machines as kube-apiserver would, by what the APIService says. */
  async function machinesFor(user: string) {
    const { spec } = objects.find(({ metadata }) => metadata.name === 'v1beta1.machine.openshift.io');
    const servername = `${spec.service.name}.${spec.service.namespace}.svc`;
    const request = get({
      ...readPair(dirname(cluster.kubeconfig), FRONT_PROXY),
      host: LOOPBACK,
      port: routes.get(`${servername}:${spec.service.port}`),
      servername,
      ca: atob(spec.caBundle),
      path: `/apis/${spec.group}/${spec.version}/machines`,
      headers: { 'x-remote-user': user },
      agent: false,
    });
    const [response] = await once(request, 'response');
    return json(response);
  }

  test('every container starts, and passes its probes', async () => {
    expect(Object.keys(containers).sort()).toEqual(SERVICE_NAMES.toSorted());
    await Promise.all(Object.values(containers).map(({ start }) => start()));
  });

  test("sets applied in the api container become Nodes on both clouds, as the cluster's users see", async () => {
    await kubectl('create clusterrolebinding viewer --clusterrole drover-viewer --user viewer');
    const items = [
      machineSet('aws', { replicas: 2 }),
      machineSet('azure', { replicas: 1, providerSpec: azureProviderSpec() }),
    ];
    await drover('apply -f -', { apiVersion: 'v1', kind: 'List', items });
    const running = async () => {
      const answer = await machinesFor('viewer');
      expect(
        answer.items?.map(({ status }) => status.phase),
        JSON.stringify(answer.items?.map(({ status }) => status) ?? answer),
      ).toEqual(['Running', 'Running', 'Running']);
      return true;
    };
    await until('three Machines to run', running, PATIENT);
    expect(await simulator.control.liveInstances()).toHaveLength(3);
    expect(await simulator.control.requests({ action: 'AssumeRoleWithWebIdentity' })).not.toEqual([]);
    expect(await machinesFor('stranger')).toMatchObject({ code: 403 });
  });

  test('the autoscaler adds a Node for a pod that fits on none', async () => {
    const head = (apiVersion: string, kind: string, name: string) => ({
      apiVersion,
      kind,
      metadata: { name },
    });
    const scaleTargetRef = { apiVersion: 'machine.openshift.io/v1beta1', kind: 'MachineSet', name: 'aws' };
    const items = [
      { ...head('autoscaling.openshift.io/v1', 'ClusterAutoscaler', 'default'), spec: {} },
      {
        ...head('autoscaling.openshift.io/v1beta1', 'MachineAutoscaler', 'aws'),
        spec: { minReplicas: 2, maxReplicas: 3, scaleTargetRef },
      },
    ];
    await drover('apply -f -', { apiVersion: 'v1', kind: 'List', items });
    // Only one pod on a Node can have the port.
    const containers = [
      { name: 'app', image: 'app.invalid/app', ports: [{ containerPort: 80, hostPort: 80 }] },
    ];
    const pods = ['a', 'b', 'c', 'd'].map((name) => ({ ...head('v1', 'Pod', name), spec: { containers } }));
    await kubectl('create -f -', { apiVersion: 'v1', kind: 'List', items: pods });
    await until('a fourth VM', async () => (await simulator.control.liveInstances()).length === 4, PATIENT);
  });

  test('each ends cleanly on SIGTERM, and was denied nothing', async () => {
    // The actuators go last, or the controller would spend its time limit waiting for one.
    for (const name of SERVICE_NAMES.toReversed()) {
      const { terminate, logs } = containers[name];
      expect(await terminate(), name).toBe(0);
      expect(logs(), name).toContain('"stopped"');
      expect(logs(), name).not.toMatch(
        /forbidden|permissions violation|ERR_ACCESS_DENIED|has been restricted/i,
      );
    }
  });
});
