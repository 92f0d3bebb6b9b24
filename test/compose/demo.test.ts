// One stack goes through these tests in their order, as it would in a user's first hour.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { isReady } from '../../libs/kube/objects.js';
import { headroom } from '../support/autoscaling.js';
import { awsNetwork, failNatGateways } from '../support/aws-network.js';
import { expectConsoleToWork } from '../support/browser.js';
import { instanceIdOf } from '../support/fleet.js';
import { awsProviderSpec, machineSet, REGION, SET_LABEL } from '../support/manifests.js';
import { network } from '../support/networks.js';
import { ROOT, runProgram } from '../support/processes.js';
import { SimulatorControl } from '../support/simulator.js';
import { until } from '../support/until.js';
import { tempDirForTest } from '../support/up.js';
import { dashboards, queriesOf, queriesWithoutData } from './dashboards.js';
import {
  CONTROL_PLANE,
  composeProject,
  DEMO,
  docker,
  type Project,
  START_LIMIT_MS,
  WITH_GRAFANA,
} from './project.js';
import { committedRules, type Prometheus, prometheusAt, SCRAPES, servedJobs } from './prometheus.js';

const ONE_OFF = ['init', 'cluster-ready', 'examples'];
const WORKERS = 'demo-worker-us-east-2a';
const POLL = { timeout: SCRAPES.timeoutMs, interval: SCRAPES.intervalMs };

let stack: Project;
let prometheus: Prometheus;
let cloud: SimulatorControl;

beforeAll(async () => {
  stack = await composeProject(DEMO, {
    DROVER_PENDING_REQUEUE: '1s',
    DROVER_RESYNC: '2s',
    DROVER_RETRY_MAX: '2s',
  });
  prometheus = prometheusAt(stack.urls.prometheus);
  cloud = new SimulatorControl(stack.urls.simulator);
  await stack.up();
}, START_LIMIT_MS);

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') await stack.collectLogs();
});

afterAll(() => stack?.remove());

const withHealthCheck = () =>
  stack.services.filter((service) => ![...ONE_OFF, ...CONTROL_PLANE].includes(service));
const readyNodes = async () =>
  (await (await stack.clusterApi()).request('GET', '/api/v1/nodes')).items
    .filter(isReady)
    .map(({ metadata }) => metadata.uid)
    .sort();
const adminPassword = async () =>
  (await stack.compose('run', '--rm', '-T', 'init', 'cat', '/run/grafana/credentials/admin-password'))
    .trim()
    .split('\n')
    .at(-1);

/** Waits until `count` Machines are Running, and checks that the cloud runs their instances and no other. */
async function expectRunning(count: number) {
  const running = async () =>
    (await stack.list('machines')).filter(({ status }) => status.phase === 'Running');
  await expect.poll(running, POLL).toHaveLength(count);
  const live = await cloud.liveInstances();
  expect(live.map(({ providerId }) => providerId).sort()).toEqual(
    (await running()).map(({ spec }) => spec.providerID).sort(),
  );
}

describe('the first start', () => {
  test('turns healthy and runs the example fleet', async () => {
    const containers = await stack.containers();
    for (const service of withHealthCheck()) {
      expect(containers[service], service).toMatchObject({
        State: { Health: { Status: 'healthy' } },
        RestartCount: 0,
        HostConfig: { RestartPolicy: { Name: 'unless-stopped' } },
      });
    }
    await expectRunning(7);
  });

  // Early, so that no move changes the fleet under a later test.
  test("halves the Azure Nodes under the demo's pods, and counts the saving", {
    timeout: 600_000,
  }, async () => {
    const body = parse(readFileSync(join(ROOT, 'deploy/demo-service.yaml'), 'utf8'));
    const api = await stack.clusterApi();
    await api.request('POST', '/apis/apps/v1/namespaces/default/deployments', { body });
    const sizes = async () =>
      (await stack.list('machines')).flatMap(({ spec }) => spec.providerSpec.value.vmSize ?? []).join();
    await expect.poll(sizes, { timeout: 540_000, interval: 5000 }).toMatch(/^Standard_D2\w+,Standard_D2\w+$/);
    await expectRunning(7);
    await prometheus.untilResult(
      'drover_cost_consolidated_hourly_total{instance_type="Standard_D4s_v5"} > 0',
    );
  });

  test("has a cluster with the Machines' Nodes, on which a Deployment runs", async () => {
    const linked = (await stack.list('machines')).map(({ status }) => status.nodeRef.uid);
    expect(await readyNodes()).toEqual(linked.sort());

    const api = await stack.clusterApi();
    const deployments = '/apis/apps/v1/namespaces/default/deployments';
    const labels = { app: 'web' };
    const template = {
      metadata: { labels },
      spec: { containers: [{ name: 'main', image: 'example.invalid/app' }] },
    };
    const body = { metadata: { name: 'web' }, spec: { selector: { matchLabels: labels }, template } };
    await api.request('POST', deployments, { body });
    await expect
      .poll(() => api.request('GET', `${deployments}/web`), POLL)
      .toMatchObject({ status: { availableReplicas: 1 } });
  });

  test('serves the console, at the address that it prints', async () => {
    const address = `http://127.0.0.1:${stack.published.DROVER_CONSOLE_PORT}`;
    const link = await stack.drover(['console']);
    expect(new URL(link).origin).toBe(address);
    await expectConsoleToWork(link, 7);
    const logs = await stack.compose('logs', '--no-color', 'init', 'api');
    expect(logs).toContain(`The console is at ${address}`);
    expect(logs).not.toContain(link.trim().split('=')[1]);
  });

  test('has NATS sync every write', async () => {
    const { config } = JSON.parse(
      await stack.exec('nats', 'wget', '-qO-', '-Y', 'off', 'http://127.0.0.1:8222/jsz'),
    );
    expect(config.sync_always).toBe(true);
  });

  test('has Prometheus scrape every service and evaluate every rule', async () => {
    const jobs = servedJobs(await stack.containers());
    expect(jobs).toContain('cloud-simulator');
    await expect.poll(prometheus.health, POLL).toEqual(Object.fromEntries(jobs.map((job) => [job, 'up'])));
    const loaded = async () =>
      (await prometheus.get('rules')).groups
        .flatMap(({ rules }) => rules.map(({ name, health }) => [name, health]))
        .sort();
    await expect.poll(loaded, POLL).toEqual(
      committedRules()
        .map((name) => [name, 'ok'])
        .sort(),
    );
  });
});

describe('the containers', () => {
  test('run without root, capabilities or a writable root', async () => {
    for (const service of withHealthCheck()) {
      const status = await stack.exec(service, 'cat', '/proc/1/status');
      expect(status, service).toMatch(/^Uid:\s+[1-9]/m);
      expect(status, service).toMatch(/^CapBnd:\s+0+$/m);
    }
    for (const { Name, HostConfig } of Object.values(await stack.containers())) {
      expect(HostConfig.ReadonlyRootfs, Name).toBe(true);
    }
  });

  test('keep etcd on a closed network, with the API server alone', async () => {
    const containers = await stack.containers();
    const networks = Object.keys(containers.etcd.NetworkSettings.Networks);
    const [network, ...others] = JSON.parse(await docker(['network', 'inspect', ...networks]));
    expect([network.Internal, others]).toEqual([true, []]);
    expect(Object.keys(network.Containers).sort()).toEqual(
      [containers.etcd.Id, containers['kube-apiserver'].Id].sort(),
    );
    for (const service of CONTROL_PLANE) {
      expect(containers[service], service).toMatchObject({
        State: { Running: true },
        Config: { User: '1000:1000' },
        HostConfig: { CapDrop: ['ALL'] },
      });
    }
  });

  test('publish ports on 127.0.0.1 only, and those that the variables choose', async () => {
    const bindings = Object.values(await stack.containers())
      .flatMap(({ NetworkSettings }) => Object.values(NetworkSettings.Ports ?? {}).flat())
      .filter(Boolean);
    const chosen = Object.entries(stack.published).filter(
      ([name]) => WITH_GRAFANA || !name.includes('GRAFANA'),
    );
    expect(bindings.map(({ HostIp, HostPort }) => `${HostIp}:${HostPort}`).sort()).toEqual(
      chosen.map(([, port]) => `127.0.0.1:${port}`).sort(),
    );
  });

  test('give the actuators and the controller no way out', async () => {
    const containers = await stack.containers();
    for (const service of ['aws-actuator', 'azure-actuator', 'machine-controller']) {
      const networks = Object.keys(containers[service].NetworkSettings.Networks);
      expect(JSON.parse(await docker(['network', 'inspect', ...networks]))).toMatchObject([
        { Internal: true },
      ]);
    }
  });

  test('show no credential in their settings, command lines or logs', async () => {
    const tokens = await stack.exec('metrics', 'sh', '-c', 'cat /var/lib/drover/credentials/*-token');
    const visible =
      JSON.stringify(await stack.containers()) + (await stack.compose('top')) + (await stack.compose('logs'));
    for (const credential of [...tokens.trim().split('\n'), await adminPassword()]) {
      expect(credential).toMatch(/^[0-9a-f]{64}$/);
      expect(visible).not.toContain(credential);
    }
  });
});

describe('the image', () => {
  const inImage = (...command: string[]) =>
    docker(['run', '--rm', '--network', 'none', stack.image, ...command]);

  test("is not root, and has the built code with its libraries' licences, and no source", async () => {
    expect((await inImage('id', '-u')).trim()).toBe('1000');
    const files = (await inImage('find', '.', '-type', 'f')).split('\n');
    expect(files.filter((path) => /node_modules|\.(ts|test\.js)$/.test(path))).toEqual([]);
    expect(await inImage('cat', 'dist/THIRD_PARTY_NOTICES.txt')).toMatch(/^# fastify \S+ \(MIT\)$/m);
  });

  test('stops on SIGTERM even as process 1', async ({ onTestFinished }) => {
    const command = ['node', 'dist/services/cloud-simulator/main.js'];
    const id = (await docker(['run', '--detach', '--network', 'none', stack.image, ...command])).trim();
    onTestFinished(async () => void (await docker(['rm', '--force', id])));
    await expect.poll(() => docker(['logs', id]), POLL).toContain('"started"');
    await docker(['stop', id]);
    expect((await docker(['wait', id])).trim()).toBe('0');
  });
});

describe('the scenario', () => {
  test("the documented command passes on the CLI's errors and exit code", async () => {
    expect(await stack.cli(['get', 'machine', 'absent'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('not found'),
    });
  });

  test('a malformed AMI shows in mapi_instance_create_failed', async () => {
    const set = machineSet('bad-ami', { providerSpec: awsProviderSpec({ ami: { id: 'ami-malformed' } }) });
    expect(await stack.drover(['apply', '-f', '-'], JSON.stringify(set))).toContain('bad-ami created');

    const [{ metric, value }] = await prometheus.untilResult(
      'mapi_instance_create_failed{name=~"bad-ami-.*"}',
    );
    expect(value[1]).toBe('1');
    const machine = (await stack.list('machines')).find(
      ({ metadata }) => metadata.labels[SET_LABEL] === 'bad-ami',
    );
    expect(machine).toMatchObject({ metadata: { name: metric.name }, status: { phase: 'Failed' } });
  });

  test("throttling shows in Prometheus and only delays a Machine, here one on the SDK's default chain", async () => {
    const fault = await cloud.addFault({
      action: 'RunInstances',
      kind: 'error',
      code: 'RequestLimitExceeded',
    });
    const set = machineSet('throttled', { providerSpec: awsProviderSpec({ credentialsSecret: undefined }) });
    await stack.drover(['apply', '-f', '-'], JSON.stringify(set));
    await prometheus.untilResult(
      'drover_cloud_calls_total{action="RunInstances", code="RequestLimitExceeded"}',
    );
    await prometheus.untilResult('drover_blocked_objects{class="throttled"} > 0');
    await cloud.removeFault(fault);
    await expectRunning(8);
  });

  test("the API's kubeconfig reads and writes from the host", async () => {
    const api = await stack.droverApi();
    const path = `/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machinesets/${WORKERS}`;
    await api.request('PATCH', path, { body: { metadata: { labels: { from: 'host' } } } });
    expect((await api.request('GET', path)).metadata.labels.from).toBe('host');
    expect(await stack.drover(['history', 'machineset', WORKERS])).toContain('drover-admin');
  });

  test("a Network's failed gateway and refused security group show in Prometheus", async () => {
    await failNatGateways(cloud, { code: 'InsufficientFreeAddressesInSubnet' });
    await cloud.addFault({
      kind: 'error',
      action: 'CreateSecurityGroup',
      code: 'SecurityGroupLimitExceeded',
    });
    const manifest = network('shop', { aws: { region: REGION, zones: [`${REGION}a`] } });
    await stack.drover(['apply', '-f', '-'], JSON.stringify(manifest));
    await prometheus.untilResult('drover_network_resource_failed{code="InsufficientFreeAddressesInSubnet"}');
    await prometheus.untilResult('drover_network_resource_blocked{code="SecurityGroupLimitExceeded"}');
  });

  test("a Headroom's ready room shows in Prometheus", async () => {
    await stack.drover(['apply', '-f', '-'], JSON.stringify(headroom('spare', 2, { cpu: '10m' })));
    // For long enough that a graph's steps meet it.
    await prometheus.untilResult('drover_autoscaler_headroom_pods{state="ready"} offset 10s == 2');
    await stack.drover(['delete', 'headroom', 'spare']);
  });

  test.for(dashboards)('every query of the dashboard $title returns data', async (dashboard) => {
    expect(queriesOf(dashboard)).not.toEqual([]);
    await expect.poll(() => queriesWithoutData(prometheus, dashboard), POLL).toEqual([]);
  });

  test('deleting the Network leaves nothing of it', async () => {
    await cloud.clearFaults();
    await stack.drover(['delete', 'network', 'shop', '--wait']);
    expect(await awsNetwork(cloud)).toEqual([]);
  });

  test.runIf(WITH_GRAFANA)(
    'Grafana shows the dashboards to anyone, and takes the generated password',
    async () => {
      const status = async (path: string, password?: string) => {
        const headers = password ? { authorization: `Basic ${btoa(`admin:${password}`)}` } : undefined;
        return (await fetch(`${stack.urls.grafana}/api/${path}`, { headers })).status;
      };
      for (const { uid } of dashboards)
        await expect.poll(() => status(`dashboards/uid/${uid}`), POLL).toBe(200);
      expect(await status('datasources/uid/prometheus/health', await adminPassword())).toBe(200);
      expect(await status('admin/stats', await adminPassword())).toBe(200);
      expect([401, 403]).toContain(await status('admin/stats', 'admin'));
    },
  );
});

describe('a restart', { timeout: START_LIMIT_MS }, () => {
  test('down and up keep the Machines, their instances and Nodes and the changes, and launch nothing', async () => {
    await stack.drover(['scale', 'machineset', WORKERS, '--replicas', '4', '--wait']);
    await stack.drover(['delete', 'machineset', 'demo-gpu-us-east-2c', '--wait']);
    await expectRunning(9);
    const state = async () => ({
      sets: (await stack.list('machinesets')).map(({ metadata, spec }) => [metadata.uid, spec.replicas]),
      machines: (await stack.list('machines')).map((each) => [each.metadata.uid, instanceIdOf(each)]),
      nodes: await readyNodes(),
      instances: (await cloud.instances()).map(({ id }) => id),
      password: await adminPassword(),
    });
    const before = await state();
    const launches = 'drover_cloud_calls_total{action="RunInstances", outcome="success"}';
    await prometheus.untilResult('sum(mapi_machine_items) == 10');
    const [{ value: counted }] = await prometheus.query(`sum(${launches})`);

    await stack.down();
    expect(await stack.compose('ps', '--all', '--quiet')).toBe('');
    await stack.up();

    // The simulator's request log begins anew, and these lists show that the controller is at work.
    await until(
      'two resyncs',
      async () => (await cloud.requests({ action: 'DescribeInstances' })).length >= 2,
    );
    for (const action of ['RunInstances', 'VirtualMachines.CreateOrUpdate'])
      expect(await cloud.requests({ action })).toEqual([]);
    expect(await state()).toEqual(before);
    await expectRunning(9);
    expect(await prometheus.query(`sum(${launches})`, counted[0] * 1000)).toMatchObject([{ value: counted }]);
  });

  test('the documented backup and restore bring the fleet back, and launch nothing', async () => {
    const manual = readFileSync(join(ROOT, 'docs/reference/backup.md'), 'utf8').split('## Under Compose')[1];
    const script = manual
      .match(/^docker compose .+$/gm)
      .join('\n')
      .replaceAll('fleet.backup', '"$0"')
      .replace(/up --wait$/m, `up --wait ${stack.services.join(' ')}`);
    const env = { ...process.env, ...stack.env };
    const result = await runProgram('/bin/sh', ['-ec', script, join(tempDirForTest(), 'backup')], {
      cwd: ROOT,
      env,
    });
    expect(result, result.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('Confirmed') });
    await expectRunning(9);
    expect(await cloud.requests({ action: 'RunInstances' })).toEqual([]);
  });

  test("every container ends within its grace period, and Drover's own with 0", async () => {
    await stack.compose('stop');
    const containers = await stack.containers();
    for (const service of stack.services) {
      const { Status, ExitCode } = containers[service].State;
      expect(Status, service).toBe('exited');
      // Kubernetes' programs answer SIGTERM with various codes, but 137 means that Docker had to kill one.
      if (CONTROL_PLANE.includes(service)) expect(ExitCode, service).not.toBe(137);
      else expect(ExitCode, service).toBe(0);
    }
    for (const service of servedJobs(containers)) {
      expect(await stack.compose('logs', '--tail', '1', service), service).toContain('"stopped"');
    }
  });
});
