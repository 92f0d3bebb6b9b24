import { listAt, objectAt, textAt, valueAt } from '../../util/json.js';
import type { MachineRules } from '../cloud.js';
import { AZURE_SPEC_KIND } from './provider-spec.js';
import { sizeNeedsOf } from './sizes.js';

export const AZURE_ABSENT_STATE = 'Deleted';

/** A gallery image with no version stands for its latest. */
const LATEST_IN_GALLERY = /\/Microsoft\.Compute\/galleries\/[^/]+\/images\/[^/]+(\/versions\/latest)?$/i;

const DRIVER_ZONE = 'topology.disk.csi.azure.com/zone';

export const machine: MachineRules = {
  specKind: AZURE_SPEC_KIND,
  providerStatus: {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'AzureMachineProviderStatus',
    idField: 'vmId',
    stateField: 'vmState',
    createdCondition: 'MachineCreated',
  },
  eventReasons: { created: 'Created', updated: 'Updated', deleted: 'Deleted' },
  absentState: AZURE_ABSENT_STATE,
  billedWhileStopped: ['Stopping', 'Stopped'],
  regionOf: (value) => textAt(value, 'location').toLowerCase(),
  instanceTypeOf: (value) => textAt(value, 'vmSize'),
  tenancyOf: () => 'default',
  launchSize: 1,
  instanceTypeField: 'vmSize',
  sizeNeedsOf,
  imageQueryOf(value) {
    const id = textAt(value, 'image', 'resourceID');
    const floats = id
      ? LATEST_IN_GALLERY.test(id)
      : textAt(value, 'image', 'version').toLowerCase() === 'latest';
    return floats ? objectAt(value, 'image') : undefined;
  },
  defaultedFields: [
    ['vmSize'],
    ['location'],
    ['image'],
    ['vnet'],
    ['subnet'],
    ['credentialsSecret', 'name'],
    ['credentialsSecret', 'namespace'],
  ],
  // A list is replaced whole, so no merge keeps a disk's lun.
  checkUpdate(value, stored, report, refuse) {
    const luns = new Map(
      listAt(stored, 'dataDisks').map((disk) => [textAt(disk, 'nameSuffix'), valueAt(disk, 'lun')]),
    );
    listAt(value, 'dataDisks').forEach((disk, index) => {
      const lun = luns.get(textAt(disk, 'nameSuffix'));
      if (lun && (valueAt(disk, 'lun') ?? '') === '') refuse(report.at('dataDisks', index, 'lun'), lun);
    });
  },
  nodeOf(value, region) {
    const number = textAt(value, 'zone');
    const zone = number && region && `${region}-${number}`;
    return {
      zone,
      driverLabels: { [DRIVER_ZONE]: zone },
      system: textAt(value, 'osDisk', 'osType') === 'Windows' ? 'windows' : undefined,
      spot: Boolean(value.spotVMOptions),
      rootDiskGib: valueAt(value, 'osDisk', 'diskSizeGB'),
    };
  },
  inTreeDisks: {
    provisioner: 'kubernetes.io/azure-disk',
    field: 'azureDisk',
    idField: 'diskURI',
    driver: 'disk.csi.azure.com',
  },
  poolLabels: [DRIVER_ZONE, 'agentpool', 'kubernetes.azure.com/agentpool'],
  drift: {
    setWhenEmpty: ['spotVMOptions', 'natRule'],
    unsetWhenFalse: ['publicIP', 'acceleratedNetworking'],
    caseless: ['location', 'resourceGroup', 'networkResourceGroup', 'vmSize', 'resourceID', 'vnet'],
  },
};
