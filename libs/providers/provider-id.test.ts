import fc from 'fast-check';
import { expect, test } from 'vitest';
import { awsProviderId } from './aws/ids.js';
import { canonicalProviderId, parseProviderId } from './provider-id.js';

const instanceId = fc.stringMatching(/^i-[0-9a-f]{17}$/);
const zone = fc.constantFrom('', 'us-east-2a', 'us-east-1-wl1-bos-wlz-1');
const azureId = (group: string, name: string) =>
  `azure:///subscriptions/0-1/resourceGroups/${group}/providers/Microsoft.Compute/virtualMachines/${name}`;

test('an AWS id parses back to its parts', () => {
  fc.assert(
    fc.property(zone, instanceId, (zone, instanceId) => {
      expect(parseProviderId(awsProviderId(zone, instanceId))).toEqual({ provider: 'aws', zone, instanceId });
    }),
  );
});

test('AWS ids are equal exactly when their instances are', () => {
  fc.assert(
    fc.property(zone, zone, instanceId, instanceId, (zoneA, zoneB, a, b) => {
      const canonical = canonicalProviderId(awsProviderId(zoneA, a));
      expect(canonicalProviderId(awsProviderId(zoneB, a))).toBe(canonical);
      expect(canonicalProviderId(awsProviderId(zoneA, b)) === canonical).toBe(a === b);
    }),
  );
});

test('Azure ids are equal in any letter case, and differ by group', () => {
  const canonical = canonicalProviderId(azureId('rg-App', 'vm'));
  fc.assert(
    fc.property(
      fc.mixedCase(fc.constant(azureId('rg-App', 'vm'))),
      (id) => canonicalProviderId(id) === canonical,
    ),
  );
  expect(canonicalProviderId(azureId('rg-Other', 'vm'))).not.toBe(canonical);
});

test('the canonical form is its own canonical form', () => {
  const id = fc.oneof(
    fc.string(),
    instanceId.map((each) => awsProviderId('a', each)),
    fc.string().map((name) => azureId('G', name)),
  );
  fc.assert(
    fc.property(id, (text) => canonicalProviderId(canonicalProviderId(text)) === canonicalProviderId(text)),
  );
});

test.each(['', 'i-0abc', 'aws:///us-east-2a/', 'gce://p/z/n', 'azure:///subscriptions/x'])(
  '"%s" is no id',
  (text) => {
    expect(parseProviderId(text)).toBeUndefined();
  },
);
