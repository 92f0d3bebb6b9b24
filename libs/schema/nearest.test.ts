import { expect, test } from 'vitest';
import { nearestName } from './nearest.js';

const KNOWN = ['machines', 'machinesets', 'networks', 'headrooms', 'availabilityZone', 'ami', 'cost', 'init'];

test.each([
  ['machinsets', 'machinesets'],
  ['mahcines', 'machines'],
  ['NETWORK', 'networks'],
  ['zone', 'availabilityZone'],
  ['amiId', 'ami'],
  ['cots', 'cost'],
  ...['nodes', 'pods', 'secrets', 'logs', 'edit', 'a', ''].map((typed) => [typed, undefined]),
])('"%s" suggests %s', (typed, expected) => {
  expect(nearestName(typed, KNOWN)).toBe(expected);
});
