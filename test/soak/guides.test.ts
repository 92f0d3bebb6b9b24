// Runs the commands of each guide in docs/guides, and checks that they do what the guide says.
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { DEMO_AWS_PROFILE, DEMO_SECRETS } from '../../cli/up/demo.js';
import { openKubeApi } from '../../libs/kube/api.js';
import { startCluster } from '../support/cluster.js';
import { connectController } from '../support/commands.js';
import { flipCommit } from '../support/damage.js';
import { GUIDES, type Reader, startReader } from '../support/guides.js';
import { kubectlFor } from '../support/kubectl.js';
import { startMachineApi } from '../support/machine-api.js';
import { machineSet, NAMESPACE, SET_LABEL } from '../support/manifests.js';
import { namesIn } from '../support/moves.js';
import { cleanEnv, ROOT } from '../support/processes.js';
import { SimulatorControl, startSimulator, TEST_CONFIG, userDataDigest } from '../support/simulator.js';
import { until } from '../support/until.js';
import { workloads } from '../support/workloads.js';
import { cloudWrites } from '../support/writes.js';
import { skipWithoutNatsServer } from './up.fixture.js';

await skipWithoutNatsServer();

const SET = 'demo-worker-us-east-2a';
const AZURE_SET = 'demo-worker-westeurope1';
const UNNEEDED_TIME = 'machine.openshift.io/autoscaling-options-scaledownunneededtime';
const KUBELETS = { leaseMs: 10_000 };
const QUICK = {
  DROVER_PENDING_REQUEUE: '300ms',
  DROVER_RETRY_MIN: '100ms',
  DROVER_RETRY_MAX: '1s',
  DROVER_RESYNC: '2s',
  DROVER_SCAN_INTERVAL: '500ms',
  DROVER_SCALE_DOWN_GRACE: '100ms',
};

let reader: Reader;
let cloud: SimulatorControl;

const followed: string[] = [];
function guide(name: string, steps: Parameters<Reader['follow']>[1]) {
  followed.push(name);
  test(name, { timeout: 600_000 }, () => reader.follow(name, steps));
}

/** Connects anew, since a guide may have restarted Drover or replaced its token. */
async function ask<T>(question: (fleet: ReturnType<typeof connectController>) => Promise<T>) {
  const fleet = connectController(reader.endpoints().controller, reader.dataDir);
  return question(fleet).finally(fleet.close);
}
const machinesOf = (set: string) => ask((fleet) => fleet.list('Machine', `${SET_LABEL}=${set}`));
const running = (set: string, count: number) =>
  until(
    `${count} running Machines of ${set}`,
    async () => {
      const machines = await machinesOf(set);
      return (
        machines.length === count && machines.every(({ status }) => status?.phase === 'Running') && machines
      );
    },
    { timeoutMs: 90_000, intervalMs: 200 },
  );
const vmIds = async () => (await cloud.liveInstances()).map(({ id }) => id).sort();
const vmsOf = async (machines) =>
  (await cloud.liveInstances()).filter(({ providerId }) =>
    machines.some(({ spec }) => spec.providerID === providerId),
  );

test('every guide is followed', () => expect(followed.toSorted()).toEqual(GUIDES.toSorted()));

describe('with the simulator in place of a real account', () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let simulator: Awaited<ReturnType<typeof startSimulator>>;
  beforeAll(async () => {
    cluster = await startCluster({ nodeGraceMs: 120_000 });
    simulator = await startSimulator(KUBELETS, { cluster: cluster.api });
    cloud = simulator.control;
    return async () => {
      await simulator.stop();
      await cluster.stop();
    };
  });
  const newcomer = (name: string, steps: Parameters<Reader['follow']>[1]) => {
    followed.push(name);
    test(name, { timeout: 600_000 }, async () => {
      reader = await startReader('drover/prod', { ...cleanEnv(simulator.url, simulator), ...QUICK });
      onTestFinished(reader.stop);
      await cloud.clearRequests();
      await reader.follow(name, steps);
    });
  };

  newcomer('first-day.md', async (section) => {
    writeFileSync(join(reader.home, 'aws-credentials'), DEMO_AWS_PROFILE);
    writeFileSync(join(reader.home, 'user-data'), DEMO_SECRETS['worker-user-data'].userData);
    copyFileSync(cluster.kubeconfig, join(reader.home, 'cluster.kubeconfig'));
    copyFileSync(join(ROOT, 'deploy/examples/aws-workers.yaml'), join(reader.home, 'workers.yaml'));

    await section('Store the secrets');
    await section('Start Drover observe-only');
    expect(await section('Check the account')).toContain('3 to create');
    expect(await section('See what Drover would do')).toContain('scale-up');
    expect(await cloud.instances()).toEqual([]);

    await reader.ctrlC();
    await section('Let Drover act');
    expect(await section('Launch a trial VM')).toContain('ok join');
    expect((await cloud.instances()).map(({ state }) => state)).toEqual(['terminated']);

    expect(await section('Scale up')).toContain('3 Machines');
    expect(await vmsOf(await running(SET, 3))).toHaveLength(3);
    expect(existsSync(join(reader.home, 'first-day.backup'))).toBe(true);
  });

  newcomer('move-from-openshift.md', async (section) => {
    const openShift = await startMachineApi({ cluster, cloud });
    onTestFinished(openShift.stop);
    for (const [name, stringData] of Object.entries(DEMO_SECRETS)) {
      const body = { metadata: { name }, stringData };
      await cluster.api.request('POST', `/api/v1/namespaces/${NAMESPACE}/secrets`, { body });
    }
    const runningInOpenShift = (count: number) =>
      until(`${count} running Machines in OpenShift`, async () => {
        const machines = (await openShift.list('Machine')).filter(
          ({ status }) => status?.phase === 'Running',
        );
        return machines.length === count && namesIn(machines);
      });
    await openShift.create(machineSet('workers-a', { replicas: 2 }));
    const [names, vms] = [await runningInOpenShift(2), await vmIds()];
    copyFileSync(cluster.kubeconfig, join(reader.home, 'admin.kubeconfig'));

    await section('Start Drover observe-only');
    await section('Try it on a copy');
    expect(namesIn(await running('workers-a', 2))).toEqual(names);
    expect(await runningInOpenShift(2)).toEqual(names);

    await reader.ctrlC();
    await section('Let Drover act');
    await section('Move one set');
    expect([await openShift.list('MachineSet'), await openShift.list('Machine')]).toEqual([[], []]);
    expect(await vmIds()).toEqual(vms);

    await section('Check that it scales');
    const [grown, grownVms] = [namesIn(await running('workers-a', 3)), await vmIds()];
    await section('Move it back');
    expect(await runningInOpenShift(3)).toEqual(grown);
    expect(await machinesOf('workers-a')).toEqual([]);
    expect([await vmIds(), openShift.faults]).toEqual([grownVms, []]);
  });
});

describe('on the demo', () => {
  beforeAll(async () => {
    const DROVER_SIMULATOR_CONFIG = JSON.stringify({ ...TEST_CONFIG, ...KUBELETS });
    reader = await startReader('.local/state/drover', { ...QUICK, DROVER_SIMULATOR_CONFIG });
    await reader.type('drover up --demo');
    // The demo consolidates by itself. Left on, that would change the fleet under the other guides.
    const kubectl = await kubectlFor(reader.endpoints().kubeconfig, reader.home);
    await kubectl('annotate clusterautoscaler default drover.dev/optimize-cost-');
    await kubectl(
      `annotate --overwrite machineset ${AZURE_SET} drover.dev/instance-types- ${UNNEEDED_TIME}=1s`,
    );
    await running(SET, 3);
  });
  afterAll(() => reader.stop());
  const simulator = () => {
    cloud = new SimulatorControl(reader.endpoints().simulator);
  };
  beforeEach(simulator);
  const demoCluster = async () => ({ api: await openKubeApi(reader.endpoints().clusterKubeconfig, 30_000) });

  guide('cut-the-bill.md', async (section) => {
    const sizes = async () =>
      (await cloud.liveInstances({ cloud: 'azure' })).map(({ instanceType }) => instanceType);
    const report = async () => JSON.parse(await reader.type('drover cost -o json'));
    const hourly = async () => (await report()).bySet.find(({ name }) => name.endsWith(AZURE_SET)).hourly;
    await running(AZURE_SET, 2);
    const listPrice = await until('prices', hourly, { timeoutMs: 90_000, intervalMs: 500 });
    await until('the demo service to run', async () => (await report()).cluster.byNamespace[0].pods === 2, {
      timeoutMs: 90_000,
      intervalMs: 500,
    });

    await section('Cut the bill');
    const announced = await section('See where the money goes');
    const saving = Number(/2 moves would save ([\d.]+) USD an hour/.exec(announced)?.[1]);
    expect(saving, announced).toBeGreaterThan(0);
    await section('Enter your discounts');
    expect(await hourly()).toBeCloseTo(listPrice * 0.8, 3);
    await section('Let the set choose its sizes');
    expect(await sizes()).toEqual(Array(2).fill('Standard_D4s_v5'));

    await section('Turn consolidation on');
    await until('smaller VMs', async () => /^Standard_D2\w+,Standard_D2\w+$/.test(`${await sizes()}`), {
      timeoutMs: 180_000,
      intervalMs: 500,
    });
    await running(AZURE_SET, 2);
    expect(await section('Check the saving')).toContain('Standard_D2');
    expect(await hourly()).toBeCloseTo((listPrice - saving) * 0.8, 3);
    await section('Turn it off');
    const { metadata } = await ask((fleet) => fleet.get('ClusterAutoscaler', 'default'));
    expect(metadata.annotations).not.toHaveProperty(['drover.dev/optimize-cost']);
  });

  guide('roll-an-image.md', async (section) => {
    const images = async () => (await vmsOf(await running(SET, 3))).map(({ imageId }) => imageId);
    await section('Roll an image, and roll back');
    await section('Turn rolling updates on');
    expect(await section('Preview the change')).toContain('3 to replace');
    expect(await images()).toEqual(Array(3).fill('ami-0d3e0000000000001'));
    await section('Roll it out');
    expect(await images()).toEqual(Array(3).fill('ami-0d3e0000000000002'));
    expect(await section('Pause and resume')).toMatch(/paused.*resumed/s);
    await section('Roll back');
    expect(await images()).toEqual(Array(3).fill('ami-0d3e0000000000001'));
    expect(await section('See who changed what')).toMatch(
      /ami-0d3e0000000000002.* -> .*ami-0d3e0000000000001/,
    );
  });

  guide('lose-a-zone.md', async (section) => {
    const cluster = await demoCluster();
    const [machines, count] = [await running(SET, 3), (await vmIds()).length];
    const nodes = machines.map(({ status }) => status.nodeRef.name);
    const load = await workloads({ cluster });
    await load.deployment('web', 6);
    const stranded = async () =>
      (await load.pods('web')).filter(
        ({ spec, metadata }) => nodes.includes(spec.nodeName) && !metadata.deletionTimestamp,
      );
    expect(await stranded()).not.toEqual([]);
    const lost = await vmsOf(machines);
    for (const { id } of lost) await cloud.silenceKubelet(id);
    await cloud.configure({ disruptedZones: ['us-east-2a'] });

    await section('Lose a zone');
    await until('the outage to show', async () =>
      (await reader.type('drover status')).includes('Unavailable'),
    );
    const affected = await section('See what is affected');
    expect(affected).toContain('Unavailable');
    for (const name of namesIn(machines)) expect(affected).toContain(name);
    await section('Add capacity in another zone');
    const spare = await vmsOf(await running('demo-worker-us-east-2b', 3));
    expect(spare.map(({ zone }) => zone)).toEqual(Array(3).fill('us-east-2b'));
    await section('Move the pods');
    await until('the pods to leave the zone', async () => (await stranded()).length === 0);

    await cloud.configure({ disruptedZones: [] });
    // A VM that Drover has terminated meanwhile has no kubelet to resume.
    await Promise.allSettled(lost.map(({ id }) => cloud.resumeKubelet(id)));
    expect(await section('When the zone is back')).not.toContain('Unclaimed');
    await running(SET, 3);
    await load.untilRunning('web', 6);
    expect(await vmIds()).toHaveLength(count);
  });

  guide('rotate-credentials.md', async (section) => {
    await section('Rotate credentials');
    await section('AWS keys');
    await cloud.clearRequests();
    await until('a periodic list with the new key', async () =>
      (await cloud.requests({ action: 'DescribeInstances' })).some(
        ({ accessKeyId }) => accessKeyId === 'AKIAEXAMPLENEWKEY001',
      ),
    );
    await section('An Azure client secret');
    expect(JSON.stringify(await cloud.requests({ action: 'Token' }))).toContain(
      userDataDigest('the-new-client-secret'),
    );

    const [vms, oldToken] = [
      await vmIds(),
      readFileSync(join(reader.dataDir, 'credentials/api-token'), 'utf8'),
    ];
    await reader.ctrlC();
    await section("Drover's own tokens");
    simulator();
    const kubectl = await kubectlFor(reader.endpoints().kubeconfig, reader.home);
    expect(await kubectl('get machinesets')).toContain(SET);
    expect((await kubectl.attempt(`get machinesets --token ${oldToken.trim()}`)).stderr).toContain(
      'You must be logged in',
    );
    expect(await vmIds()).toEqual(vms);
  });

  guide('recover-the-log.md', async (section) => {
    await reader.type(`drover scale machineset ${SET} --replicas 5 --wait`);
    const [names, vms] = [namesIn(await running(SET, 5)), await vmIds()];
    const history = await ask((fleet) => fleet.history('MachineSet', SET));
    await reader.ctrlC();
    flipCommit(reader.dataDir, history.findLast(({ type }) => type === 'ReplicasChanged').sequence);
    expect(await reader.type('drover up --demo')).toContain('the log is damaged');
    simulator();

    await section('Recover the log');
    expect(await section('Accept a damaged log')).toContain('ONCE CONFIRMED');
    expect([namesIn(await running(SET, 5)), await vmIds()]).toEqual([names, vms]);

    // The disk is lost after one more scale-up, which no backup has.
    const backups = join(reader.dataDir, 'backups');
    await reader.type(`drover backup "${backups}/drover-latest.backup"`);
    const kept = readdirSync(backups);
    await reader.type(`drover scale machineset ${SET} --replicas 6 --wait`);
    const [stray] = (await vmIds()).filter((id) => !vms.includes(id));
    await reader.ctrlC();
    rmSync(join(reader.dataDir, 'nats'), { recursive: true });
    for (const name of readdirSync(backups)) if (!kept.includes(name)) rmSync(join(backups, name));

    await section('Restore a backup');
    simulator();
    expect(await cloudWrites({ cloud })).toEqual([]);
    expect(await section('Review and confirm')).toMatch(new RegExp(`Unclaimed.*${stray}`));
    expect([namesIn(await running(SET, 5)), await vmIds()]).toEqual([names, [...vms, stray].sort()]);
    expect(await reader.type('drover withheld')).toContain('not observe-only');
  });
});
