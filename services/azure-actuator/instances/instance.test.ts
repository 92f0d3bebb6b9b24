import { expect, it } from 'vitest';
import { LAUNCH_TAG, VM_TAG } from '../tags.js';
import { instanceOf, isForeign } from './instance.js';

const ID = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m';
const vm = (vmId, launchId) => ({
  id: ID,
  name: 'm',
  vmId,
  tags: launchId && { [LAUNCH_TAG]: launchId, [VM_TAG]: 'g/m' },
});

it.each([
  ['the same VM with its tags taken off', vm('first', undefined), false],
  ['one that a late PUT of its own launch made anew', vm('second', 'L'), false],
  ["another launch's", vm('second', 'other'), true],
  ["someone else's", vm('second', undefined), true],
])("under a held VM's name, tells whether %s is foreign", (_, found, foreign) => {
  const held = instanceOf({ vm: vm('first', 'L'), nics: [], publicIps: [] }, { code: '', message: '' });
  expect(held.launchId).toBe('L');
  expect(isForeign(found, held)).toBe(foreign);
});
