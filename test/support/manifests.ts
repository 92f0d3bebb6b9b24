export const NAMESPACE = 'openshift-machine-api';
export const CLUSTER_ID = 'test';
export const REGION = 'us-east-2';
export const AMI = 'ami-0123456789abcdef0';
export const CLUSTER_LABEL = 'machine.openshift.io/cluster-api-cluster';
export const SET_LABEL = 'machine.openshift.io/cluster-api-machineset';

type Fields = Record<string, unknown>;
type Texts = Record<string, string>;

const named = (name: string) => ({ filters: [{ name: 'tag:Name', values: [name] }] });

/** An override replaces a whole top-level field, and `undefined` removes it. */
export function awsProviderSpec(overrides: Fields = {}) {
  return {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'AWSMachineProviderConfig',
    instanceType: 'm6i.large',
    ami: { id: AMI },
    placement: { region: REGION, availabilityZone: `${REGION}a` },
    subnet: named(`${CLUSTER_ID}-private`),
    securityGroups: [named(`${CLUSTER_ID}-worker-sg`)],
    blockDevices: [{ ebs: { volumeSize: 100, volumeType: 'gp3', encrypted: true } }],
    credentialsSecret: { name: 'aws-cloud-credentials' },
    userDataSecret: { name: 'worker-user-data' },
    ...overrides,
  };
}

export const LOCATION = 'eastus2';
export const GROUP = 'rg-Test';

/** As `awsProviderSpec`. */
export function azureProviderSpec(overrides: Fields = {}) {
  return {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'AzureMachineProviderSpec',
    vmSize: 'Standard_D4s_v5',
    location: LOCATION,
    zone: '1',
    resourceGroup: GROUP,
    networkResourceGroup: GROUP,
    vnet: `${CLUSTER_ID}-vnet`,
    subnet: `${CLUSTER_ID}-workers`,
    image: { publisher: 'example', offer: 'linux', sku: 'gen2', version: '1.0.0' },
    osDisk: { osType: 'Linux', diskSizeGB: 128, managedDisk: { storageAccountType: 'Premium_LRS' } },
    credentialsSecret: { name: 'azure-cloud-credentials' },
    userDataSecret: { name: 'worker-user-data' },
    ...overrides,
  };
}

interface MachineOptions {
  namespace?: string;
  providerSpec?: Fields;
  labels?: Texts;
  annotations?: Texts;
  /** Further fields of the object's spec, such as lifecycleHooks or deletePolicy. */
  spec?: Fields;
}

export function machine(name: string, options: MachineOptions = {}) {
  const { namespace = NAMESPACE, providerSpec = awsProviderSpec(), labels, annotations, spec } = options;
  return {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'Machine',
    metadata: { name, namespace, labels: { [CLUSTER_LABEL]: CLUSTER_ID, ...labels }, annotations },
    spec: { providerSpec: { value: providerSpec }, ...spec },
  };
}

export interface MachineSetOptions extends MachineOptions {
  /** 1 unless given. An explicit `undefined` leaves the field out. */
  replicas?: number;
  /** Further fields of the template's spec. */
  machineSpec?: Fields;
}

/** `labels` go on the set and on its Machines, and `annotations` on the set alone. */
export function machineSet(name: string, options: MachineSetOptions = {}) {
  const { namespace = NAMESPACE, providerSpec = awsProviderSpec(), labels, annotations } = options;
  const matchLabels = { [CLUSTER_LABEL]: CLUSTER_ID, [SET_LABEL]: name };
  return {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    metadata: { name, namespace, labels: { [CLUSTER_LABEL]: CLUSTER_ID, ...labels }, annotations },
    spec: {
      replicas: 'replicas' in options ? options.replicas : 1,
      selector: { matchLabels },
      template: {
        metadata: { labels: { ...matchLabels, ...labels } },
        spec: { providerSpec: { value: providerSpec }, ...options.machineSpec },
      },
      ...options.spec,
    },
  };
}

interface InfrastructureOptions {
  infrastructureName?: string;
  region?: string;
  resourceTags?: { key: string; value: string }[];
  serviceEndpoints?: { name: string; url: string }[];
}

export function infrastructure(options: InfrastructureOptions = {}) {
  const { infrastructureName = CLUSTER_ID, region = REGION, resourceTags, serviceEndpoints } = options;
  return {
    apiVersion: 'config.openshift.io/v1',
    kind: 'Infrastructure',
    metadata: { name: 'cluster' },
    spec: { platformSpec: { type: 'AWS' } },
    status: {
      infrastructureName,
      platformStatus: { type: 'AWS', aws: { region, resourceTags, serviceEndpoints } },
    },
  };
}

/** Selects every Machine, and takes a Node for dead as soon as it has been unreachable for a second. */
export function healthCheck(name: string, spec: Fields = {}, annotations?: Texts) {
  return {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineHealthCheck',
    metadata: { name, namespace: NAMESPACE, annotations },
    spec: {
      selector: {},
      unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '1s' }],
      ...spec,
    },
  };
}

export function budget(name: string, limits: Fields[], selector: Fields = {}) {
  return {
    apiVersion: 'drover.dev/v1alpha1',
    kind: 'MachineDisruptionBudget',
    metadata: { name, namespace: NAMESPACE },
    spec: { selector, limits },
  };
}

/** `azure` is `status.platformStatus.azure`. */
export function azureInfrastructure(azure: Fields) {
  return {
    ...infrastructure(),
    spec: { platformSpec: { type: 'Azure' } },
    status: { infrastructureName: CLUSTER_ID, platformStatus: { type: 'Azure', azure } },
  };
}

export function priceList(name: string, spec: Fields) {
  return { apiVersion: 'drover.dev/v1alpha1', kind: 'PriceList', metadata: { name }, spec };
}
