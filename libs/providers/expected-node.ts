// What a providerSpec says of the Node that its VM will be.

import { Label, NodeLabel } from '../schema/well-known.js';
import type { JsonObject } from '../util/json.js';
import { cloudOf } from './clouds.js';

interface ExpectedNode {
  /** Those that the cloud's provider and its disk driver give. */
  labels: Record<string, string>;
  /** Its operating system, if the providerSpec tells. */
  system?: string;
  rootDiskGib?: number;
}

/** `seen` tells where an earlier VM of this providerSpec ran, for one that leaves it to the subnet or the credentials. */
export function expectedNodeOf(
  value: JsonObject,
  seen: { region?: string; zone?: string } = {},
): ExpectedNode {
  const { machine } = cloudOf(value);
  const region = machine.regionOf(value) || seen.region || '';
  const instanceType = machine.instanceTypeOf(value);
  const { zone, driverLabels, system, spot, rootDiskGib } = machine.nodeOf(value, region, seen.zone ?? '');
  const wellKnown = {
    [NodeLabel.region]: region,
    'failure-domain.beta.kubernetes.io/region': region,
    [NodeLabel.zone]: zone,
    'failure-domain.beta.kubernetes.io/zone': zone,
    [NodeLabel.instanceType]: instanceType,
    'beta.kubernetes.io/instance-type': instanceType,
  };
  return {
    labels: {
      ...Object.fromEntries(Object.entries(wellKnown).filter(([, text]) => text)),
      ...driverLabels,
      ...(spot && { [Label.interruptible]: '' }),
    },
    ...(system && { system }),
    rootDiskGib: typeof rootDiskGib === 'number' && rootDiskGib > 0 ? rootDiskGib : undefined,
  };
}
