import { expect, test } from 'vitest';
import { countsAsLatest } from './images.js';
import { imageIdOf } from './instances/instance.js';

const GROUP = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute';
const DEFINITION = `${GROUP}/galleries/ours/images/node`;
const urn = { publisher: 'a', offer: 'b', sku: 'c' };

test.each([
  [{ ...urn, version: 'latest', exactVersion: '1.2.3' }, 'a:b:c:1.2.3'],
  [{ ...urn, version: '1.0.0' }, 'a:b:c:1.0.0'],
  [{ ...urn, version: 'latest' }, undefined],
  [{ id: DEFINITION, exactVersion: '1.2.3' }, `${DEFINITION}/versions/1.2.3`],
  [{ id: `${DEFINITION}/versions/latest`, exactVersion: '1.2.3' }, `${DEFINITION}/versions/1.2.3`],
  [{ id: `${DEFINITION}/versions/1.0.0` }, `${DEFINITION}/versions/1.0.0`],
  [{ id: DEFINITION }, undefined],
  [{ id: `${GROUP}/images/node` }, `${GROUP}/images/node`],
  [undefined, undefined],
])('the image of %j is %s', (reference, id) => {
  expect(imageIdOf(reference)).toBe(id);
});

test.each([
  [true, 'Succeeded', { targetRegions: [{ name: 'East US' }] }],
  [false, 'Creating', { targetRegions: [{ name: 'East US' }] }],
  [false, 'Succeeded', { targetRegions: [{ name: 'West US' }] }],
  [false, 'Succeeded', { targetRegions: [{ name: 'East US' }], excludeFromLatest: true }],
  [false, 'Succeeded', { targetRegions: [{ name: 'East US', excludeFromLatest: true }] }],
])(
  'a gallery version counts as the latest: %s if %s with %j',
  (counts, provisioningState, publishingProfile) => {
    expect(countsAsLatest({ location: 'eastus', provisioningState, publishingProfile }, 'eastus')).toBe(
      counts,
    );
  },
);
