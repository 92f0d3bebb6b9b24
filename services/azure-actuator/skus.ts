import type { ResourceSku } from '@azure/arm-compute';
import { inStep } from '../../libs/cloud-call/call-context.js';
import { CloudFailure } from '../../libs/cloud-call/failure.js';
import type { Capacity } from '../../libs/gen/drover/v1/actuator.js';
import { ErrorClass } from '../../libs/gen/drover/v1/cloud.js';
import type { Arm } from './account/accounts.js';
import type { Catalog, Size } from './account/subscription.js';
import { REASONS } from './reasons.js';
import { readAll } from './sdk/calls.js';
import { diagnose } from './sdk/diagnosis.js';
import { nextLinkOf } from './sdk/policy.js';

/** Every location has at least this many. */
const USUAL_FAULT_DOMAINS = 2;

export async function sizeOf(arm: Arm, location: string, vmSize: string): Promise<Size> {
  const name = vmSize.toLowerCase();
  const error = {
    errorClass: ErrorClass.INVALID,
    code: 'InstanceTypeNotFound',
    message: `${location} has no VM size ${vmSize}`,
  };
  const unknown = new CloudFailure({ ...error, diagnosis: diagnose(error) });
  // The size may be newer than the list.
  if (!arm.catalogs.lastKnown(location)?.has(name)) arm.catalogs.forget(location);

  const catalog = await arm.catalogs.get(location, () => {
    let found = false;
    // A list that ends without the size makes its last call a failure, so that it is counted (P1).
    const judge = (page: unknown) => {
      found ||= catalogOf((page as { value: ResourceSku[] }).value).has(name);
      return found || nextLinkOf(page) ? undefined : unknown;
    };
    return inStep({ failureReason: REASONS.skus, judge }, async () =>
      catalogOf(await readSkus(arm, location)),
    );
  });
  // Another size's look-up was in flight. This one makes its own.
  return catalog.get(name) ?? sizeOf(arm, location, vmSize);
}

export function readSkus(arm: Arm, location: string): Promise<ResourceSku[]> {
  return readAll(arm.compute.resourceSkus.list({ filter: `location eq '${location}'` }));
}

function catalogOf(skus: ResourceSku[]): Catalog {
  const aligned = skus.find(
    ({ resourceType, name }) => resourceType === 'availabilitySets' && name === 'Aligned',
  );
  const faultDomains =
    Number(capabilityOf(aligned, 'MaximumPlatformFaultDomainCount')) || USUAL_FAULT_DOMAINS;
  const sizes = skus.filter(({ resourceType }) => resourceType === 'virtualMachines');
  return new Map(sizes.map((sku) => [sku.name?.toLowerCase() ?? '', sizeFrom(sku, faultDomains)]));
}

export function sizeFrom(sku: ResourceSku, faultDomains = USUAL_FAULT_DOMAINS): Size {
  return {
    capacity: capacityOf(sku),
    family: sku.family ?? '',
    zones: (sku.locationInfo ?? []).flatMap(({ zones = [] }) => zones).sort(),
    restrictions: (sku.restrictions ?? []).map(({ type, reasonCode, restrictionInfo }) => ({
      reason: reasonCode ?? 'NotAvailableForSubscription',
      zones: type === 'Zone' ? (restrictionInfo?.zones ?? []) : undefined,
    })),
    capabilities: new Map(sku.capabilities?.map(({ name = '', value = '' }) => [name, value])),
    acceleratedNetworking: capabilityOf(sku, 'AcceleratedNetworkingEnabled')?.toLowerCase() === 'true',
    faultDomains,
  };
}

function capacityOf(sku: ResourceSku): Capacity {
  const number = (name: string) => Number(capabilityOf(sku, name)) || 0;
  return {
    vcpus: number('vCPUs'),
    memoryMib: Math.round(number('MemoryGB') * 1024),
    gpus: number('GPUs'),
    architecture: capabilityOf(sku, 'CpuArchitectureType') === 'Arm64' ? 'arm64' : 'amd64',
  };
}

function capabilityOf(sku: ResourceSku | undefined, wanted: string): string | undefined {
  return sku?.capabilities?.find(({ name }) => name === wanted)?.value;
}
