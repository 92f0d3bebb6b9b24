// All that the contract suite knows of each cloud.
import { DEMO_SECRETS } from '../../cli/up/demo.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  type MachineSetOptions,
  machine,
  machineSet,
} from './manifests.js';
import type { Stack, StackOptions } from './stack.js';

let isolations = 0;

const manifestsOf = (spec: typeof awsProviderSpec | typeof azureProviderSpec) => ({
  spec,
  machine: (name: string, options: MachineSetOptions = {}) =>
    machine(name, { providerSpec: spec(), ...options }),
  machineSet: (name: string, options: MachineSetOptions = {}) =>
    machineSet(name, { providerSpec: spec(), ...options }),
});

export const AWS = {
  name: 'aws' as const,
  actuator: 'aws-actuator' as const,
  ...manifestsOf(awsProviderSpec),
  actions: {
    lookUp: 'DescribeSubnets',
    launch: 'RunInstances',
    look: 'DescribeInstances',
    list: 'DescribeInstances',
    terminate: 'TerminateInstances',
  },
  /** For a fault that meets only reads by id, or only the periodic list. */
  onLook: { action: 'DescribeInstances', naming: 'instance-id' },
  onList: { action: 'DescribeInstances' },
  codes: {
    throttled: 'RequestLimitExceeded',
    internal: 'InternalError',
    expired: 'RequestExpired',
    badLogin: 'AuthFailure',
    denied: 'UnauthorizedOperation',
    capacity: 'InsufficientInstanceCapacity',
    quota: 'VcpuLimitExceeded',
    diesOf: 'Client.VolumeLimitExceeded',
    spentToken: 'IdempotentParameterMismatch',
  },
  reasonForDeath: 'CreateError',
  endedByHand: 'Client.UserInitiatedShutdown',
  /** How many Machines a test needs for one launch to have company. */
  batch: 3,
  tokenOf: ({ params }) => params.ClientToken,
  launchOf: (instance) => instance.clientToken,
  names: ({ params }, id: string) => JSON.stringify(params).includes(id),
  beginsResync: ({ action, params }) =>
    action === 'DescribeInstances' && JSON.stringify(params).includes('tag-key') && !params.NextToken,
  inSubnet: (name: string) =>
    awsProviderSpec({ subnet: { filters: [{ name: 'tag:Name', values: [name] }] } }),
  inRegion: (region: string) => awsProviderSpec({ placement: { region, availabilityZone: `${region}b` } }),

  /** A spec for which the actuator has nothing cached, and a test for the requests that it causes. */
  isolated(_: Stack, overrides = {}) {
    const region = `xx-test-${++isolations}`;
    const providerSpec = awsProviderSpec({
      placement: { region, availabilityZone: `${region}a` },
      ...overrides,
    });
    return { providerSpec, region, caused: (request) => request.region === region };
  },
  /** Keeps the periodic list from making the first look needless. Here the two are one action. */
  async forceLook(_: Stack) {},
  /** Makes each replay of a launch reach the launch call. */
  async forceReplays(_: Stack) {},
  /** Keeps new instances out of every read. */
  hideNew: (stack: Stack) => stack.cloud.configure({ readLagMs: 3_600_000 }),
};

export const AZURE = {
  name: 'azure' as const,
  actuator: 'azure-actuator' as const,
  ...manifestsOf(azureProviderSpec),
  actions: {
    lookUp: 'Subnets.Get',
    launch: 'VirtualMachines.CreateOrUpdate',
    look: 'VirtualMachines.Get',
    list: 'VirtualMachines.ListAll',
    terminate: 'VirtualMachines.Delete',
  },
  onLook: { action: 'VirtualMachines.Get', naming: 'instanceView' },
  onList: { action: 'VirtualMachines.ListAll', naming: 'true' },
  codes: {
    throttled: 'SubscriptionRequestsThrottled',
    internal: 'InternalServerError',
    expired: 'ExpiredAuthenticationToken',
    badLogin: 'InvalidAuthenticationToken',
    denied: 'AuthorizationFailed',
    capacity: 'SkuNotAvailable',
    quota: 'QuotaExceeded',
    diesOf: 'VMMarketplaceInvalidInput',
    spentToken: 'PreconditionFailed',
  },
  reasonForDeath: 'InvalidConfiguration',
  endedByHand: 'Azure no longer has the VM',
  batch: 1,
  tokenOf: ({ params }) => params.body.tags['drover.dev_launch'],
  launchOf: ({ tags }) => tags['drover.dev_launch'],
  names: ({ action, params }, id: string) =>
    action !== AZURE.actions.launch && id.endsWith(`/${params.name}`),
  beginsResync: ({ action, params }) =>
    action === 'AvailabilitySets.ListBySubscription' && !params.$skiptoken,
  inSubnet: (name: string) => azureProviderSpec({ subnet: name.replace(/\W+/g, '-') }),
  inRegion: (location: string) => azureProviderSpec({ location }),

  isolated(stack: Stack, overrides = {}) {
    const name = `isolated-${++isolations}`;
    const ids = { azure_subscription_id: name, azure_tenant_id: name, azure_client_id: name };
    stack.writeSecret(name, { ...DEMO_SECRETS['azure-cloud-credentials'], ...ids });
    const providerSpec = azureProviderSpec({
      location: `xxtest${isolations}`,
      credentialsSecret: { name },
      ...overrides,
    });
    const caused = ({ params }) => params.subscription === name || params.tenant === name;
    return { providerSpec, region: providerSpec.location, caused };
  },
  forceLook: (stack: Stack) => stack.cloud.configure({ readLagMs: 3_600_000 }),
  /** A replay that sees its NIC in use goes straight to the VM. One that cannot see it is the harder case. */
  forceReplays: (stack: Stack) => stack.cloud.addFault({ kind: 'empty', action: 'NetworkInterfaces.Get' }),
  async hideNew(stack: Stack) {
    await stack.cloud.configure({ readLagMs: 3_600_000 });
    await stack.cloud.addFault({ kind: 'empty', ...AZURE.onLook });
  },
};

export const CLOUDS = [AWS, AZURE];

/** Options for a stack with these actuators, in which Azure's limits and reservations do not slow a test. */
export function withClouds(clouds: { name: 'aws' | 'azure' }[], options: StackOptions = {}): StackOptions {
  return {
    ...options,
    clouds: clouds.map(({ name }) => name),
    env: { DROVER_AZURE_RATE_SCALE: '100', ...options.env },
    simulator: { nicReservationMs: 200, ...options.simulator },
  };
}
