import { expect, test } from 'vitest';
import { awsProviderSpec, azureProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { parseSpec } from '../../cloud-call/inputs.js';
import { templateKeyOf } from '../../model/machine-set/rollout-template.js';
import { CLOUDS } from '../../providers/clouds.js';
import { expectedNodeOf } from '../../providers/expected-node.js';
import { withValueAt } from '../../util/json.js';
import { validateObject } from '../validate.js';

const admit = (providerSpec) =>
  validateObject(JSON.parse(JSON.stringify(machineSet('pool', { providerSpec }))), {}).manifest;
const specIn = (set) => set.spec.template.spec.providerSpec.value;
const read = (cloud, value) =>
  parseSpec(CLOUDS[cloud].schemas.providerSpec, { providerSpecJson: JSON.stringify(value) });

const DISK = { nameSuffix: 'data', diskSizeGB: 8, deletionPolicy: 'Delete' };

test.each([
  [
    'aws',
    awsProviderSpec,
    {},
    { marketType: '', spotMarketOptions: null, credentialsSecret: null, later: [] },
  ],
  ['aws', awsProviderSpec, { tags: [{ name: 'a' }] }, { tags: [{ name: 'a', note: '' }] }],
  [
    'azure',
    azureProviderSpec,
    {},
    { sshPrivateKey: '', spotVMOptions: null, metadata: { creationTimestamp: null } },
  ],
  [
    'azure',
    azureProviderSpec,
    { dataDisks: [DISK] },
    { dataDisks: [{ ...DISK, cachingType: '', extra: { id: '' } }] },
  ],
])('on %s, empty values are kept and change no VM: %#', (cloud, specOf, plain, padded) => {
  const [bare, written] = [admit(specOf(plain)), admit(specOf(padded))];
  for (const [key, value] of Object.entries(padded)) expect(specIn(written)[key]).toEqual(value);
  expect(templateKeyOf(written)).toBe(templateKeyOf(bare));
  expect(expectedNodeOf(specIn(written))).toEqual(expectedNodeOf(specIn(bare)));
  const meant = (set) => ({
    ...read(cloud, specIn(set)),
    metadata: undefined,
    credentialsSecret: undefined,
  });
  expect(meant(written)).toEqual(meant(bare));
  expect(admit(specIn(written))).toEqual(written);
});

test('an unknown field that has a value is not stored', () => {
  const secrets = {
    sshPrivateKey: 'hunter2',
    login: { user: '', password: 'hunter2' },
    keys: ['', 'hunter2'],
  };
  expect(admit(azureProviderSpec(secrets))).toEqual(admit(azureProviderSpec()));
});

test("a list's items get their defaults in the actuator", () => {
  const { dataDisks } = read('azure', specIn(admit(azureProviderSpec({ dataDisks: [DISK] }))));
  expect(dataDisks).toEqual([{ ...DISK, lun: 0 }]);
});

test.each([
  ['azure', azureProviderSpec, { dataDisks: [DISK] }, { dataDisks: [{ ...DISK, lun: 0 }] }],
  ['aws', awsProviderSpec, { tags: [{ name: 'a' }] }, { tags: [{ name: 'a', value: '' }] }],
])('on %s, a default that was once stored in a list starts no rollout', (_, specOf, written, stored) => {
  const set = admit(specOf(written));
  const path = ['spec', 'template', 'spec', 'providerSpec', 'value'];
  expect(templateKeyOf(withValueAt(set, path, { ...specIn(set), ...stored }))).toBe(templateKeyOf(set));
});

test.each([
  [{ securityGroups: null, subnet: null }, false],
  [{ securityGroups: [{ id: null, filters: null }], subnet: { filters: null } }, false],
  [{ securityGroups: null, subnet: { filters: [{ name: 'tag:Name', values: null }] } }, false],
  [
    {
      subnet: null,
      securityGroups: [{ id: null, filters: [{ name: 'tag:Name', values: ['n-worker-sg'] }] }],
    },
    true,
  ],
])('a Network reads a null as an absent field: %j', (fields, refers) => {
  const value = specIn(admit(awsProviderSpec(fields)));
  const { region, availabilityZone = `${region}a` } = value.placement;
  const view = { name: 'n', own: { region, zones: [availabilityZone] }, idsOf: () => [] };
  const { network } = CLOUDS.aws;
  expect([network.refersTo(value, view), network.expects(value, 'n')]).toEqual([refers, false]);
  expect(network.makes(value, view, [])).toEqual({ subnet: false, 'security groups': refers });
});
