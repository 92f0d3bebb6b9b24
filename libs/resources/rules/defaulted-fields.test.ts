import { describe, expect, test } from 'vitest';
import { Label } from '../../schema/well-known.js';
import { admit, admitted, awsValue, azureValue, machine, machineSet, set } from '../manifests.fixture.js';

const platform = (type: string, infrastructureName = 'infra', region = 'ap-southeast-3') => ({
  infrastructureName,
  platformStatus: { type, aws: { region } },
});
const infrastructure = platform('AWS');
const userDataSecret = { name: 'worker-user-data' };
const aws = { ...awsValue, userDataSecret };
const disk = { nameSuffix: 'data', diskSizeGB: 8, deletionPolicy: 'Delete' };
const azure = {
  ...azureValue,
  vmSize: 'Standard_E8s_v5',
  image: { resourceID: '/own' },
  vnet: 'net',
  subnet: 'sub',
  userDataSecret,
  credentialsSecret: { name: 'keys', namespace: 'team' },
  dataDisks: [{ ...disk, lun: 3 }],
};

describe.each([
  ['Machine', machine, 'metadata.labels'],
  ['MachineSet', machineSet, 'spec.template.metadata.labels'],
])('an update of a %s', (_kind, make, labels) => {
  test.each([
    ['instanceType', aws, { instanceType: undefined }],
    ['instanceType', aws, { instanceType: '' }],
    ['kind', aws, { kind: null }],
    ['placement.region', aws, { placement: undefined }],
    ['userDataSecret.name', aws, { userDataSecret: undefined }],
    ['vmSize', azure, { vmSize: undefined }],
    ['location', azure, { location: undefined }],
    ['image', azure, { image: undefined }],
    ['image', azure, { image: { resourceId: '/misspelt' } }],
    ['vnet', azure, { vnet: undefined, subnet: undefined }],
    ['userDataSecret.name', azure, { userDataSecret: undefined }],
    ['credentialsSecret.name', azure, { credentialsSecret: undefined }],
    ['credentialsSecret.namespace', azure, { credentialsSecret: { name: 'keys' } }],
    ['dataDisks.0.lun', azure, { dataDisks: [disk] }],
  ])('cannot drop %s (%#)', (field, value, change) => {
    const context = { current: admitted(make(value)), infrastructure };
    const { manifest, errors } = admit(make({ ...value, ...change }), context);
    expect(errors).toContainEqual(expect.stringContaining(`${field}: is required`));
    expect(manifest).toBeUndefined();
  });

  test('cannot drop the cluster id', () => {
    const context = { current: admitted(make()), infrastructure };
    expect(admit(set(make(), labels, { pool: 'a' }), context).errors).toEqual([
      expect.stringMatching(new RegExp(`${Label.cluster}: is required.*"herd"`)),
    ]);
  });

  test.each([
    ['AWS', { ami: awsValue.ami }],
    ['AWS', { ami: awsValue.ami, kind: '', instanceType: '', placement: { region: '' } }],
    ['Azure', { osDisk: azureValue.osDisk, dataDisks: [disk] }],
    ['Azure', { ...azureValue, image: { resourceID: '' }, vnet: '', subnet: '', securityProfile: {} }],
  ])('from a file that relied on defaults changes nothing, whatever they are now (%#)', (cloud, value) => {
    const file = set(make(value), labels, { pool: 'a' });
    const current = admitted(file, { infrastructure: platform(cloud) });
    for (const infrastructure of [platform(cloud), platform('None', 'renamed', 'us-west-2'), undefined])
      expect(admitted(file, { current, infrastructure })).toEqual(current);
  });

  test("says when it turns to the host's AWS credentials", () => {
    const current = admitted(make({ ...aws, credentialsSecret: { name: 'keys' } }));
    expect(admit(make(aws), { current }).warnings).toEqual([expect.stringMatching(/^credentialsSecret: /)]);
  });
});
