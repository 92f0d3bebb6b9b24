// P1: every attempt at a cloud call has one event, and every failure on the way to a VM is counted.
import { describe, expect, it } from 'vitest';
import { AWS, CLOUDS, withClouds } from '../support/clouds.js';
import {
  conditionOf,
  emptyFleet,
  metric,
  sharedStack,
  untilCondition,
  untilMachines,
} from '../support/fleet.js';
import { machine, machineSet, SET_LABEL, until } from '../support/index.js';

const stack = sharedStack(withClouds(CLOUDS, { env: { DROVER_MISSING_TIMEOUT: '2s' } }));

const createFailures = (name, labels = {}) =>
  metric(stack, 'mapi_instance_create_failed', { name, ...labels });

const nameFor = (action) => action.toLowerCase().replace('.', '-');

const network = { loadBalancers: [{ name: 'api', type: 'network' }] };
const noZones = { location: 'westus', zone: undefined };

const CASES = {
  aws: {
    /** The call that rejects it, and the spec, the error and the `reason` label. */
    badImages: [
      [
        'DescribeImages',
        { ami: { id: 'ami-not-an-id' } },
        'InvalidAMIID.Malformed: .*ami-not-an-id',
        'error describing AMI',
      ],
      [
        'RunInstances',
        { ami: { id: 'ami-not-an-id' }, blockDevices: undefined },
        'InvalidAMIID.Malformed: .*ami-not-an-id',
        'error creating EC2 instance',
      ],
    ],
    createPath: [
      ['DescribeImages', {}],
      ['DescribeSecurityGroups', {}],
      ['DescribeAvailabilityZones', { publicIp: true }],
      ['DescribeSubnets', {}],
      ['RunInstances', {}],
      ['DescribeInstances', {}],
      ['DescribeVpcs', {}],
      ['DescribeDhcpOptions', {}],
      ['CreateTags', {}],
      ['DescribeLoadBalancers', network],
      ['DescribeTargetGroups', network],
      ['DescribeTargetHealth', network],
      ['RegisterTargets', network],
      ['RegisterInstancesWithLoadBalancer', { loadBalancers: [{ name: 'ingress', type: 'classic' }] }],
    ],
    lookUps: [
      ['DescribeImages', { ami: { filters: [{ name: 'name', values: ['nowhere'] }] } }],
      ['DescribeSubnets', {}],
      ['DescribeSecurityGroups', {}],
    ],
    credentials: { aws_access_key_id: 'AKIDLATE', aws_secret_access_key: 'dummy' },
    audited: network,
    auditedActions: [
      'DescribeSubnets',
      'RunInstances',
      'DescribeInstances',
      'CreateTags',
      'TerminateInstances',
    ],
    isConfigured: ({ tags }) => tags.Name,
  },
  azure: {
    badImages: [
      [
        'VirtualMachines.CreateOrUpdate',
        { image: { resourceID: '/not-an-id' } },
        '\\w+: .*not-an-id',
        'failed to create VM',
      ],
    ],
    createPath: [
      ['OpenIdConfiguration', {}],
      ['Token', {}],
      ['ResourceSkus.List', {}],
      ['Subnets.Get', {}],
      ['NetworkSecurityGroups.Get', { securityGroup: 'nsg' }],
      ['ApplicationSecurityGroups.Get', { applicationSecurityGroups: ['asg'] }],
      ['LoadBalancers.Get', { publicLoadBalancer: 'ingress' }],
      ['PublicIPAddresses.Get', { publicIP: true }],
      ['PublicIPAddresses.CreateOrUpdate', { publicIP: true }],
      ['NetworkInterfaces.Get', {}],
      ['NetworkInterfaces.CreateOrUpdate', {}],
      ['AvailabilitySets.Get', noZones],
      ['AvailabilitySets.CreateOrUpdate', noZones],
      ['VirtualMachines.CreateOrUpdate', {}],
      ['VirtualMachines.Get', {}],
    ],
    lookUps: [
      ['ResourceSkus.List', {}],
      ['Subnets.Get', {}],
    ],
    credentials: {
      azure_subscription_id: 'late',
      azure_tenant_id: 'late',
      azure_client_id: 'late',
      azure_client_secret: 'dummy',
    },
    audited: { publicIP: true, publicLoadBalancer: 'ingress' },
    auditedActions: [
      'Token',
      'Subnets.Get',
      'NetworkInterfaces.CreateOrUpdate',
      'VirtualMachines.CreateOrUpdate',
      'VirtualMachines.Delete',
    ],
    isConfigured: () => true,
  },
};

/** Azure answers these to a question, such as whether a NIC exists yet. The call has done its job. */
const ANSWERS = ['ResourceNotFound', 'PreconditionFailed'];

describe.each(CLOUDS)('on $name', (cloud) => {
  const { actions, codes } = cloud;
  const cases = CASES[cloud.name];

  it.each(cases.badImages)(
    "an image that %s rejects fails each Machine with the cloud's message, and is counted",
    async (action, overrides, error, reason) => {
      await stack.apply(machineSet('bad-image', { replicas: 3, providerSpec: cloud.spec(overrides) }));

      for (const { metadata, status } of await untilMachines(stack, 3, 'Failed')) {
        expect(status.errorReason).toBe('InvalidConfiguration');
        expect(status.errorMessage).toMatch(new RegExp(`^${action}: ${error}`));
        expect(await until('the count', () => createFailures(metadata.name, { reason }))).toBe(1);
      }
      expect(await stack.cloud.liveInstances()).toEqual([]);
    },
  );

  it.each(cases.createPath)(
    'a failure of %s is counted, and the Machine gets there all the same',
    async (action, overrides) => {
      const name = nameFor(action);
      if (action === actions.look) await cloud.forceLook(stack);
      await stack.cloud.addFault({ kind: 'error', action, code: codes.internal });
      const { providerSpec } = cloud.isolated(stack, overrides);
      await stack.apply(machine(name, { providerSpec, labels: { [SET_LABEL]: 'none' } }));
      await until('the count', () => createFailures(name));

      await stack.cloud.clearFaults();
      await untilMachines(stack, 1);
      await until(
        'it to be configured',
        async () => !conditionOf(await stack.get('Machine', name), 'InstanceConfigured'),
      );
    },
  );

  it.each(cases.lookUps)(
    'a %s that matches nothing fails the Machine, and is counted',
    async (action, overrides) => {
      const name = `no-${nameFor(action)}`;
      const fault = await stack.cloud.addFault({ kind: 'empty', action });
      await stack.apply(machine(name, { providerSpec: cloud.isolated(stack, overrides).providerSpec }));
      const [failed] = await untilMachines(stack, 1, 'Failed');
      expect(failed.status.errorMessage).toContain(action);
      // Azure's 404 may be lag, so it is asked again until the missing timeout is up.
      const attempts = action === 'Subnets.Get' ? (await stack.cloud.fault(fault)).hits : 1;
      await expect.poll(() => createFailures(name), { timeout: 15_000 }).toBe(attempts);
    },
  );

  it.each([
    ['userDataSecret', { userData: 'late' }],
    ['credentialsSecret', cases.credentials],
  ])('a missing %s shows on the Machine, makes no call and is not counted', async (field, data) => {
    const name = `late-${cloud.name}-${field.toLowerCase()}`;
    const { providerSpec, caused } = cloud.isolated(stack, { [field]: { name } });
    await stack.apply(machine(name, { providerSpec }));
    expect((await untilCondition(stack, name, 'InstanceExists', name)).status.phase).toBe('Provisioning');
    expect((await stack.cloud.requests()).filter(caused)).toEqual([]);

    stack.writeSecret(name, data);
    await untilMachines(stack, 1);
    expect(await createFailures(name)).toBe(0);
  });

  it("the call events equal the simulator's request log, one for one, and the counter equals both", async () => {
    const { providerSpec, region, caused } = cloud.isolated(stack, cases.audited);
    await stack.cloud.configure({ maxPageSize: 5, emptyPages: true, readLagMs: 300 });
    for (const action of cases.auditedActions) {
      const only = cloud === AWS ? { region } : { accessKeyId: providerSpec.credentialsSecret.name };
      await stack.cloud.addFault({ kind: 'error', ...only, action, code: codes.throttled, times: 1 });
      await stack.cloud.addFault({ kind: 'error', ...only, action, code: codes.internal, times: 1 });
    }
    await stack.apply(machineSet('audited', { replicas: 12, providerSpec }));
    await untilMachines(stack, 12, 'Provisioned', 120_000);
    await until('the configuration', async () =>
      (await stack.cloud.liveInstances()).every(cases.isConfigured),
    );
    await emptyFleet(stack);
    // The account is still listed, and on a busy machine the three reads below would never fall between two lists.
    await stack.terminate('machine-controller');

    await expect
      .poll(
        async () => {
          const requests = (await stack.cloud.requests()).filter(caused);
          const events = (await stack.callEvents()).filter(({ account }) => account.region === region);
          const failureOf = ({ errorCode = '' }) => (ANSWERS.includes(errorCode) ? '' : errorCode);
          const sent = requests.map(
            (request) => `${request.requestId} ${request.action} ${failureOf(request)}`,
          );
          const told = events.map(
            ({ requestId, action, error }) => `${requestId} ${action} ${error?.code ?? ''}`,
          );
          expect(told.sort()).toEqual(sent.sort());
          expect(await metric(stack, 'drover_cloud_calls_total', { provider: cloud.name, region })).toBe(
            sent.length,
          );
          expect(await metric(stack, 'drover_cloud_call_duration_seconds_count', { region })).toBe(
            sent.length,
          );
          return requests.filter(failureOf).length;
        },
        { timeout: 15_000 },
      )
      .toBeGreaterThanOrEqual(10)
      .finally(() => stack.start('machine-controller'));
  });
});

describe('on aws alone', () => {
  it('a failure of AssumeRole is counted', async () => {
    const credentials = [
      '[default]\nrole_arn = arn:aws:iam::123456789012:role/machines\nsource_profile = base',
      '[base]\naws_access_key_id = AKIDBASE\naws_secret_access_key = dummy',
    ].join('\n');
    stack.writeSecret('role', { credentials });
    await stack.cloud.addFault({ kind: 'error', action: 'AssumeRole', code: 'AccessDenied', times: 1 });
    await stack.apply(
      machine('assume', {
        providerSpec: AWS.isolated(stack, { credentialsSecret: { name: 'role' } }).providerSpec,
      }),
    );
    await untilMachines(stack, 1);
    expect(await createFailures('assume')).toBe(1);
  });
});
