import { describe, expect, test } from 'vitest';
import { valueAt } from '../../util/json.js';
import { admit, admitted, awsValue, azureValue, machine, machineSet, object } from '../manifests.fixture.js';
import { validateObject } from '../validate.js';

const USUAL = { name: 'aws-cloud-credentials' };
const exists = { hasSecret: (provider, { name }) => provider === 'aws' && name === USUAL.name };

const network = ({ credentialsSecret }) =>
  object('Network', 'shop', {
    cidr: '10.0.0.0/16',
    aws: { region: 'eu-west-1', zones: ['eu-west-1a'] },
    ...(credentialsSecret && { credentialsSecret }),
  });

describe.each([
  ['Machine', machine, ['providerSpec', 'value']],
  ['MachineSet', machineSet, ['template', 'spec', 'providerSpec', 'value']],
  ['Network', network, []],
])('an AWS %s with no credentialsSecret', (_kind, make, path) => {
  const secretOf = ({ spec }) => valueAt(spec, ...path, 'credentialsSecret');
  const bare = make(awsValue);

  test("gets OpenShift's only where that exists, and never in place of its own", () => {
    expect(secretOf(admitted(bare, exists))).toEqual(USUAL);
    expect(secretOf(admitted(bare, { hasSecret: () => false }))).toBeUndefined();
    const credentialsSecret = { name: 'keys' };
    expect(secretOf(admitted(make({ ...awsValue, credentialsSecret }), exists))).toEqual(credentialsSecret);
  });

  test('stays in its account when the secret appears later', () => {
    expect(secretOf(admitted(bare, { ...exists, current: admitted(bare) }))).toBeUndefined();
  });

  test('keeps it when its file is applied again, or replaces it', () => {
    const current = admitted(bare, exists);
    expect(admit(bare, { current })).toMatchObject({ manifest: current, warnings: [] });
    const { manifest } = validateObject(bare, { current, deleting: false, strict: false });
    expect(secretOf(manifest)).toEqual(USUAL);
  });
});

test('a file that had named the usual secret can drop it, with a warning', () => {
  const current = admitted(machine({ ...awsValue, credentialsSecret: USUAL }));
  const { manifest, warnings } = admit(machine(awsValue), { ...exists, current });
  expect(valueAt(manifest?.spec, 'providerSpec', 'value', 'credentialsSecret')).toBeUndefined();
  expect(warnings).toEqual([expect.stringMatching(/^credentialsSecret: is gone/)]);
});

test('a template that moves to AWS is new there', () => {
  const { spec } = admitted(machineSet(awsValue), { ...exists, current: admitted(machineSet(azureValue)) });
  expect(valueAt(spec, 'template', 'spec', 'providerSpec', 'value', 'credentialsSecret')).toEqual(USUAL);
});
