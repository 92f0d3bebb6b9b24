import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { formatProblem } from '../input/problem.js';
import { convert } from './convert.js';

const TOKEN = 'c2VjcmV0LXRva2VuLW5vYm9keS1tYXktc2Vl';
const PULL_SECRET = `{"auths":{"registry.example.com":{"auth":"${TOKEN}"}}}`;

const AWS = `apiVersion: v1
baseDomain: example.com
metadata:
  name: demo
  creationTimestamp: null
controlPlane: {name: master, replicas: 3}
compute:
- name: worker
  hyperthreading: Enabled
  replicas: 5
  platform:
    aws:
      zones: [ap-southeast-3a, ap-southeast-3b]
      rootVolume: {iops: 4000, size: 0, type: ""}
      additionalSecurityGroupIDs: [sg-1]
networking:
  networkType: OVNKubernetes
  machineNetwork:
  - cidr: fd00::/48
  - cidr: 10.8.0.0/16
platform:
  aws:
    region: ap-southeast-3
    amiID: ami-1
    defaultMachinePlatform:
      type: c7i.large
      rootVolume: {size: 200, type: io2}
    serviceEndpoints:
    - {name: ec2, url: "https://ec2.example.com"}
    userTags:
      costCenter: 420
      code: 0120
      version: 1.10
      size: no
      empty:
pullSecret: '${PULL_SECRET}'
`;

const run = (text, choices = {}) => convert(Buffer.from(text), choices);
const problemsOf = (...args) =>
  run(...args)
    .problems?.map((each) => formatProblem({ file: 'f', ...each }))
    .join('\n');
const minimal = (platform, more = {}) =>
  stringify({ metadata: { name: 'demo' }, baseDomain: 'example.com', platform, ...more });
const aws = (settings = {}, more = {}) =>
  minimal({ aws: { region: 'xx-new-1', amiID: 'ami-1', ...settings } }, more);
const azure = (settings = {}, more = {}) => minimal({ azure: { region: 'westeurope', ...settings } }, more);
const kindsOf = ({ objects }) => objects.map(({ kind }) => kind);
const setsOf = ({ objects }) =>
  objects
    .filter(({ kind }) => kind === 'MachineSet')
    .map(({ metadata, spec }) => ({
      name: metadata.name,
      replicas: spec.replicas,
      ...spec.template.spec.providerSpec.value,
    }));
const byName = (name) => ({ filters: [{ name: 'tag:Name', values: [name] }] });

describe('on AWS', () => {
  test('gives the Infrastructure, the Network and a set for each zone', () => {
    const outcome = run(AWS, { clusterId: 'id' });
    expect(kindsOf(outcome)).toEqual(['Infrastructure', 'Network', 'MachineSet', 'MachineSet']);
    const [infrastructure, network] = outcome.objects;
    const tags = { costCenter: '420', code: '0120', version: '1.10', size: 'no', empty: '' };
    expect(infrastructure.status.platformStatus.aws).toEqual({
      region: 'ap-southeast-3',
      serviceEndpoints: [{ name: 'ec2', url: 'https://ec2.example.com' }],
      resourceTags: Object.entries(tags).map(([key, value]) => ({ key, value })),
    });
    expect(network.spec).toMatchObject({
      cidr: '10.8.0.0/16',
      aws: { zones: ['ap-southeast-3a', 'ap-southeast-3b'], privateDomain: 'demo.example.com' },
    });
    expect(setsOf(outcome)).toMatchObject([
      {
        name: 'id-worker-ap-southeast-3a',
        replicas: 3,
        instanceType: 'c7i.large',
        ami: { id: 'ami-1' },
        subnet: byName('id-private-ap-southeast-3a'),
        securityGroups: [byName('id-worker-sg'), { id: 'sg-1' }],
        iamInstanceProfile: { id: 'id-worker-profile' },
        blockDevices: [{ ebs: { volumeSize: 200, volumeType: 'io2', iops: 4000 } }],
      },
      { replicas: 2, placement: { availabilityZone: 'ap-southeast-3b' } },
    ]);
    expect(outcome.ignored).toEqual([
      'controlPlane',
      'compute[0].hyperthreading',
      'networking.networkType',
      'pullSecret',
      'networking.machineNetwork[0].cidr: a Network has one IPv4 range',
    ]);
    expect(outcome.needed.join()).toMatch(/worker-user-data.*aws-cloud-credentials.*id-worker-profile/);
  });

  test('says what it assumes, and takes flags over the file', () => {
    const outcome = run(aws({}, { compute: [{ architecture: 'arm64', replicas: 1 }, { name: 'edge' }] }));
    expect(setsOf(outcome).map(({ replicas }) => replicas)).toEqual([1, 0, 0]);
    expect(outcome.warnings.join()).toContain('xx-new-1a, xx-new-1b, xx-new-1c are a guess');
    expect(outcome.assumed.join()).toMatch(/10\.0\.0\.0\/16.*m6g\.xlarge/);
    expect(outcome.ignored.join()).toContain('compute[1]');
    const choices = { zones: ['ap-southeast-3c'], instanceType: 't3.big', image: 'ami-2' };
    expect(setsOf(run(AWS, choices))).toMatchObject([
      { replicas: 5, instanceType: 't3.big', ami: { id: 'ami-2' } },
    ]);
  });

  test('uses existing subnets, and prints no Network', () => {
    const listed = run(aws({ subnets: ['subnet-a', 'subnet-b'] }));
    expect(kindsOf(listed)).toEqual(['Infrastructure', 'MachineSet', 'MachineSet']);
    expect(setsOf(listed)).toMatchObject([{ subnet: { id: 'subnet-a' } }, { subnet: { id: 'subnet-b' } }]);
    const subnets = [
      { id: 'subnet-a', roles: [{ type: 'ClusterNode' }] },
      { id: 'subnet-b', roles: [{ type: 'IngressControllerLB' }] },
    ];
    expect(setsOf(run(aws({ vpc: { subnets } }), { zones: ['xx-new-1b'] }))).toMatchObject([
      {
        placement: { availabilityZone: 'xx-new-1b' },
        subnet: { filters: [{ name: 'subnet-id', values: ['subnet-a'] }] },
      },
    ]);
  });
});

describe('on Azure', () => {
  test('gives a Network in the named group, and a set for each zone', () => {
    const osImage = { publisher: 'p', offer: 'o', sku: 's', version: '1.0.0' };
    const outcome = run(
      azure(
        {
          region: 'West Europe',
          resourceGroupName: 'rg-App',
          cloudName: 'AzureChinaCloud',
          userTags: { a: true },
          defaultMachinePlatform: { osImage, encryptionAtHost: true },
        },
        {
          compute: [
            {
              platform: { azure: { type: 'Standard_E8s_v5', zones: [1, '2'], osDisk: { diskSizeGB: 512 } } },
            },
          ],
        },
      ),
      { clusterId: 'id' },
    );
    const [infrastructure, network] = outcome.objects;
    expect(infrastructure.status.platformStatus.azure).toMatchObject({
      cloudName: 'AzureChinaCloud',
      resourceTags: [{ key: 'a', value: 'true' }],
    });
    expect(network.spec.azure).toEqual({ location: 'westeurope', resourceGroup: 'rg-App' });
    const shared = {
      vmSize: 'Standard_E8s_v5',
      networkResourceGroup: 'rg-App',
      vnet: 'id-vnet',
      subnet: 'id-worker-subnet',
      image: osImage,
      osDisk: { diskSizeGB: 512 },
      securityProfile: { encryptionAtHost: true },
    };
    expect(setsOf(outcome)).toMatchObject([
      { ...shared, name: 'id-worker-westeurope1', zone: '1', replicas: 2 },
      { ...shared, name: 'id-worker-westeurope2', zone: '2', replicas: 1 },
    ]);
  });

  test.each([
    { computeSubnet: 'nodes' },
    {
      subnets: [
        { name: 'cp', role: 'control-plane' },
        { name: 'nodes', role: 'node' },
      ],
    },
  ])('uses an existing virtual network', (subnet) => {
    const outcome = run(azure({ virtualNetwork: 'shared', networkResourceGroupName: 'net', ...subnet }));
    expect(kindsOf(outcome)).toEqual(['Infrastructure', 'MachineSet']);
    expect(setsOf(outcome)).toMatchObject([
      { replicas: 3, vnet: 'shared', networkResourceGroup: 'net', subnet: 'nodes' },
    ]);
    expect(setsOf(outcome)[0].zone).toBeUndefined();
  });
});

test('the cluster id depends on the name, the domain and the region alone', () => {
  expect(run(AWS).clusterId).toBe('demo-jpdcp');
  expect(run(aws({ region: 'ap-southeast-3' })).clusterId).toBe(run(AWS).clusterId);
  expect(run(aws()).clusterId).not.toBe(run(AWS).clusterId);
  expect(run(aws({}, { metadata: { name: 'a.long.name.of.twenty.characters' } })).clusterId).toMatch(
    /^a-long-name-of-twenty-\w{5}$/,
  );
});

test('JSON and UTF-16 give the same objects', () => {
  const { objects } = run(aws());
  expect(run(JSON.stringify(parse(aws()))).objects).toEqual(objects);
  expect(convert(Buffer.from(`\ufeff${aws().replaceAll('\n', '\r\n')}`, 'utf16le'), {}).objects).toEqual(
    objects,
  );
});

test.each([
  ['', 'is not an install-config'],
  [`${aws()}---\n${aws()}`, 'second document'],
  [minimal({ gcp: {} }), 'platform: must have either aws or azure'],
  [aws({ amiID: '' }), 'f:7: platform.aws.amiID: is required'],
  [
    AWS.replace('10.8.0.0/16', '10.0.0.0/8'),
    'f:20: networking.machineNetwork[1].cidr: must be from /16 to /24',
  ],
  [AWS.replace('replicas: 5', 'replicas: -1'), 'f:10: compute[0].replicas: must be at least 0'],
  [AWS.replace('ap-southeast-3b', 'us-east-1a'), 'us-east-1a is not in the region'],
  [AWS.replace('https://ec2', 'ec2'), 'must be an http:// or https:// URL'],
  [
    aws({ defaultMachinePlatform: { zones: [...'abcdefgh'].map((letter) => `xx-new-1${letter}`) } }),
    'at most 7',
  ],
  [aws({}, { compute: [{}, {}] }), 'an earlier pool has this name'],
  [aws({ vpc: { subnets: [{ id: 'subnet-a', roles: [{ type: 'EdgeNode' }] }] } }), 'role ClusterNode'],
  [azure({ virtualNetwork: 'shared' }), 'computeSubnet: is required'],
  [azure({ cloudName: 'AzureStackCloud' }), 'Azure Stack Hub'],
  [azure({}, { compute: [{ architecture: 'arm64' }] }), 'needs an osImage'],
])('bad input %# is refused with its cause', (text, cause) => {
  expect(problemsOf(text)).toContain(cause);
});

test.each([
  `pullSecret: '${PULL_SECRET}'`,
  `pullSecret: ${PULL_SECRET}`,
  `pullSecret: "${PULL_SECRET}"`,
  `pullSecret: '${PULL_SECRET}`,
  `pullSecret: *${TOKEN}`,
  `pullSecret: !${TOKEN} x`,
  `pullSecret: |${TOKEN}`,
  `pullSecret: {${TOKEN}: 1, ${TOKEN}: 2}`,
  `pullSecret:\n${TOKEN}: x`,
  `pullSecret:'${PULL_SECRET}'`,
  `'${PULL_SECRET}': x`,
  `    userTags:\n      pullSecret: '${PULL_SECRET}'`,
  `    userTags:\n      note: |\n        pullSecret: '${PULL_SECRET}'`,
  `    subnets: '${PULL_SECRET}'`,
  `pullSecret: &p ${TOKEN}\ncompute: *p`,
])('the pull secret stays out of the outcome, form %#', (ending) => {
  expect(JSON.stringify(run(`${aws()}${ending}\n`))).not.toContain(TOKEN.slice(0, 8));
});
