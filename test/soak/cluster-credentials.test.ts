import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { AZURE } from '../support/clouds.js';
import {
  metric,
  sharedStack,
  untilCondition,
  untilHeld,
  untilMachines,
  untilResyncs,
} from '../support/fleet.js';
import { awsProviderSpec, machine, machineSet, NAMESPACE, until } from '../support/index.js';
import { DIST, runProgram } from '../support/processes.js';
import { userDataDigest } from '../support/simulator.js';
import {
  asKubeadmBootstrapper,
  askClient,
  askServing,
  asNode,
  asOpenShiftBootstrapper,
  createSecret,
  grant,
  REQUESTS,
  rule,
  statusOf,
  untilSigned,
} from './cluster-credentials.fixture.js';

// No simulated kubelet runs unless a test asks, so each test decides when a Node appears.
const stack = sharedStack({
  cluster: { nodeGraceMs: 600_000 },
  clouds: ['aws', 'azure'],
  simulator: { joinNodes: false },
  chartRoles: {
    approveCertificates: true,
    services: { 'aws-actuator': { secrets: { [NAMESPACE]: ['keys', 'unread', 'boot', 'both', 'late'] } } },
  },
});

async function restart(name, env = {}) {
  await stack.terminate(name);
  await stack.start(name, env);
}

describe("kubelets' certificate requests", () => {
  const CERTIFICATES = 'certificates.k8s.io';
  const approving = { DROVER_APPROVE_CERTIFICATES: 'true' };
  let openShift = {};
  let kubeadm = {};

  beforeAll(async () => {
    const { cluster } = stack;
    await grant(cluster, 'Group', 'system:authenticated', [
      rule(CERTIFICATES, 'certificatesigningrequests', ['create']),
    ]);
    for (const group of ['system:bootstrappers', 'system:serviceaccounts'])
      await grant(cluster, 'Group', group, [rule(CERTIFICATES, 'certificatesigningrequests', ['list'])]);
    openShift = await asOpenShiftBootstrapper(cluster);
    kubeadm = await asKubeadmBootstrapper(cluster);
    await restart('machine-controller', approving);
  });
  afterEach(() => stack.cluster.api.request('DELETE', REQUESTS));

  async function boot(name) {
    await stack.apply(machine(name));
    return until(`the addresses of ${name}`, async () => {
      const { spec, status } = await stack.get('Machine', name);
      const address = (wanted) => status.addresses?.find(({ type }) => type === wanted)?.address;
      const node = address('InternalDNS');
      return node && { name, node, ip: address('InternalIP'), providerID: spec.providerID };
    });
  }

  async function register({ name, node, providerID }) {
    const body = { metadata: { name: node }, spec: { providerID } };
    await stack.cluster.api.request('POST', '/api/v1/nodes', { body });
    await until(`the link of ${name}`, async () => (await stack.get('Machine', name)).status.nodeRef);
  }

  const reasons = (request) =>
    stack
      .logs('machine-controller')
      .split('\n')
      .filter((line) => line.includes(`"name":"${request}"`))
      .map((line) => JSON.parse(line).msg);
  const untilReason = (request, text) =>
    until(`${request} to be left pending: ${text}`, () =>
      reasons(request).some((each) => each.includes(text)),
    );
  const untilBacklog = (pending) =>
    until(
      `a backlog of ${pending}`,
      async () => (await metric(stack, 'mapi_current_pending_csr')) === pending,
    );
  const expectPending = async (request) => expect(await statusOf(stack.cluster, request)).toEqual({});

  test.each([
    ['OpenShift', () => openShift],
    ['kubeadm', () => kubeadm],
  ])("a kubelet with %s's bootstrap credentials gets both certificates", async (flavour, bootstrapper) => {
    const { cluster } = stack;
    const vm = await boot(flavour.toLowerCase());
    const client = await askClient(bootstrapper(), vm.node);
    expect((await untilSigned(cluster, client)).subject).toBe(`O=system:nodes\nCN=system:node:${vm.node}`);
    expect((await statusOf(cluster, client)).conditions).toMatchObject([
      { type: 'Approved', status: 'True', reason: 'NodeCSRApprove' },
    ]);

    // It comes before the link, and is approved once that is made.
    const serving = await askServing(await asNode(cluster, vm.node), vm.node, {
      dnsNames: [vm.node],
      ips: [vm.ip],
    });
    await untilReason(serving, 'no Machine has the Node');
    await register(vm);
    expect((await untilSigned(cluster, serving)).subjectAltName).toBe(`DNS:${vm.node}, IP Address:${vm.ip}`);

    await expect
      .poll(async () =>
        (await stack.history('Machine', vm.name)).filter(({ type }) => type === 'CertificateApproved'),
      )
      .toMatchObject([client, serving].map((name) => ({ summary: expect.stringContaining(name) })));
  });

  test('simulated kubelets wait for an approver, and explain names their requests', async () => {
    await restart('machine-controller', { DROVER_APPROVE_CERTIFICATES: 'false' });
    await stack.cloud.configure({ joinNodes: true, requestCertificates: true });
    await stack.apply(machine('on-aws'), AZURE.machine('on-azure'));
    const requests = async () => (await stack.cluster.api.request('GET', REQUESTS)).items;
    await until('two requests', async () => (await requests()).length === 2);
    const { stdout } = await until('the request to be named', async () => {
      const told = await stack.cli(['explain', 'machine', 'on-aws']);
      return told.stdout.includes('csr-') && told;
    });
    const [, name] = /client certificate.* request (\S+) .*approval is off/.exec(stdout);
    expect(await statusOf(stack.cluster, name)).toEqual({});
    expect((await stack.cluster.api.request('GET', '/api/v1/nodes')).items).toEqual([]);

    await restart('machine-controller', approving);
    await untilMachines(stack, 2, 'Running');
    await until(
      'four certificates',
      async () => (await requests()).filter(({ status }) => status.certificate).length === 4,
    );
    expect((await untilSigned(stack.cluster, name)).subject).toContain(
      (await stack.get('Machine', 'on-aws')).status.nodeRef.name,
    );
    expect((await stack.cli(['explain', 'machine', 'on-aws'])).stdout).not.toContain('csr-');
  });

  test("a request that comes before the Machine's addresses is approved once they do", async () => {
    const fault = await stack.cloud.addFault({ kind: 'hold', action: 'RunInstances', when: 'after' });
    await stack.apply(machine('early'));
    await untilHeld(stack, fault);
    const [{ privateDnsName }] = await stack.cloud.liveInstances();
    const request = await askClient(kubeadm, privateDnsName);
    await untilReason(request, 'no Machine has the InternalDNS address');
    await stack.cloud.release(fault);
    await untilSigned(stack.cluster, request);
  });

  test("what is not a Machine's stays pending, with its reason logged once", async () => {
    const { cluster } = stack;
    const [joined, fresh, nodeless] = await Promise.all(['joined', 'fresh', 'nodeless'].map(boot));
    await Promise.all([joined, nodeless].map(register));
    await cluster.api.request('DELETE', `/api/v1/nodes/${nodeless.node}`);
    await until('the loss of the Node', async () =>
      (await stack.history('Machine', 'nodeless')).some(({ type }) => type === 'NodeLost'),
    );
    const kubelet = await asNode(cluster, joined.node);
    const refused = [
      [await askClient(kubeadm, 'stranger.internal'), 'no Machine has the InternalDNS address'],
      [await askClient(await cluster.apiAs({ user: 'someone' }), fresh.node), 'not a node bootstrapper'],
      [await askClient(openShift, joined.node), 'exists already'],
      [await askClient(openShift, nodeless.node), 'has had a Node already'],
      [
        await askServing(kubelet, joined.node, { dnsNames: [joined.node, fresh.node] }),
        `address ${fresh.node}`,
      ],
      [await askServing(kubelet, joined.node, { ips: [joined.ip, fresh.ip] }), `address ${fresh.ip}`],
      [
        await askServing(await asNode(cluster, fresh.node), joined.node, { ips: [joined.ip] }),
        'is not the Node',
      ],
    ];
    for (const [request, reason] of refused) await untilReason(request, reason);

    // A change to a Machine has its requests looked at again, ahead of the good ones.
    await stack.apply(...['joined', 'fresh'].map((name) => machine(name, { annotations: { poke: 'yes' } })));
    await untilSigned(cluster, await askClient(kubeadm, fresh.node));
    await untilSigned(cluster, await askServing(kubelet, joined.node, { ips: [joined.ip] }));
    for (const [request] of refused) {
      await expectPending(request);
      expect(reasons(request)).toHaveLength(1);
    }
    await untilBacklog(refused.length);
    expect(await metric(stack, 'mapi_max_pending_csr')).toBe(103);
  });

  test('nothing is approved over the limit, and approval resumes below it', async () => {
    const { cluster } = stack;
    const vm = await boot('flooded');
    const flood = await Promise.all(
      Array.from({ length: 101 }, () => askClient(kubeadm, 'stranger.internal')),
    );
    const good = await askClient(kubeadm, vm.node);
    await untilBacklog(102);
    // The next count is a second later, so the approver has had its turn.
    const last = await askClient(kubeadm, 'stranger.internal');
    await untilBacklog(103);
    await expectPending(good);

    for (const name of [flood[0], last]) await cluster.api.request('DELETE', `${REQUESTS}/${name}`);
    await untilSigned(cluster, good);
  });

  test('a missing permission is reported, and approval follows once it is granted', async () => {
    const { cluster } = stack;
    await grant(cluster, 'User', 'reader', [
      rule('', '*', ['*']),
      rule(CERTIFICATES, 'certificatesigningrequests', ['get', 'list', 'watch']),
    ]);
    const DROVER_KUBECONFIG = await cluster.kubeconfigAs({ user: 'reader' });
    await restart('machine-controller', { ...approving, DROVER_KUBECONFIG });
    const request = await askClient(kubeadm, (await boot('forbidden')).node);
    await untilReason(request, 'cannot update resource');
    await grant(cluster, 'User', 'reader', [rule(CERTIFICATES, '*', ['update', 'approve'])]);
    await untilSigned(cluster, request);
  });

  test('with the setting off nothing is approved, and no backlog is left showing', async () => {
    await askClient(kubeadm, 'stranger.internal');
    await untilBacklog(1);
    await restart('machine-controller');
    await until(
      'the backlog to go',
      async () => !(await stack.scrape()).some(({ name }) => name.endsWith('_pending_csr')),
    );

    const request = await askClient(kubeadm, (await boot('waiting')).node);
    await register(await boot('later'));
    await expectPending(request);

    // Only the setting stood in its way.
    await restart('machine-controller', approving);
    await untilSigned(stack.cluster, request);
    await restart('machine-controller');
  });

  test('the setting is refused without a cluster', async () => {
    const main = join(DIST, 'services/machine-controller/main.js');
    const { code, stdout } = await runProgram(process.execPath, [
      main,
      '--approve-certificates',
      '--data-dir',
      stack.dataDir,
    ]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('needs a cluster')]);
  });
});

describe('secrets from the cluster', () => {
  const KEYS = { aws_access_key_id: 'AKIAFROMTHECLUSTER00', aws_secret_access_key: 'cluster-secret-key' };
  const USER_DATA = 'cluster-user-data';
  const using = (credentials, userData) => ({
    providerSpec: awsProviderSpec({
      credentialsSecret: { name: credentials },
      userDataSecret: { name: userData },
    }),
  });
  const launches = async () =>
    (await stack.cloud.requests({ action: 'RunInstances' })).map(({ accessKeyId, params }) => [
      accessKeyId,
      params.UserData,
    ]);

  beforeAll(async () => {
    const { cluster } = stack;
    const secrets = {
      keys: KEYS,
      unread: KEYS,
      boot: { userData: USER_DATA },
      both: { userData: USER_DATA },
    };
    for (const [name, data] of Object.entries(secrets)) await createSecret(cluster, NAMESPACE, name, data);
    await restart('aws-actuator', {
      // Longer than any wait below, so a call that sat it out would fail the test.
      DROVER_CLUSTER_TIMEOUT: '60s',
    });
  });

  test('the folder wins where it has the secret', async () => {
    stack.writeSecret('both', { userData: 'from the folder' });
    await stack.apply(machine('mixed', using('keys', 'both')));
    await untilMachines(stack, 1);
    expect(await launches()).toEqual([[KEYS.aws_access_key_id, userDataDigest('from the folder')]]);
  });

  test('a missing or forbidden secret is explained, and a Machine waits for it', async () => {
    await stack.apply(machine('late', using('keys', 'late')), machine('barred', using('barred', 'boot')));
    await untilCondition(stack, 'late', 'InstanceExists', 'the attached cluster has no such Secret');
    await untilCondition(stack, 'barred', 'InstanceExists', 'needs permission to get it');
    await stack.delete('Machine', 'barred');
    await createSecret(stack.cluster, NAMESPACE, 'late', { userData: 'at last' });
    await untilMachines(stack, 1);
  });

  test('a rotation needs no restart', async () => {
    const rotate = (stringData) =>
      stack.cluster.api.request('PATCH', `/api/v1/namespaces/${NAMESPACE}/secrets/keys`, {
        body: { stringData },
      });
    const untilSignedBy = (keyId) =>
      until(`a call by ${keyId}`, async () => (await stack.cloud.requests()).at(-1).accessKeyId === keyId);
    await stack.apply(machine('rotated', using('keys', 'boot')));
    await untilMachines(stack, 1);
    for (const keyId of ['AKIAROTATED000000000', KEYS.aws_access_key_id]) {
      await rotate({ aws_access_key_id: keyId });
      await untilSignedBy(keyId);
    }
  });

  test('a set scales up while kube-apiserver hangs, and while it is dead', async () => {
    const { cluster } = stack;
    await stack.apply(machineSet('pool', using('keys', 'boot')));
    await untilMachines(stack, 1);

    // Until the cache has run out, so that the next call meets the hang.
    process.kill(cluster.pid('kube-apiserver'), 'SIGSTOP');
    await untilResyncs(stack, 7);
    await stack.scale('pool', 2);
    await untilMachines(stack, 2);

    await cluster.kill('kube-apiserver');
    await until('the outage to be noticed', () =>
      stack.logs('aws-actuator').includes('using the last known value'),
    );
    await stack.scale('pool', 4);
    await untilMachines(stack, 4);
    for (const launch of await launches())
      expect(launch).toEqual([KEYS.aws_access_key_id, userDataDigest(USER_DATA)]);

    await stack.apply(machine('unread', using('unread', 'boot')));
    await untilCondition(stack, 'unread', 'InstanceExists', 'the Kubernetes API cannot be read');
    await cluster.start('kube-apiserver');
    await untilMachines(stack, 5);

    const records = [
      stack.logs('aws-actuator'),
      stack.logs('machine-controller'),
      JSON.stringify([await stack.callEvents(), await stack.history('Machine', 'unread')]),
    ].join();
    for (const value of [KEYS.aws_secret_access_key, USER_DATA])
      for (const form of [value, btoa(value)]) expect(records).not.toContain(form);
  });
});
