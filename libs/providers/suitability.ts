// Whether an instance type can stand in for the one that a providerSpec names.
import type { Shape } from '../gen/drover/v1/offerings.js';
import { type Feature, hasFeature } from './features.js';

/** What a providerSpec asks of any size. */
export interface SizeNeeds {
  /** Those that hold are needed. */
  features: Partial<Record<Feature, unknown>>;
  /** Needed only if the template's own type has them, since the providerSpec does not tell. */
  likelyFeatures?: Partial<Record<Feature, unknown>>;
  dataDisks?: number;
  ephemeralDiskGib?: number;
  /** The highest spot price that it accepts. */
  maxHourly?: number;
  /** The field that ties it to its own type. */
  tiedBy?: string;
}

const LACKS: Partial<Record<Feature, string>> = {
  bios: 'it cannot boot a BIOS (generation 1) image',
  uefi: 'it cannot boot a UEFI (generation 2) image',
  'local-disks': 'it has no instance store',
  'encrypted-disks': 'it cannot attach encrypted disks',
  'premium-disks': 'it has no premium storage',
  'ultra-disks': 'it cannot attach Ultra Disks',
  'ephemeral-os-disk': 'it has no ephemeral OS disk',
  'encryption-at-host': 'it has no encryption at host',
  'trusted-launch': 'it has no trusted launch',
  confidential: 'it cannot be a confidential VM',
  'accelerated-networking': 'it has no accelerated networking',
  efa: 'it has no EFA',
  'cluster-placement': 'it cannot join a cluster placement group',
};

const DEMANDS: [Feature, string][] = [
  ['needs-nvme', 'it needs an image with NVMe drivers'],
  ['needs-ena', 'it needs an image with the ENA driver'],
  ['needs-confidential', 'it runs only confidential VMs'],
];

const FIRMWARE: Feature[] = ['bios', 'uefi'];

const held = (features: SizeNeeds['features'] = {}) =>
  (Object.keys(features) as Feature[]).filter((feature) => features[feature]);

/** All that is known of the image is that `own`, the template's type, boots it. Undefined if `shape` suits. */
export function whyUnsuitable(shape: Shape, own: Shape, needs: SizeNeeds): string | undefined {
  if (needs.tiedBy) return `${needs.tiedBy} ties the template to its own type`;
  if (shape.architecture !== own.architecture)
    return `it is ${shape.architecture}, and the image is ${own.architecture}`;
  const stated = held(needs.features);
  const firmware = FIRMWARE.some((each) => stated.includes(each)) ? [] : FIRMWARE;
  const inferred = [...firmware, ...held(needs.likelyFeatures)].filter((each) => hasFeature(own, each));
  const lacked = [...stated, ...inferred].find((feature) => !hasFeature(shape, feature));
  if (lacked) return LACKS[lacked] ?? `it lacks ${lacked}`;
  const demand = DEMANDS.find(([feature]) => hasFeature(shape, feature) && !hasFeature(own, feature));
  if (demand) return demand[1];
  if ((shape.maxDataDisks ?? Number.POSITIVE_INFINITY) < (needs.dataDisks ?? 0))
    return 'it takes too few data disks';
  return (shape.ephemeralDiskGib ?? Number.POSITIVE_INFINITY) < (needs.ephemeralDiskGib ?? 0)
    ? 'its own storage is too small for the ephemeral OS disk'
    : undefined;
}
