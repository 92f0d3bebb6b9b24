import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { AdviceDefinition } from '../../libs/gen/drover/v1/advice.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import {
  bounds,
  clusterAutoscaler,
  podSpec,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { AWS, AZURE, CLOUDS, withClouds } from '../support/clouds.js';
import { metric, untilResyncs } from '../support/fleet.js';
import {
  AMI,
  awsProviderSpec,
  azureProviderSpec,
  GROUP,
  healthCheck,
  machine,
  machineSet,
  NAMESPACE,
  SET_LABEL,
  type Stack,
  startStack,
  until,
} from '../support/index.js';
import { installConfig, network, untilNetwork } from '../support/networks.js';
import { nodeNameOf, workloads } from '../support/workloads.js';
import { cloudWrites } from '../support/writes.js';

const BROKEN_IMAGE = 'ami-0badbadbadbadbad0';

let stack: Stack;
let advice;

beforeAll(async () => {
  const options = {
    cluster: true,
    also: ['autoscaler'],
    env: QUICK_AUTOSCALER,
    simulator: { brokenImages: [BROKEN_IMAGE] },
  };
  stack = await startStack(withClouds(CLOUDS, options));
  const token = readCredential(stack.dataDir, 'grpc-token');
  const peer = {
    address: stack.endpoints.controller,
    token,
    actor: 'test',
    deadlineMs: 30_000,
    connectMs: 10_000,
  };
  advice = connectGrpc(AdviceDefinition, peer);
});

afterAll(async () => {
  advice?.close();
  await stack?.stop();
});

const explain = (kind: string, name: string, namespace = NAMESPACE) =>
  advice.client.explain({ object: { kind, name, namespace } });

/** The first point that `matches` accepts. */
const untilPoint = (kind: string, name: string, matches, namespace?: string) =>
  until(
    `the cause for ${name}`,
    async () => {
      const explanation = await explain(kind, name, namespace);
      const found = explanation.points.find(matches);
      if (!found) throw new Error(JSON.stringify(explanation));
      return found;
    },
    { intervalMs: 150 },
  );

const untilRunning = (set: string, count = 1) =>
  until(
    `the Machines of ${set}`,
    async () => {
      const machines = await stack.list('Machine', `${SET_LABEL}=${set}`);
      return (
        machines.length === count &&
        (await explain('MachineSet', set)).healthy &&
        machines.every(({ status }) => status.nodeRef) &&
        machines
      );
    },
    { intervalMs: 150 },
  );

describe('plan', () => {
  const byId = awsProviderSpec({
    subnet: { id: 'subnet-0123456789abcdef0' },
    securityGroups: [{ id: 'sg-0123456789abcdef0' }],
    blockDevices: undefined,
  });
  const gallery = `/resourceGroups/${GROUP}/providers/Microsoft.Compute/galleries/g/images/linux/versions`;
  const azureWith = (image: object) => azureProviderSpec({ image, securityGroup: 'test-nsg' });
  const marketplace = azureProviderSpec().image;
  const liveSets = (replicas: number) => [
    machineSet('on-aws', { replicas, providerSpec: byId }),
    machineSet('on-azure', { providerSpec: azureWith(marketplace) }),
  ];
  const otherImages = [
    { ...marketplace, version: 'latest' },
    { resourceID: `${gallery}/latest` },
    { resourceID: `${gallery}/1.2.3` },
    { resourceID: `/resourceGroups/${GROUP}/providers/Microsoft.Compute/images/linux` },
  ].map((image, index) => machineSet(`image-${index}`, { providerSpec: azureWith(image) }));

  const plan = (objects: object[], ...args: string[]) =>
    stack.cli(['plan', '-f', '-', ...args], { stdin: JSON.stringify(objects) });

  /** By object, the aspects whose checks failed. */
  async function failuresOf(objects: object[]) {
    const { stdout, code } = await plan(objects, '-o', 'json');
    const failures = JSON.parse(stdout).objects.map(({ name, checks }) => [
      name,
      checks.filter(({ status }) => status === 'failed').map(({ aspect }) => aspect),
    ]);
    return { code, ...Object.fromEntries(failures) };
  }

  it('checks each thing afresh on both clouds, even by id, and changes nothing', async () => {
    await stack.apply(...liveSets(2));
    const machines = await untilRunning('on-aws', 2);
    await untilRunning('on-azure');
    await untilResyncs(stack, 2);
    await stack.cloud.clearRequests();
    const logLength = await stack.logLength();

    const good = await plan([...liveSets(1), ...otherImages]);
    expect(good).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^Warning: .* on-aws: .*iamInstanceProfile/),
    });
    expect(good.stdout).toContain('on-aws would be configured\n  ~ spec.replicas: 2 -> 1\n');
    expect(machines.map(({ metadata }) => metadata.name)).toContain(
      /removes 1 Machine: (\S+)/.exec(good.stdout)?.[1],
    );
    expect(good.stdout).toContain('Machines: 4 to create, 1 to remove, 0 to replace. Nothing was changed.');

    // All of these have gone since the launches, whose look-ups are still cached.
    const onAws = ['DescribeImages', 'DescribeInstanceTypes', 'DescribeSubnets', 'DescribeSecurityGroups'];
    const onAzure = [
      'VirtualMachineImages.Get',
      'ResourceSkus.List',
      'Subnets.Get',
      'NetworkSecurityGroups.Get',
    ];
    const images = [
      'VirtualMachineImages.List',
      'GalleryImageVersions.ListByGalleryImage',
      'GalleryImageVersions.Get',
      'Images.Get',
    ];
    for (const action of [...onAws, ...onAzure, ...images])
      await stack.cloud.addFault({ kind: 'empty', action });
    const all = ['image', 'size', 'subnet', 'security groups'];
    const names = [...liveSets(1), ...otherImages].map(({ metadata }) => metadata.name);
    expect(await failuresOf([...liveSets(1), ...otherImages])).toEqual({
      code: 1,
      ...Object.fromEntries(names.map((name) => [name, all])),
    });
    await stack.cloud.clearFaults();

    // The Azure token of the running fleet is still good.
    await stack.cloud.addFault({ kind: 'error', action: 'DescribeAvailabilityZones', code: 'AuthFailure' });
    await stack.cloud.addFault({ kind: 'error', action: 'Token', code: 'invalid_client' });
    expect(await failuresOf(liveSets(1))).toEqual({
      code: 1,
      'on-aws': ['credentials'],
      'on-azure': ['credentials'],
    });
    await stack.cloud.clearFaults();

    expect(await stack.logLength()).toBe(logLength);
    expect(await cloudWrites(stack)).toEqual([]);
    await until('the metrics to show the failed calls', () =>
      metric(stack, 'drover_cloud_calls_total', { code: 'invalid_client' }),
    );
    const alerting = (await stack.scrape()).filter(({ name }) =>
      /^(mapi_instance_\w+_failed|drover_cloud_call_failures_total)$/.test(name),
    );
    expect(alerting.filter(({ value }) => value > 0)).toEqual([]);
  });

  it.each([
    [{ aws: { region: 'us-west-2', amiID: AMI } }, ['us-west-2a']],
    [{ azure: { region: 'westus3' } }, ['1']],
  ])("takes a new cluster's subnets from its Network, on %j", async (platform, zones) => {
    const { stdout: stdin } = await stack.cli(['init', '--cluster-id', 'shop', '-f', '-'], {
      stdin: installConfig(platform, zones),
    });
    for (const action of ['DescribeSubnets', 'DescribeSecurityGroups', 'Subnets.Get'])
      await stack.cloud.addFault({ kind: 'empty', action });
    const result = await stack.cli(['plan', '-f', '-'], { stdin }).finally(stack.cloud.clearFaults);
    expect(result).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('not checked subnet: to be made by Network shop'),
    });
  });

  it('fails for a refusal, and says where in the input it is', async () => {
    const { code, stdout, stderr } = await plan([machineSet('negative', { replicas: -1 })]);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining('STDIN:1: MachineSet negative: spec.replicas:'),
    ]);
    expect(stdout).toContain('1 object would be refused.');
  });
});

describe('explain', () => {
  const REFUSALS = [
    {
      name: 'bad-ami',
      cloud: AWS,
      action: 'DescribeImages',
      code: 'InvalidAMIID.NotFound',
      remedy: "Mend the providerSpec's ami",
      retried: false,
    },
    {
      name: 'bad-keys',
      cloud: AWS,
      action: 'DescribeSubnets',
      code: 'AuthFailure',
      remedy: 'Renew the secret',
      retried: true,
    },
    {
      name: 'no-capacity',
      cloud: AWS,
      action: 'RunInstances',
      code: AWS.codes.capacity,
      remedy: 'no capacity',
      retried: true,
    },
    {
      name: 'throttled',
      cloud: AWS,
      action: 'RunInstances',
      code: AWS.codes.throttled,
      remedy: 'throttling',
      retried: true,
    },
    {
      name: 'no-sku',
      cloud: AZURE,
      action: AZURE.actions.launch,
      code: AZURE.codes.capacity,
      remedy: 'no capacity',
      retried: true,
    },
  ];
  let spare;

  beforeAll(async () => {
    for (const { name, cloud, action, code } of REFUSALS) {
      const { providerSpec, region } = cloud.isolated(stack);
      await stack.cloud.addFault({ kind: 'error', action, code, region });
      await stack.apply(machineSet(name, { providerSpec }));
    }
    await stack.cloud.addFault({
      kind: 'die',
      action: 'CreateNatGateway',
      code: 'InvalidAllocationID.NotFound',
    });
    await stack.apply(
      network('broken', { aws: { region: 'xx-nat-1', zones: ['xx-nat-1a'] } }),
      machineSet('never-joins', { providerSpec: awsProviderSpec({ ami: { id: BROKEN_IMAGE } }) }),
      machineSet('hooked', {
        machineSpec: { lifecycleHooks: { preDrain: [{ name: 'Quorum', owner: 'etcd' }] } },
      }),
      ...['budgeted', 'sick', 'scaled'].map((name) => machineSet(name)),
      healthCheck('doctor', {
        selector: { matchLabels: { [SET_LABEL]: 'sick' } },
        unhealthyConditions: [{ type: 'KernelDeadlock', status: 'True', timeout: '1s' }],
      }),
      poolSet('elastic', 'elastic', { replicas: 1, annotations: bounds(0, 2) }),
    );
    [spare] = await untilRunning('elastic');
    await stack.apply(clusterAutoscaler(scalingDown('1s')));
    await workloadsOn(stack).deploy('giant', 1, podSpec('elastic', { cpu: '500' }));
  });

  it.each(REFUSALS)(
    "gives the cloud's own answer for $name",
    async ({ name, action, code, remedy, retried }) => {
      const point = await untilPoint('MachineSet', name, ({ error }) => error?.code === code);
      expect(point).toMatchObject({
        about: expect.stringContaining(`Machine ${name}-`),
        error: { action },
        advice: expect.stringContaining(remedy),
      });
      expect(point.nextAttemptAt > Date.now() - 60_000).toBe(retried);
      const refused = (await stack.cloud.requests({ action })).filter(({ errorCode }) => errorCode === code);
      expect(refused.map(({ requestId }) => requestId)).toContain(point.error.requestId);
    },
  );

  it('prints a few plain lines', async () => {
    const [{ metadata }] = await stack.list('Machine', `${SET_LABEL}=bad-keys`);
    const { stdout, code } = await stack.cli(['explain', `machine/${metadata.name}`]);
    expect([code, ...stdout.trimEnd().split('\n')]).toEqual([
      0,
      `Machine ${metadata.name} is Provisioning.`,
      expect.stringContaining('It waits for a VM'),
      expect.stringMatching(/Last error: +DescribeSubnets: AuthFailure: .* \(request id \S+\)$/),
      expect.stringMatching(/Next attempt: 2\S+Z/),
      expect.stringMatching(/What to do: .*aws-cloud-credentials/),
    ]);
  });

  it('tells of a VM that never joins', async () => {
    const point = await untilPoint('MachineSet', 'never-joins', ({ text }) =>
      text.includes('has not joined the cluster'),
    );
    expect(point).toMatchObject({ error: undefined, advice: expect.stringContaining('user data') });
  });

  it('names a hook, and who asked for the deletion', async () => {
    const [{ metadata }] = await untilRunning('hooked');
    await stack.delete('Machine', metadata.name);
    expect(await explain('Machine', metadata.name)).toMatchObject({
      points: [{ text: expect.stringContaining('preDrain hook: Quorum (owner etcd)') }],
      removal: [expect.stringMatching(/^User test deleted the Machine/)],
    });
  });

  it('names a blocking budget and its pod', async () => {
    const [target] = await untilRunning('budgeted');
    const apps = await workloads(stack);
    await apps.pod('db', nodeNameOf(target));
    await apps.budget('db');
    await stack.delete('Machine', target.metadata.name);
    const point = await untilPoint('Node', nodeNameOf(target), ({ text }) => text.includes('blocked'));
    expect(point).toMatchObject({
      text: expect.stringMatching(/\/db: .*db-budget/),
      advice: expect.stringContaining('PodDisruptionBudget'),
    });
  });

  it('names a failed NAT gateway', async () => {
    await untilNetwork(stack, 'broken', 'Failed');
    expect((await explain('Network', 'broken')).points).toMatchObject([
      {
        text: expect.stringMatching(/^NatGateway .* has failed/),
        error: { code: 'InvalidAllocationID.NotFound' },
        advice: expect.stringContaining('drover.dev/retry'),
      },
    ]);
  });

  it('says why a pod fits no set', async () => {
    const { metadata } = await until('the pod', async () => (await workloadsOn(stack).pods('giant'))[0]);
    await untilPoint('Pod', metadata.name, ({ text }) => text.startsWith('No MachineSet'), 'default');
    const { stdout } = await stack.cli(['explain', 'pod', metadata.name, '-o', 'json']);
    expect(JSON.parse(stdout).points).toEqual([
      { text: expect.stringContaining('The scheduler says: 0/') },
      {
        text: expect.stringMatching(/elastic: .*cpu/i),
        advice: expect.stringContaining("the pod's requests"),
      },
    ]);
  });

  it('follows a removed Node back to the user, the health check or the autoscaler', async () => {
    const [[scaled], [sick]] = await Promise.all([untilRunning('scaled'), untilRunning('sick')]);
    await stack.scale('scaled', 0);
    const conditions = [
      { type: 'KernelDeadlock', status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z' },
    ];
    await stack.cluster.api.request('PATCH', `/api/v1/nodes/${nodeNameOf(sick)}/status`, {
      body: { status: { conditions } },
      contentType: 'application/strategic-merge-patch+json',
    });

    for (const [gone, cause] of [
      [scaled, /^User test scaled the set from 1 to 0/],
      [sick, /^MachineHealthCheck doctor deleted .* KernelDeadlock=True for 1s/],
      [spare, /^The autoscaler scaled the set from 1 to 0 .* unneeded: Node .*unneeded for \d+s/],
    ]) {
      await until('the Machine to go', async () => !(await stack.get('Machine', gone.metadata.name)));
      const ofNode = await explain('Node', nodeNameOf(gone));
      expect(ofNode.summary).toContain(
        `along with its Machine. Machine ${gone.metadata.name} was removed at`,
      );
      expect(ofNode.removal.at(-1)).toMatch(cause);
      expect((await explain('Machine', gone.metadata.name)).removal).toEqual(ofNode.removal);
    }
  });
});

it('both work while Drover only observes', async () => {
  await stack.kill('machine-controller');
  await stack.start('machine-controller', { DROVER_OBSERVE_ONLY: 'true' });
  const planned = await stack.cli(['plan', '-f', '-'], { stdin: JSON.stringify(machine('later')) });
  expect(planned).toMatchObject({ code: 0, stdout: expect.stringMatching(/only observes.*ok image/s) });
  await stack.apply(machine('later'));
  expect((await explain('Machine', 'later')).points[0].text).toContain('--observe-only');
});
