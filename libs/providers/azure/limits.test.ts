import { expect, test } from 'vitest';
import { admit, admitted, azureValue, machine, machineSet, set } from '../../resources/manifests.fixture.js';
import { Label } from '../../schema/well-known.js';

const windows = { ...azureValue, osDisk: { osType: 'Windows', diskSizeGB: 128 } };
const named = (object, name) => set(object, 'metadata.name', name);
const disk = (diskSizeGB, storageAccountType) => ({
  dataDisks: [{ nameSuffix: 'a', deletionPolicy: 'Delete', diskSizeGB, managedDisk: { storageAccountType } }],
});

test.each([
  ['a Windows set', machineSet(windows), 9],
  ['a Windows Machine', machine(windows), 15],
  ['a Linux Machine', machine(azureValue), 64],
  ['a set with public IPs', machineSet({ ...azureValue, publicIP: true }), 52],
])('%s is refused if its name is too long for the VM', (_, object, longest) => {
  expect(admit(named(object, 'n'.repeat(longest))).errors).toEqual([]);
  expect(admit(named(object, 'n'.repeat(longest + 1))).errors).toEqual([
    expect.stringContaining('shorten metadata.name'),
  ]);
});

test('a long name passes where it is cut to fit, or names no new VM', () => {
  const long = named(machine(windows), 'a-long-name-for-windows');
  const providerID =
    'azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/v';
  for (const object of [
    set(long, 'metadata.namespace', 'other'),
    set(long, 'spec.providerID', providerID),
    named(machineSet(azureValue), 'n'.repeat(63)),
  ])
    expect(admit(object).errors).toEqual([]);
});

test('a stored set that breaks a limit can be scaled, but not given another such template', () => {
  const object = named(machineSet(windows), 'a-long-name-for-windows');
  const current = set(admitted(machineSet(windows)), 'metadata.name', 'a-long-name-for-windows');
  expect(admit(set(object, 'spec.replicas', 0), { current }).errors).toEqual([]);
  const zoned = set(object, 'spec.template.spec.providerSpec.value.zone', '2');
  expect(admit(zoned, { current }).errors).toEqual([expect.stringContaining('at most 15 characters')]);
});

test.each([
  [named(machine(windows), 'a.b'), 'neither hold a "."'],
  [named(machine(windows), '123'), 'nor be all digits'],
  [
    set(machine({ ...azureValue, publicIP: true }), 'metadata.labels', { [Label.cluster]: '7up' }),
    'with a letter',
  ],
])('refuses a name that Azure would: %#', (object, error) => {
  expect(admit(object).errors).toEqual([expect.stringContaining(error)]);
});

test.each([
  [{ tags: { 'kubernetes.io/role': 'a' } }, "a tag's name"],
  [{ tags: { note: 'x'.repeat(257) } }, 'tags.note: must have at most 256'],
  [{ resourceGroup: 'a/b' }, 'resourceGroup: must be a name'],
  [{ vnet: 'v'.repeat(65), subnet: 's' }, 'vnet: must be a name of at most 64'],
  [{ osDisk: { diskSizeGB: 4096 } }, 'at most 4095'],
  [{ osDisk: { diskSizeGB: 64, managedDisk: { storageAccountType: 'UltraSSD_LRS' } } }, 'only a data disk'],
  [disk(32_768, 'Premium_LRS'), 'at most 32767'],
  [{ ...disk(32_768, 'UltraSSD_LRS'), ultraSSDCapability: 'Disabled' }, 'while ultraSSDCapability'],
  [{ availabilitySet: 'a', zone: '1' }, 'combined with zone'],
  [{ availabilitySet: 'a', spotVMOptions: {} }, 'combined with spotVMOptions'],
  [{ spotVMOptions: { maxPrice: '0' } }, 'must be above 0'],
  [{ spotVMOptions: {}, capacityReservationGroupID: '/subscriptions/s' }, 'a spot VM cannot'],
  [{ sshPublicKey: 'ssh-rsa not-encoded' }, 'encoded in base64'],
])('refuses %j', (fields, error) => {
  expect(admit(machineSet({ ...azureValue, ...fields })).errors).toEqual([expect.stringContaining(error)]);
});

test("counts the Infrastructure's tags too", () => {
  const tags = Object.fromEntries(Array.from({ length: 45 }, (_, index) => [`t${index}`, 'x']));
  const errorsWith = (key) =>
    admit(machine({ ...azureValue, tags }), {
      infrastructure: { platformStatus: { azure: { resourceTags: [{ key, value: 'y' }] } } },
    }).errors;
  expect(errorsWith('T0')).toEqual([]);
  expect(errorsWith('another')).toEqual([expect.stringContaining('there are 46')]);
});
