import { describe, expect, test } from 'vitest';
import { awsProviderSpecSchema } from '../../providers/aws/provider-spec.js';
import { placementOf } from '../../providers/placement.js';
import { type JsonObject, objectAt } from '../../util/json.js';
import { admit, admitted, awsValue, azureValue, machine } from '../manifests.fixture.js';

const admittedValue = (value: JsonObject) => objectAt(admitted(machine(value)).spec, 'providerSpec', 'value');

describe('AWS', () => {
  const host = (dedicatedHost?: JsonObject) => ({
    placement: { region: 'eu-west-1', tenancy: 'host', host: { affinity: 'DedicatedHost', dedicatedHost } },
  });
  const reservation = 'cr-0123456789abcdef0';

  test('defaults the size and user data, but not the credentials', () => {
    const value = admittedValue({ ...awsValue, instanceType: '' });
    expect(placementOf(value, 'ns')).toMatchObject({
      provider: 'aws',
      region: 'eu-west-1',
      instanceType: 'm5.large',
    });
    expect(value.userDataSecret).toEqual({ name: 'worker-user-data' });
    expect(value).not.toHaveProperty('credentialsSecret');
    expect(awsProviderSpecSchema.parse(value)).toEqual(value);
  });

  test('reads scalars as text', () => {
    const value = admittedValue({
      ...awsValue,
      spotMarketOptions: { maxPrice: 0.07 },
      tags: [{ name: 'a', value: true }],
    });
    expect(value).toMatchObject({ spotMarketOptions: { maxPrice: '0.07' }, tags: [{ value: 'true' }] });
  });

  test.each<JsonObject>([
    { ami: { id: 'not an id' } },
    { ami: { filters: [{ name: 'name', values: ['os-*'] }] } },
    { placement: { region: 'xx-nowhere-9', tenancy: '' } },
    { marketType: 'CapacityBlock', capacityReservationId: reservation },
    {
      blockDevices: [
        { ebs: { volumeType: 'gp3', throughputMib: 500 } },
        { deviceName: '/dev/xvdb', ebs: {} },
      ],
    },
    host({ id: 'h-01234567' }),
  ])('accepts %j', (fields) => {
    expect(admit(machine({ ...awsValue, ...fields }))).toMatchObject({ errors: [], warnings: [] });
  });

  test.each<[JsonObject, string]>([
    [{ ami: {} }, 'ami: needs an id or filters'],
    [{ kind: 'GCPMachineProviderSpec' }, 'kind: must be AWSMachineProviderConfig or'],
    [{ placement: null }, 'placement.region: is required'],
    [{ placement: { region: 'example.com/' } }, 'placement.region: must be a region name'],
    [{ credentialsSecret: { name: '../x' } }, 'credentialsSecret.name: must be'],
    [{ tags: [{ name: 'a', value: 2 ** 60 }] }, 'put the value in quotes'],
    [host({ allocationStrategy: 'Dynamic' }), 'does not allocate dedicated hosts'],
    [host({}), 'dedicatedHost.id: is required'],
    [host(), 'dedicatedHost: is required'],
    [{ blockDevices: [{ ebs: {} }, { ebs: {} }] }, 'blockDevices.1.deviceName: is required'],
    [{ blockDevices: [{ ebs: { volumeType: 'gp2', throughputMib: 200 } }] }, 'only for the volumeType gp3'],
    [{ blockDevices: [{ ebs: { volumeType: 'gp3', throughputMib: 50 } }] }, 'from 125 to 2000'],
    [{ loadBalancers: [{ name: 'a', type: 'application' }] }, 'must be one of classic, network'],
    [{ marketType: 'OnDemand', spotMarketOptions: {} }, 'cannot be combined with spotMarketOptions'],
    [{ marketType: 'CapacityBlock' }, 'capacityReservationId: is required'],
    [{ spotMarketOptions: {}, capacityReservationId: reservation }, 'cannot use a capacity reservation'],
    [{ placementGroupPartition: 2 }, 'needs placementGroupName'],
    [{ cpuOptions: {} }, 'confidentialCompute: is required'],
  ])('refuses %j', (fields, error) => {
    expect(admit(machine({ ...awsValue, ...fields })).errors).toEqual([expect.stringContaining(error)]);
  });

  test.each<[JsonObject, string]>([
    [{ subnet: null }, 'no subnet is named'],
    [{ securityGroups: [] }, 'no security group is named'],
    [{ iamInstanceProfile: null }, 'no instance profile'],
    [{ tags: [{ name: 'a' }, { name: 'a' }] }, 'the first one wins'],
    [{ apiVersion: 'example.com/v1' }, 'is unexpected'],
  ])('warns of %j', (fields, warning) => {
    expect(admit(machine({ ...awsValue, ...fields }))).toMatchObject({
      errors: [],
      warnings: [expect.stringContaining(warning)],
    });
  });
});

describe('Azure', () => {
  const disk = { nameSuffix: 'a', diskSizeGB: 4, lun: 0, deletionPolicy: 'Delete' };
  const confidential = (uefiSettings: JsonObject) => ({
    osDisk: {
      diskSizeGB: 64,
      managedDisk: { securityProfile: { securityEncryptionType: 'DiskWithVMGuestState' } },
    },
    securityProfile: { settings: { securityType: 'ConfidentialVM', confidentialVM: { uefiSettings } } },
  });

  test('defaults the network, image and credentials', () => {
    const value = admittedValue({ ...azureValue, zone: 3, spotVMOptions: {} });
    expect(value).toMatchObject({
      zone: '3',
      vnet: 'herd-vnet',
      image: { offer: 'aro4' },
      spotVMOptions: {},
    });
    expect(placementOf(value, 'ns').credentials).toEqual({
      namespace: 'openshift-machine-api',
      name: 'azure-cloud-credentials',
    });
  });

  test('accepts a confidential VM, with the gallery image', () => {
    const fields = confidential({ secureBoot: 'Enabled', virtualizedTrustedPlatformModule: 'Enabled' });
    expect(admittedValue({ ...azureValue, ...fields }).image).toEqual({
      resourceID: expect.stringContaining('herd-gen2'),
    });
  });

  test.each<[JsonObject, string]>([
    [{ location: 'west/europe' }, 'must be a location name'],
    [{ vnet: 'net' }, 'subnet: is required'],
    [{ image: { resourceID: '/x', sku: 's' } }, 'image.sku: cannot be combined'],
    [{ image: { publisher: 'p', offer: 'o', sku: 's' } }, 'image.version: is required'],
    [{ osDisk: { diskSizeGB: 64, diskSettings: { ephemeralStorageLocation: 'Local' } } }, 'must be ReadOnly'],
    [{ dataDisks: [disk, { ...disk, nameSuffix: 'b' }] }, 'the same lun'],
    [{ dataDisks: [{ ...disk, nameSuffix: 'x'.repeat(77) }] }, 'at most 80'],
    [{ tags: { Team: 'a', team: 'b' } }, 'only in letter case'],
    [{ diagnostics: { boot: { storageAccountType: 'CustomerManaged' } } }, 'customerManaged: is required'],
    [{ securityProfile: { settings: { securityType: 'TrustedLaunch' } } }, 'trustedLaunch: is required'],
    [confidential({ virtualizedTrustedPlatformModule: 'Enabled' }), 'secureBoot: must be Enabled'],
  ])('refuses %j', (fields, error) => {
    expect(admit(machine({ ...azureValue, ...fields })).errors).toEqual([expect.stringContaining(error)]);
  });
});
