import { expect, test } from 'vitest';
import { admitApply } from '../admission.js';
import { NETWORK_FINALIZER } from '../network.js';
import { validateObject } from '../validate.js';

const aws = (rest = {}) => ({ aws: { region: 'eu-west-1', zones: ['eu-west-1b'], ...rest } });
const azure = (rest = {}) => ({ aws: undefined, azure: { location: 'eastus2', ...rest } });
const network = (spec = {}, metadata = {}) =>
  JSON.parse(
    JSON.stringify({
      apiVersion: 'drover.dev/v1alpha1',
      kind: 'Network',
      metadata: { name: 'shop', ...metadata },
      spec: { cidr: '10.0.0.0/16', ...aws(), ...spec },
    }),
  );
const fresh = { deleting: false, strict: true };
const stored = { ...fresh, current: admitApply(network(), fresh).manifest };
const errorsOf = ({ errors }) =>
  errors.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n');

test.each([
  [{ cidr: '10.0.0.0/15' }, {}, 'spec.cidr: must be a /16 to /24 on AWS'],
  [{ cidr: '10.0.0.0/25' }, {}, 'spec.cidr: must be a /16 to /24 on AWS'],
  [{ cidr: '192.168.1.0/16' }, {}, 'first address of its range, as 192.168.0.0/16'],
  [{ cidr: '169.254.0.0/16' }, {}, 'which the cloud reserves'],
  [{ cidr: '168.0.0.0/8', ...azure() }, {}, 'overlaps 168.63.129.16/32'],
  [aws({ zones: [...'abcdefgh'] }), {}, 'spec.aws.zones: must name at most 7 zones'],
  [aws({ zones: ['eu-west-1*'] }), {}, 'spec.aws.zones.0: must be a zone name'],
  [azure({ resourceGroup: '../other' }), {}, 'spec.azure.resourceGroup: must be'],
  [{}, { name: 'shop.example' }, 'metadata.name: must be at most 27 characters with no "."'],
  [{}, { name: 'x'.repeat(28) }, 'metadata.name: must be at most 27'],
  [{}, { name: 'sg-shop' }, 'metadata.name: must not start with "sg-"'],
])('a new Network with %j %j is refused', (spec, metadata, reason) => {
  expect(errorsOf(admitApply(network(spec, metadata), fresh))).toContain(reason);
});

test('Azure takes a wider range, and the usual secret', () => {
  const { manifest } = admitApply(network({ cidr: '10.0.0.0/8', ...azure() }), fresh);
  expect(manifest.spec.credentialsSecret).toEqual({ name: 'azure-cloud-credentials' });
});

test.each([
  [{ cidr: '10.1.0.0/16' }, 'spec.cidr: cannot change; it is 10.0.0.0/16'],
  [{ credentialsSecret: { name: 'other' } }, 'spec.credentialsSecret.name: cannot change; it is unset'],
  [aws({ region: 'eu-west-2' }), 'spec.aws.region: cannot change'],
  [aws({ privateDomain: 'shop.example.com' }), 'spec.aws.privateDomain: cannot change'],
  [aws({ zones: ['eu-west-1a'] }), 'spec.aws.zones: cannot lose eu-west-1b'],
  [azure(), 'spec: a Network stays in its cloud'],
])('a change to %j is refused', (spec, reason) => {
  expect(errorsOf(admitApply(network(spec), stored))).toContain(reason);
});

test('a new zone goes last, and the same file then changes nothing', () => {
  const wider = network(aws({ zones: ['eu-west-1a', 'eu-west-1b'] }));
  const { manifest } = admitApply(wider, stored);
  expect(manifest.spec.aws.zones).toEqual(['eu-west-1b', 'eu-west-1a']);
  expect(admitApply(wider, { ...fresh, current: manifest }).manifest).toEqual(manifest);
  expect(errorsOf(admitApply(wider, { ...stored, deleting: true }))).toContain('being deleted');
});

test.each([false, true])('neither an apply nor a replace drops the finalizer (deleting: %s)', (deleting) => {
  for (const admit of [admitApply, validateObject]) {
    const { manifest } = admit(network({}, { finalizers: [] }), { ...stored, deleting });
    expect(manifest.metadata.finalizers).toEqual([NETWORK_FINALIZER]);
  }
});
