/** What an instance type can do or demands, where that decides whether it suits a providerSpec or an image. */
export type Feature =
  | 'on-demand'
  | 'spot'
  /** Boots an image of this firmware. Hyper-V's generation 1 is BIOS, and 2 is UEFI. */
  | 'bios'
  | 'uefi'
  /** The image must have drivers for these. */
  | 'needs-nvme'
  | 'needs-ena'
  | 'metal'
  /** Its vCPUs cannot be used in full for long. */
  | 'burstable'
  | 'local-disks'
  | 'encrypted-disks'
  | 'premium-disks'
  | 'ultra-disks'
  | 'ephemeral-os-disk'
  | 'encryption-at-host'
  | 'trusted-launch'
  | 'confidential'
  /** It runs nothing but confidential VMs. */
  | 'needs-confidential'
  | 'accelerated-networking'
  | 'efa'
  | 'cluster-placement';

/** The names of those that hold, as a shape lists them. */
export function featuresOf(holds: Partial<Record<Feature, unknown>>): string[] {
  return Object.entries(holds)
    .flatMap(([feature, has]) => (has ? feature : []))
    .sort();
}

export const hasFeature = ({ features }: { features: string[] }, feature: Feature) =>
  features.includes(feature);
