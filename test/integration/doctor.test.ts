import { spawn } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DEMO_SECRETS, DEMO_SUBSCRIPTION } from '../../cli/up/demo.js';
import { tolerate } from '../../libs/kube/api.js';
import { lastWord } from '../../libs/util/enums.js';
import { checkCluster } from '../../services/machine-controller/doctor/cluster.js';
import { Story } from '../../services/machine-controller/shell/story.fixture.js';
import { grantsOf } from '../permissions/policies.js';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { metric, sharedStack, untilMachines } from '../support/fleet.js';
import { GROUP, NAMESPACE, REGION, until } from '../support/index.js';
import { network } from '../support/networks.js';
import { DIST } from '../support/processes.js';

const stack = sharedStack(withClouds(CLOUDS, { cluster: true, chartRoles: true }));

const CLIENT = DEMO_SECRETS['azure-cloud-credentials'].azure_client_id;
const IN_GROUP = `/subscriptions/${DEMO_SUBSCRIPTION}/resourceGroups/${GROUP}/providers`;
const MAX = 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size';

const RICH = {
  aws: {
    keyName: 'ops',
    iamInstanceProfile: { id: 'nodes' },
    blockDevices: [{ ebs: { volumeSize: 100, encrypted: true, kmsKey: { id: 'alias/disks' } } }],
    loadBalancers: [
      { name: 'old', type: 'classic' },
      { name: 'api', type: 'network' },
    ],
  },
  azure: {
    publicIP: true,
    managedIdentity: 'nodes',
    publicLoadBalancer: 'outer',
    image: { resourceID: `${IN_GROUP}/Microsoft.Compute/galleries/shelf/images/linux/versions/latest` },
    osDisk: {
      osType: 'Linux',
      diskSizeGB: 128,
      managedDisk: {
        storageAccountType: 'Premium_LRS',
        diskEncryptionSet: { id: `${IN_GROUP}/Microsoft.Compute/diskEncryptionSets/disks` },
      },
    },
  },
};
const setOn = (cloud, name, spec = {}, options = {}) =>
  cloud.machineSet(name, { replicas: 0, providerSpec: cloud.spec(spec), ...options });

async function doctor(...args) {
  const { code, stdout, stderr } = await stack.cli(['doctor', '-o', 'json', ...args]);
  if (!stdout) throw new Error(stderr);
  const { subjects } = JSON.parse(stdout);
  const checks = subjects.flatMap(({ kind, name, account, checks }) =>
    checks.map((check) => ({ ...check, of: kind === 'Account' ? account.provider : (name ?? kind) })),
  );
  const having = (status) =>
    checks.filter((each) => each.status === status).map(({ of, aspect }) => `${of}: ${aspect}`);
  return {
    code,
    stderr,
    checks,
    having,
    one: (of, aspect) => checks.find((each) => each.of === of && each.aspect === aspect),
  };
}

function fileOf(...items) {
  const path = join(stack.dataDir, 'manifests.json');
  writeFileSync(path, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return path;
}

async function assign(actions, notActions = []) {
  await stack.cloud.seedAzure('roles', { clientId: CLIENT, roles: [{ actions, notActions }] });
  onTestFinished(() =>
    stack.cloud.seedAzure('roles', { clientId: CLIENT, roles: [{ actions: ['*'], notActions: [] }] }),
  );
}

const writes = async () =>
  (await stack.cloud.requests())
    .filter(
      ({ action, errorCode, params }) =>
        !/^(Describe|Get|Token|OpenId)|\.(Get|List)/.test(action) && !(params.DryRun && errorCode),
    )
    .map(({ action }) => action);

it('a sound set-up passes under the shipped roles, names its accounts, and nothing is written', async () => {
  await assign([...grantsOf('azure-machines'), ...grantsOf('azure-optional')]);
  await stack.apply(
    ...CLOUDS.map((cloud) => setOn(cloud, cloud.name, RICH[cloud.name], { annotations: { [MAX]: '5' } })),
  );
  const { code, checks, having, one } = await doctor();
  expect([code, having('failed'), having('warning')]).toEqual([0, [], []]);
  expect(having('not checked')).toEqual([
    'aws: rights',
    'Cluster: certificates',
    'Drover: disk',
    'Drover: durability',
    'Drover: backup',
  ]);
  expect(having('ok')).toEqual(
    expect.arrayContaining([
      ...['architecture', 'encryption key', 'load balancers', 'quota', 'addresses', 'rights'].flatMap(
        (aspect) => [`aws: ${aspect}`, `azure: ${aspect}`],
      ),
      'aws: launch',
      'aws: key pair',
      'aws: instance profile',
      'azure: managed identity',
      'Cluster: rights',
    ]),
  );
  expect(checks.filter(({ found }) => !found)).toEqual([]);
  expect(one('aws', 'identity').found).toContain('123456789012');
  expect(one('azure', 'identity').found).toContain(DEMO_SUBSCRIPTION);
  expect(one('aws', 'secret').found).toContain(join(stack.secretsDir, NAMESPACE, 'aws-cloud-credentials'));
  expect(await writes()).toEqual([]);
  const dryRuns = (await stack.callEvents()).filter(({ action }) => action === 'RunInstances.DryRun');
  expect(dryRuns.map(({ error }) => error)).toEqual([undefined]);
});

it('each planted fault is found with a remedy, by the doctor and by a plan, and nothing is written', async () => {
  await stack.cloud.configure({
    missingNames: ['lost'],
    disabledKeys: ['alias/off'],
    vcpuQuota: 1000,
    spotVcpuQuota: 6,
    familyCoreQuotas: { standardESv5Family: 10 },
    publicIpQuota: 1,
  });
  await assign(['*'], ['Microsoft.Network/applicationSecurityGroups/joinIpConfiguration/action']);
  const { id } = await stack.cloud.seedSubnet({ region: REGION, cidr: '10.9.0.0/28' });
  await stack.cloud.seedAzure('subnets', {
    subscription: DEMO_SUBSCRIPTION,
    resourceGroup: GROUP,
    network: 'test-vnet',
    name: 'tiny',
    cidr: '10.9.0.0/28',
  });
  await stack.cloud.addFault({
    kind: 'error',
    action: 'DescribeLoadBalancers',
    code: 'LoadBalancerNotFound',
  });
  const x86 = await stack.cloud.seedImage({ region: REGION, architecture: 'x86_64' });
  const upTo = (max) => ({ annotations: { [MAX]: String(max) } });
  const key = (kmsKey) => ({ blockDevices: [{ ebs: { volumeSize: 100, encrypted: true, kmsKey } }] });
  const planted = [
    [
      setOn(AWS, 'a-arm', { instanceType: 'm7g.xlarge', ami: { id: x86.id } }),
      'architecture',
      'x86_64, and m7g.xlarge is arm64',
      'launch',
    ],
    [setOn(AWS, 'a-tiny', { subnet: { id } }, { replicas: 300 }), 'addresses', '11 addresses'],
    [setOn(AWS, 'a-spot', { spotMarketOptions: {} }, upTo(4)), 'quota', '8 are needed'],
    [setOn(AWS, 'a-pair', { keyName: 'lost' }), 'key pair', 'lost', 'launch'],
    [setOn(AWS, 'a-profile', { iamInstanceProfile: { id: 'lost' } }), 'instance profile', 'lost', 'launch'],
    [setOn(AWS, 'a-off', key({ id: 'alias/off' })), 'encryption key', 'is Disabled'],
    [setOn(AWS, 'a-key', key({ id: 'lost' })), 'encryption key', 'does not exist'],
    [
      setOn(AWS, 'a-lb', { loadBalancers: [{ name: 'lost', type: 'classic' }] }),
      'load balancers',
      'LoadBalancerNotFound',
    ],
    [
      setOn(AZURE, 'z-arm', { vmSize: 'Standard_D4ps_v5' }),
      'architecture',
      'x64, and Standard_D4ps_v5 is Arm64',
    ],
    [setOn(AZURE, 'z-tiny', { subnet: 'tiny' }, { replicas: 300 }), 'addresses', 'need 300'],
    [setOn(AZURE, 'z-family', { vmSize: 'Standard_E4s_v5' }, { replicas: 3 }), 'quota', 'need 12'],
    [setOn(AZURE, 'z-ips', { publicIP: true }, upTo(2)), 'quota', 'PublicIPAddresses'],
    [setOn(AZURE, 'z-identity', { managedIdentity: 'lost' }), 'managed identity', 'lost'],
    [setOn(AZURE, 'z-join', { applicationSecurityGroups: ['web'] }), 'rights', 'joinIpConfiguration'],
  ];
  const file = fileOf(...planted.map(([set]) => set));
  const expected = planted.flatMap(([{ metadata }, aspect, , also]) =>
    [aspect, ...(also ? [also] : [])].map((each) => `${metadata.name}: ${each}`),
  );

  const { code, checks, having } = await doctor('-f', file);
  expect([code, having('failed').sort()]).toEqual([1, expected.sort()]);
  for (const [{ metadata }, aspect, words] of planted) {
    const check = checks.find((each) => each.of === metadata.name && each.aspect === aspect && each.error);
    expect(check).toMatchObject({
      error: { message: expect.stringContaining(words) },
      remedy: expect.any(String),
    });
  }
  const plan = await stack.cli(['plan', '-o', 'json', '-f', file]);
  const inPlan = JSON.parse(plan.stdout).objects.flatMap(({ name, checks }) =>
    checks.filter(({ status }) => status === 'failed').map(({ aspect }) => `${name}: ${aspect}`),
  );
  expect([plan.code, inPlan.sort()]).toEqual([1, expected]);
  expect([await writes(), await stack.list('MachineSet')]).toEqual([[], []]);
});

it('credentials that may not launch or end fail, launch nothing, and count as no failed create', async () => {
  await stack.apply(setOn(AWS, 'pool', {}, { replicas: 1 }), setOn(AZURE, 'blue'));
  await untilMachines(stack, 1, 'Running');
  const failedCreates = await metric(stack, 'mapi_instance_create_failed');
  await stack.cloud.configure({
    deniedActions: ['ec2:RunInstances', 'ec2:TerminateInstances', 'ec2:DescribeVolumes', 'servicequotas:*'],
  });
  await assign(grantsOf('azure-observe-only'));
  const { code, stderr, having, one } = await doctor('--launch', 'pool', '--report', '-');
  expect([code, [...new Set(having('failed'))].sort()]).toEqual([
    1,
    ['aws: rights', 'blue: rights', 'pool: launch'],
  ]);
  expect(stderr).toContain('nothing was launched, since these checks failed: rights, launch');
  expect(having('warning')).toEqual(['aws: optional rights']);
  for (const set of ['pool', 'blue'])
    expect(one(set, 'quota')).toMatchObject({
      status: 'not checked',
      remedy: expect.stringContaining('optional rights'),
    });
  expect(await stack.list('Machine')).toHaveLength(1);
  await until('the denial to be counted as a call', () =>
    metric(stack, 'drover_cloud_calls_total', {
      action: 'RunInstances.DryRun',
      outcome: 'failure',
      code: 'UnauthorizedOperation',
    }),
  );
  expect(await metric(stack, 'mapi_instance_create_failed')).toBe(failedCreates);
});

it('no write is tried where the endpoint takes a dry run for the call itself', async () => {
  await stack.cloud.addFault({ kind: 'empty', action: 'DescribeInstances' });
  const { one } = await doctor('-f', fileOf(setOn(AWS, 'pool')));
  expect(one('pool', 'launch')).toMatchObject({ status: 'not checked', cause: { code: 'DryRunIgnored' } });
  expect(await stack.cloud.requests({ action: 'RunInstances' })).toEqual([]);
});

it("a Network's rights are checked, and what it has yet to make is not called ok", async () => {
  await stack.cloud.configure({ deniedActions: ['ec2:DeleteNatGateway'] });
  await assign(grantsOf('azure-networks'), ['*/natGateways/write']);
  const { checks, having } = await doctor(
    '-f',
    fileOf(
      network('test', { aws: { region: REGION, zones: [`${REGION}a`] } }),
      network('blue', { azure: { location: 'eastus2' } }),
      setOn(AWS, 'pool', {
        subnet: { filters: [{ name: 'tag:Name', values: [`test-private-${REGION}a`] }] },
      }),
    ),
  );
  expect(checks.filter(({ status }) => status === 'failed').map(({ error }) => error.message)).toEqual([
    expect.stringContaining('ec2:DeleteNatGateway'),
    expect.stringContaining('Microsoft.Network/natGateways/write'),
  ]);
  expect(having('not checked')).toEqual(
    expect.arrayContaining(['pool: subnet', 'pool: launch', 'pool: addresses']),
  );
  expect(await writes()).toEqual([]);
});

it("a folder that overrides the cluster's Secret is shown, and so is the Secret once the folder has gone", async () => {
  const name = 'aws-cloud-credentials';
  const { api } = stack.cluster;
  const secrets = `/api/v1/namespaces/${NAMESPACE}/secrets`;
  await api
    .request('POST', '/api/v1/namespaces', { body: { metadata: { name: NAMESPACE } } })
    .catch(tolerate(409));
  await api.request('POST', secrets, {
    body: { metadata: { name }, stringData: { ...DEMO_SECRETS[name], aws_access_key_id: 'AKIAOTHER' } },
  });
  onTestFinished(async () => {
    stack.writeSecret(name, DEMO_SECRETS[name]);
    await api.request('DELETE', `${secrets}/${name}`);
  });
  const file = fileOf(setOn(AWS, 'pool'));
  expect((await doctor('-f', file)).one('aws', 'secret')).toMatchObject({
    status: 'warning',
    found: expect.stringContaining('other values'),
  });
  rmSync(join(stack.secretsDir, NAMESPACE, name), { recursive: true });
  expect((await doctor('-f', file)).one('aws', 'secret')).toMatchObject({
    status: 'ok',
    found: expect.stringContaining("from the cluster's Secret"),
  });
});

describe('a trial launch', () => {
  const trialOf = async () =>
    (await stack.list('Machine')).find(({ metadata }) => metadata.name.startsWith('doctor-'));

  it.each(CLOUDS)(
    'on $name joins, measures lag, replays its token, goes, and reports no detail',
    async (cloud) => {
      await stack.cloud.configure({ readLagMs: 1500 });
      const lifecycleHooks = { preDrain: [{ name: 'keep', owner: 'test' }] };
      await stack.apply(setOn(cloud, 'pool', {}, { machineSpec: { lifecycleHooks } }));
      const path = join(stack.dataDir, 'report.json');
      const { code, checks } = await doctor('--launch', 'pool', '--report', path);
      const steps = checks.filter(({ of }) => of.startsWith('doctor-'));
      expect(steps.map(({ aspect, status }) => `${status} ${aspect}`)).toEqual(
        ['launch', 'read by id', 'read by token', 'list', 'boot', 'token replay', 'join', 'removal'].map(
          (aspect) => `ok ${aspect}`,
        ),
      );
      expect(steps[3].durationMs).toBeGreaterThan(700);
      const launches = (await stack.cloud.requests({ action: cloud.actions.launch })).filter(
        ({ params }) => !params.DryRun,
      );
      expect([code, launches.length, new Set(launches.map(cloud.tokenOf)).size]).toEqual([0, 2, 1]);
      expect([
        await stack.list('Machine'),
        await stack.cloud.liveInstances(),
        await stack.cloud.azureResources(),
      ]).toEqual([[], [], []]);

      const report = readFileSync(path, 'utf8');
      expect(JSON.parse(report).subjects.at(-1).checks[3]).toEqual({
        aspect: 'list',
        status: 'ok',
        durationMs: steps[3].durationMs,
      });
      expect(report).not.toMatch(
        new RegExp(
          [
            '123456789012',
            DEMO_SUBSCRIPTION,
            CLIENT,
            'pool',
            'east',
            'openshift',
            stack.dataDir,
            steps[0].of,
          ].join('|'),
        ),
      );
    },
  );

  it('says why it failed, and is removed all the same', async () => {
    await stack.apply(setOn(AZURE, 'pool'));
    await stack.cloud.configure({ soldOut: [{ size: AZURE.spec().vmSize }] });
    const { code, checks } = await doctor('--launch', 'pool', '--report', '-');
    expect([code, checks.find(({ status }) => status === 'failed')?.error.code]).toEqual([
      1,
      'ZonalAllocationFailed',
    ]);
    expect(checks.slice(-2)).toMatchObject([
      { aspect: 'join', status: 'not checked' },
      { aspect: 'removal', status: 'ok' },
    ]);
    expect(await stack.cloud.azureResources()).toEqual([]);
  });

  it.each([
    ['the command is interrupted', 'SIGINT', '10m'],
    ['the command is killed', 'SIGKILL', '10m'],
    ['the controller is killed', undefined, '6s'],
  ])('is adopted by no set, and is removed when %s', async (_, signal, timeout) => {
    await stack.cloud.configure({ joinNodes: false });
    await stack.apply(setOn(AWS, 'pool'));
    const args = [
      '--data-dir',
      stack.dataDir,
      'doctor',
      '--launch',
      'pool',
      '--timeout',
      timeout,
      '--report',
      '-',
    ];
    const child = spawn(process.execPath, [join(DIST, 'cli/main.js'), ...args], { stdio: 'ignore', env: {} });
    onTestFinished(() => void child.kill('SIGKILL'));
    await until('its VM', async () => (await trialOf())?.spec.providerID);
    expect((await trialOf()).metadata.ownerReferences ?? []).toEqual([]);
    if (signal) child.kill(signal);
    else {
      await stack.kill('machine-controller');
      await stack.start('machine-controller');
    }
    await untilMachines(stack, 0);
    expect(await stack.cloud.liveInstances()).toEqual([]);
  });

  it.each([
    [['--report', '/'], 'it is a folder'],
    [['--timeout', '0s'], 'at least 1s'],
    [['-f', '-'], 'cannot go with -f'],
  ])('is refused with %j before anything is launched', async (args, why) => {
    expect(await stack.cli(['doctor', '--launch', 'pool', ...args])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(why),
    });
  });

  it('is refused for a set that does not exist, or is of the control plane', async () => {
    await stack.apply(
      setOn(AWS, 'masters', {}, { labels: { 'machine.openshift.io/cluster-api-machine-role': 'master' } }),
    );
    for (const [set, why] of [
      ['nope', 'no MachineSet "nope"'],
      ['masters', 'control plane'],
    ])
      expect(await stack.cli(['doctor', '--launch', set, '--report', '-'])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(why),
      });
    expect(await stack.list('Machine')).toEqual([]);
  });
});

describe('of the cluster', () => {
  const examine = async (kube, approveCertificates) => {
    const checks = await checkCluster(new Story().world, { kube, kubeconfig: '', approveCertificates });
    return checks
      .filter(({ aspect }) => aspect !== 'connection')
      .map(({ status, found }) => `${lastWord(status)}: ${found}`);
  };

  it('each right that is lacking is named', async () => {
    const lines = await examine(await stack.cluster.apiAs({ user: 'nobody' }), true);
    expect(lines).toEqual(
      expect.arrayContaining([
        'failed: the controller may not create pods/eviction',
        'failed: the controller may not approve signers.certificates.k8s.io kubernetes.io/kubelet-serving',
      ]),
    );
  });

  it("an approver is looked for, and OpenShift's does not count", async () => {
    const { api } = stack.cluster;
    const approval = async () => (await examine(api, false)).at(-1);
    expect(await approval()).toMatch(/^warning: neither/);
    const roleRef = {
      kind: 'ClusterRole',
      name: 'system:certificates.k8s.io:certificatesigningrequests:nodeclient',
    };
    await api.request('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
      body: {
        metadata: { name: 'join' },
        roleRef,
        subjects: [{ kind: 'Group', name: 'system:bootstrappers' }],
      },
    });
    expect(await approval()).toMatch(/^ok: kube-controller-manager/);
    const group = 'machineconfiguration.openshift.io';
    const versions = [
      { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ];
    const spec = {
      group,
      scope: 'Cluster',
      names: { plural: 'machineconfigs', kind: 'MachineConfig' },
      versions,
    };
    await api.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      body: { metadata: { name: `machineconfigs.${group}` }, spec },
    });
    await until('OpenShift to be recognised', async () => (await approval()).startsWith('failed: OpenShift'));
  });
});
