import { type JsonObject, listAt, textAt, valueAt } from '../../util/json.js';
import type { SizeNeeds } from '../suitability.js';

export function sizeNeedsOf(value: JsonObject): SizeNeeds {
  const devices = listAt(value, 'blockDevices');
  const isEncrypted = (device: unknown) =>
    valueAt(device, 'ebs', 'encrypted') ||
    textAt(device, 'ebs', 'kmsKey', 'id') ||
    textAt(device, 'ebs', 'kmsKey', 'arn');
  const ties = {
    capacityReservationId: textAt(value, 'capacityReservationId'),
    marketType: value.marketType === 'CapacityBlock',
    'placement.tenancy': textAt(value, 'placement', 'tenancy') === 'host',
  };
  return {
    features: {
      efa: value.networkInterfaceType === 'EFA',
      confidential: textAt(value, 'cpuOptions', 'confidentialCompute').startsWith('AMD'),
      'encrypted-disks': devices.some(isEncrypted),
      'local-disks': devices.some((device) => textAt(device, 'virtualName')),
    },
    likelyFeatures: {
      'cluster-placement': textAt(value, 'placementGroupName') && !value.placementGroupPartition,
    },
    maxHourly: Number(textAt(value, 'spotMarketOptions', 'maxPrice')) || undefined,
    tiedBy: Object.entries(ties).find(([, tied]) => tied)?.[0],
  };
}
