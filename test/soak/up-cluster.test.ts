import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ensureDemoSecrets } from '../../cli/up/demo.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { isReady } from '../../libs/kube/objects.js';
import { obtainNatsServer } from '../../libs/programs/nats-server.js';
import { startCluster } from '../support/cluster.js';
import { untilMachines } from '../support/fleet.js';
import { machine } from '../support/manifests.js';
import { runProgram } from '../support/processes.js';
import { startSimulator } from '../support/simulator.js';
import { until } from '../support/until.js';
import { launchUp, tempDirForTest } from '../support/up.js';
import { isAlive, skipWithoutNatsServer, startUp } from './up.fixture.js';

const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

await skipWithoutNatsServer();

async function readyNodes(kubeconfig) {
  const { items } = await (await openKubeApi(kubeconfig, 10_000)).request('GET', '/api/v1/nodes');
  return items
    .filter(isReady)
    .map(({ metadata }) => metadata.uid)
    .sort();
}

function kubeconfigFile(server: string, user = {}) {
  const path = join(tempDirForTest(), 'config');
  const config = {
    'current-context': 'mine',
    contexts: [{ name: 'mine', context: { cluster: 'mine', user: 'me' } }],
    clusters: [{ name: 'mine', cluster: { server } }],
    users: [{ name: 'me', user }],
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

test("the demo's examples reach Running, through crashes and a restart on other ports", {
  timeout: 240_000,
}, async () => {
  const dataDir = join(tempDirForTest(), `it's a, "folder"`);
  const first = await startUp(dataDir, ['--demo']);
  const { clusterKubeconfig, pids } = first.endpoints;
  // Or consolidation would replace Nodes while they are being compared.
  await first.fleet.delete('ClusterAutoscaler', 'default');
  const machines = await untilMachines(first.fleet, 7, 'Running');
  for (const { spec, status } of await first.fleet.list('MachineSet'))
    expect([status.readyReplicas ?? 0, status.availableReplicas ?? 0]).toEqual([
      spec.replicas,
      spec.replicas,
    ]);
  const nodes = await readyNodes(clusterKubeconfig);
  expect(machines.map(({ status }) => status.nodeRef.uid).sort()).toEqual(nodes);

  const credentials = join(dataDir, 'cluster/credentials');
  expect(clusterKubeconfig).toBe(join(credentials, 'admin.kubeconfig'));
  for (const file of readdirSync(credentials))
    expect(statSync(join(credentials, file)).mode & 0o777).toBe(0o600);
  const [, kubectl] = /cluster:\n(.+)/.exec(first.up.printed());
  const listed = await runProgram('/bin/sh', ['-c', `${kubectl} --cache-dir "$0"`, tempDirForTest()]);
  // A control plane from PATH may come without kubectl.
  if (listed.code !== 127) expect(listed.stdout.match(/ Ready /g)).toHaveLength(7);

  for (const name of [...CONTROL_PLANE, 'cloud-simulator']) {
    process.kill(pids[name], 'SIGKILL');
    await until(`a new ${name}`, () => first.up.endpoints().pids[name] !== pids[name]);
  }
  await first.fleet.scale('demo-gpu-us-east-2c', 1);
  await untilMachines(first.fleet, 8, 'Running', 90_000);
  const grown = await readyNodes(clusterKubeconfig);
  expect(grown).toEqual(expect.arrayContaining(nodes));

  const orphans = Object.values(first.up.endpoints().pids);
  await first.up.signal('SIGKILL');
  await until('the children to end', () => !orphans.some(isAlive));

  const squatter = createServer((connection) => connection.destroy()).listen(7443, '127.0.0.1');
  await once(squatter, 'listening').catch(() => 'it is busy already');
  onTestFinished(() => void squatter.close());
  const second = await startUp(dataDir, ['--demo']);
  expect(await readyNodes(clusterKubeconfig)).toEqual(grown);
  await second.fleet.scale('demo-gpu-us-east-2c', 0);
  await untilMachines(second.fleet, 7, 'Running');
  expect(await readyNodes(clusterKubeconfig)).toEqual(nodes);
  expect(await second.up.signal('SIGINT')).toBe(0);
  expect(Object.values(second.endpoints.pids).filter(isAlive)).toEqual([]);
});

test("where Kubernetes cannot be had, the demo says so, and runs without it or the user's", async () => {
  const home = tempDirForTest();
  const own = kubeconfigFile('https://127.0.0.1:9');
  mkdirSync(join(home, '.kube'));
  symlinkSync(own, join(home, '.kube/config'));
  const { up, endpoints, fleet } = await startUp(tempDirForTest(), ['--demo'], {
    PATH: home,
    HOME: home,
    XDG_CACHE_HOME: home,
    KUBECONFIG: own,
    DROVER_SIMULATOR_KUBECONFIG: join(home, 'absent'),
    DROVER_KUBERNETES_BIN: undefined,
    DROVER_NATS_SERVER: (await obtainNatsServer()).path,
  });
  expect(up.printed()).toMatch(
    /Kubernetes is not installed.*\nInstall micromamba.*\nThe demo runs without a cluster/,
  );
  expect(endpoints.clusterKubeconfig).toBeUndefined();
  await untilMachines(fleet, 7, 'Provisioned');
});

test("--kubeconfig attaches the user's cluster", async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const cloud = await startSimulator({}, { cluster: cluster.api });
  onTestFinished(cloud.stop);
  const args = ['--kubeconfig', cluster.kubeconfig, '--secrets-dir', ensureDemoSecrets(tempDirForTest())];
  const { up, endpoints, fleet } = await startUp(tempDirForTest(), args, { AWS_ENDPOINT_URL: cloud.url });
  expect(up.printed()).not.toContain('cannot use the cluster');
  expect(endpoints.clusterKubeconfig).toBe(cluster.kubeconfig);
  expect(endpoints.pids.etcd).toBeUndefined();
  await fleet.apply(machine('one'));
  await untilMachines(fleet, 1, 'Running');
});

test('a cluster that does not answer gets a warning, and Drover starts', async () => {
  const { up } = await startUp(tempDirForTest(), ['--kubeconfig', kubeconfigFile('https://127.0.0.1:9')]);
  expect(up.printed()).toMatch(/Warning: cannot use the cluster in .*ECONNREFUSED/);
});

test('refuses a kubeconfig that is bad or out of place, before it starts anything', async () => {
  const good = kubeconfigFile('https://127.0.0.1:9');
  const broken = join(tempDirForTest(), 'broken');
  writeFileSync(broken, 'users: [{token: hunter2\n');
  const cases = [
    [['--demo', '--kubeconfig', good], {}, 'cannot be used with --demo'],
    [['--demo'], { DROVER_KUBECONFIG: good }, 'cannot be used with --demo'],
    [['--no-cluster', '--kubeconfig', good], {}, 'cannot be used with --no-cluster'],
    [['--kubeconfig', `${good}.absent`], {}, 'must be a file'],
    [['--kubeconfig', broken], {}, 'cannot read the kubeconfig'],
    [['--kubeconfig', kubeconfigFile('https://127.0.0.1:9', { 'client-key': 'absent' })], {}, 'names a file'],
  ];
  for (const [args, env, message] of cases) {
    const dataDir = join(tempDirForTest(), 'data');
    const up = launchUp(dataDir, args, { env });
    expect(await up.exited).toBe(1);
    expect(up.printed()).toContain(message);
    expect(up.printed()).not.toMatch(/^\s+at |hunter2/m);
    expect(existsSync(dataDir)).toBe(false);
  }
});
