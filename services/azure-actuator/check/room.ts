// How much of its quotas and subnets a subscription has left.

import { ifReadable, type Once } from '../../../libs/cloud-call/checks.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { notChecked } from '../../../libs/providers/aspects.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import type { Arm } from '../account/accounts.js';
import type { Size } from '../account/subscription.js';
import { idOf, keyOf } from '../ids.js';
import { readAll } from '../sdk/calls.js';

interface Room {
  arm: Arm;
  subscription: string;
  location: string;
  once: Once;
}

interface Usage {
  name?: { value?: string };
  currentValue?: number;
  limit?: number;
}

function supplyOf(usage: Usage | undefined, key: string, name: string, perMachine: number) {
  if (usage?.limit === undefined || usage.limit < 0) return notChecked(`Azure does not tell the ${name}`);
  return {
    key: key.toLowerCase(),
    name,
    free: usage.limit - Math.max(0, usage.currentValue ?? 0),
    perMachine,
  };
}

/** A spot VM counts only against the spot quota, and any other against both its family's and the region's. */
export async function quotasOf(
  { arm, subscription, location, once }: Room,
  spec: AzureProviderSpec,
  size: Size,
) {
  const among = (
    kind: string,
    list: () => AsyncIterable<Usage>,
    unit: string,
    names: string[],
    each: number,
  ) =>
    ifReadable(`the usage of ${unit}`, async () => {
      const usages = await once(['usages', kind], () => readAll(list()));
      return names.map((name) => {
        const usage = usages.find((one) => keyOf(one.name?.value) === keyOf(name));
        return supplyOf(
          usage,
          `${subscription}/${location}/${name}`,
          `${unit} of the quota ${name} in ${location}`,
          each,
        );
      });
    });
  const cores = spec.spotVMOptions ? ['lowPriorityCores'] : ['cores', size.family];
  const found = await allFinished([
    among('compute', () => arm.compute.usage.list(location), 'vCPUs', cores, size.capacity.vcpus),
    spec.publicIP
      ? among('network', () => arm.network.usages.list(location), 'addresses', ['PublicIPAddresses'], 1)
      : [],
  ]);
  return found.flat();
}

export function addressesOf({ arm, subscription, once }: Room, group: string, vnet: string, subnet: string) {
  return ifReadable(`the usage of ${vnet}`, async () => {
    const usages = await once(['usages', group, vnet], () =>
      readAll(arm.network.virtualNetworks.listUsage(group, vnet)),
    );
    const id = `${idOf({ subscription, group }, 'vnet', vnet)}/subnets/${subnet}`;
    return supplyOf(
      usages.find((each) => keyOf(each.id) === keyOf(id)),
      id,
      `addresses in ${subnet}`,
      1,
    );
  });
}
