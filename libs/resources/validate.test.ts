import { expect, test } from 'vitest';
import { admit, admitted, object, set } from './manifests.fixture.js';

const check = object('MachineHealthCheck', 'h', {
  selector: {},
  unhealthyConditions: [{ type: 'Ready', status: 'False', timeout: '5m' }],
});
const machineAutoscaler = object('MachineAutoscaler', 'a', {
  minReplicas: 2,
  maxReplicas: 4,
  scaleTargetRef: { kind: 'MachineSet', name: 'pool' },
});
const clusterAutoscaler = object('ClusterAutoscaler', 'default', { scaleDown: { enabled: true } });
const network = object('Network', 'herd', {
  cidr: '10.0.0.0/16',
  aws: { region: 'eu-west-1', zones: ['eu-west-1a'] },
});
const infrastructure = {
  ...object('Infrastructure', 'cluster', {
    cloudConfig: { name: '' },
    platformSpec: { type: 'AWS', aws: {} },
  }),
  status: {
    apiServerInternalURI: 'https://api-int.herd.example:6443',
    apiServerURL: 'https://api.herd.example:6443',
    controlPlaneTopology: 'HighlyAvailable',
    cpuPartitioning: 'None',
    etcdDiscoveryDomain: '',
    infrastructureName: 'herd',
    infrastructureTopology: 'HighlyAvailable',
    platform: 'AWS',
    platformStatus: {
      type: 'AWS',
      aws: {
        region: 'eu-west-1',
        cloudLoadBalancerConfig: { dnsType: 'PlatformDefault' },
        resourceTags: [{ key: 'costCenter', value: 420 }],
      },
    },
  },
};

test.each([check, machineAutoscaler, clusterAutoscaler, network, infrastructure])(
  'accepts a plain $kind',
  (applied) => {
    expect(admit(applied, { strict: true })).toMatchObject({ errors: [], warnings: [] });
  },
);

test("keeps an Infrastructure's status, with tag values as text", () => {
  expect(admitted(infrastructure).status).toMatchObject({
    platformStatus: { aws: { resourceTags: [{ value: '420' }] } },
  });
});

test('defaults a health check', () => {
  expect(admitted(check).spec).toMatchObject({ maxUnhealthy: '100%', nodeStartupTimeout: '10m' });
});

const endpoints = 'status.platformStatus.aws.serviceEndpoints';

test.each([
  ['spec.maxUnhealthy', '101%', check, 'a whole percentage'],
  ['spec.maxUnhealthy', 0.5, check, 'a whole percentage'],
  ['spec.nodeStartupTimeout', '10 minutes', check, 'must be a duration'],
  ['spec.unhealthyConditions', [], check, 'must not be empty'],
  ['spec.remediationTemplate', { apiVersion: 'a.io/v1', kind: 'X' }, check, 'name'],
  ['spec.remediationTemplate', { apiVersion: '../v1', kind: 'X', name: 'x' }, check, 'GROUP/VERSION'],
  ['spec.maxReplicas', 1, machineAutoscaler, 'below minReplicas'],
  ['spec.scaleTargetRef.kind', 'Deployment', machineAutoscaler, 'must be MachineSet'],
  ['spec.scaleDown.utilizationThreshold', '1', clusterAutoscaler, 'below 1'],
  ['spec.resourceLimits.cores', { min: 2, max: 1 }, clusterAutoscaler, 'below min'],
  ['spec.cidr', '10.0.0.0', network, 'IPv4 range'],
  ['spec.azure', { location: 'eastus' }, network, 'either aws or azure'],
  [endpoints, [{ name: 'ec2', url: 'ec2.example' }], infrastructure, 'https:// URL'],
  [endpoints, [{ name: 'ec2', url: 'https://me:pw@ec2.example' }], infrastructure, 'no user name'],
])('refuses %s: %j', (path, value, base, error) => {
  expect(admit(set(base, path, value)).errors).toEqual([expect.stringContaining(error)]);
});
