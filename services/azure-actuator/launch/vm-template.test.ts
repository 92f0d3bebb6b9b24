import { expect, it } from 'vitest';
import { azureProviderSpecSchema } from '../../../libs/providers/azure/provider-spec.js';
import { azureProviderSpec } from '../../../test/support/manifests.js';
import { availabilitySetNameOf, vmNameOf } from './names.js';
import { vmTemplateOf } from './vm-template.js';

const IN_GROUP = '/subscriptions/s/resourceGroups/g/providers';
const marketplace = { publisher: 'p', offer: 'o', sku: 'k', version: '1' };
const set = { id: '/sets/a' };
const uefi = (secureBoot, virtualizedTrustedPlatformModule) => ({
  uefiSettings: { secureBoot, virtualizedTrustedPlatformModule },
});

const templateOf = (overrides) =>
  JSON.parse(
    JSON.stringify(
      vmTemplateOf(azureProviderSpecSchema.parse(azureProviderSpec(overrides)), {
        subscription: 's',
        group: 'g',
      }),
    ),
  );

it.each([
  [
    { image: { resourceID: '/resourceGroups/x/i' } },
    { storageProfile: { imageReference: { id: '/subscriptions/s/resourceGroups/x/i' } } },
  ],
  [
    { image: { resourceID: '/subscriptions/t/i' } },
    { storageProfile: { imageReference: { id: '/subscriptions/t/i' } } },
  ],
  [
    { image: { ...marketplace, type: 'MarketplaceWithPlan' } },
    { plan: { publisher: 'p', product: 'o', name: 'k' } },
  ],
  [
    { availabilitySet: 'mine' },
    { availabilitySet: { id: `${IN_GROUP}/Microsoft.Compute/availabilitySets/mine` } },
  ],
  [
    { managedIdentity: 'me' },
    {
      identity: {
        type: 'UserAssigned',
        userAssignedIdentities: { [`${IN_GROUP}/Microsoft.ManagedIdentity/userAssignedIdentities/me`]: {} },
      },
    },
  ],
  [
    { spotVMOptions: { maxPrice: '70m' } },
    { priority: 'Spot', evictionPolicy: 'Delete', billingProfile: { maxPrice: 0.07 } },
  ],
  [{ spotVMOptions: { maxPrice: '-1' } }, { billingProfile: { maxPrice: -1 } }],
  [{ spotVMOptions: { maxPrice: '5e-2' } }, { billingProfile: { maxPrice: 0.05 } }],
  [
    { capacityReservationGroupID: '/subscriptions/s' },
    { capacityReservation: { capacityReservationGroup: { id: '/subscriptions/s' } } },
  ],
  [
    {
      diagnostics: {
        boot: {
          storageAccountType: 'CustomerManaged',
          customerManaged: { storageAccountURI: 'https://logs.test' },
        },
      },
    },
    { diagnosticsProfile: { bootDiagnostics: { enabled: true, storageUri: 'https://logs.test' } } },
  ],
  [
    {
      securityProfile: {
        encryptionAtHost: true,
        settings: { securityType: 'TrustedLaunch', trustedLaunch: uefi('Enabled') },
      },
    },
    {
      securityProfile: {
        encryptionAtHost: true,
        securityType: 'TrustedLaunch',
        uefiSettings: { secureBootEnabled: true, vTpmEnabled: false },
      },
    },
  ],
  [
    {
      securityProfile: {
        settings: { securityType: 'ConfidentialVM', confidentialVM: uefi('Disabled', 'Enabled') },
      },
      osDisk: {
        diskSizeGB: 64,
        managedDisk: {
          securityProfile: { securityEncryptionType: 'VMGuestStateOnly', diskEncryptionSet: set },
        },
      },
    },
    {
      securityProfile: { securityType: 'ConfidentialVM', uefiSettings: { vTpmEnabled: true } },
      storageProfile: {
        osDisk: {
          managedDisk: {
            securityProfile: { securityEncryptionType: 'VMGuestStateOnly', diskEncryptionSet: set },
          },
        },
      },
    },
  ],
  [
    {
      osDisk: {
        diskSizeGB: 64,
        cachingType: 'ReadOnly',
        diskSettings: { ephemeralStorageLocation: 'Local' },
        managedDisk: { diskEncryptionSet: set },
      },
    },
    {
      storageProfile: {
        osDisk: {
          caching: 'ReadOnly',
          diffDiskSettings: { option: 'Local' },
          deleteOption: 'Delete',
          managedDisk: { diskEncryptionSet: set },
        },
      },
    },
  ],
  [
    {
      dataDisks: [
        {
          nameSuffix: 'd',
          diskSizeGB: 4,
          deletionPolicy: 'Detach',
          managedDisk: { storageAccountType: 'UltraSSD_LRS' },
        },
      ],
    },
    {
      additionalCapabilities: { ultraSSDEnabled: true },
      storageProfile: { dataDisks: [{ lun: 0, createOption: 'Empty', deleteOption: 'Detach' }] },
    },
  ],
  [{ ultraSSDCapability: 'Disabled' }, { additionalCapabilities: { ultraSSDEnabled: false } }],
])('%j', (overrides, expected) => {
  expect(templateOf(overrides)).toMatchObject(expected);
});

it('sends nothing for what is empty or switched off', () => {
  const template = templateOf({
    zone: '',
    availabilitySet: '',
    managedIdentity: '',
    capacityReservationGroupID: '',
    diagnostics: {},
    image: { ...marketplace, type: 'MarketplaceNoPlan' },
    securityProfile: {
      settings: { securityType: 'TrustedLaunch', trustedLaunch: uefi('Disabled', 'Disabled') },
    },
  });
  expect(Object.keys(template)).toEqual(['location', 'hardwareProfile', 'storageProfile']);
});

it('a salted name differs by its salt, and still fits', () => {
  expect(vmNameOf('worker', '', 15)).toBe('worker');
  expect(vmNameOf('a-windows-node1', 'x', 15)).toMatch(/^a-windows-[0-9a-f]{5}$/);
  expect(vmNameOf('worker', 'x', 64)).not.toBe(vmNameOf('worker', 'y', 64));
});

it("an availability set's name holds the cluster id once", () => {
  expect(['c1-pool', 'pool'].map((name) => availabilitySetNameOf('c1', name))).toEqual([
    'c1-pool-as',
    'c1_pool-as',
  ]);
  expect(availabilitySetNameOf('c1', 'x'.repeat(90))).toHaveLength(80);
});
