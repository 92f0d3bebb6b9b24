import { allFinished } from '../../../libs/cloud-call/failure.js';
import { invalidSpec, parseSpec } from '../../../libs/cloud-call/inputs.js';
import { readUserData } from '../../../libs/cloud-call/user-data.js';
import type { Blueprint, Resolved } from '../../../libs/gen/drover/v1/actuator.js';
import { MAX_NAME, publicKeyOf } from '../../../libs/providers/azure/limits.js';
import {
  type AzureProviderSpec,
  azureProviderSpecSchema,
} from '../../../libs/providers/azure/provider-spec.js';
import type { Target } from '../account/accounts.js';
import type { AzurePlatform } from '../account/clouds.js';
import type { Size } from '../account/subscription.js';
import { sizeOf } from '../skus.js';
import { sharedTags } from '../tags.js';
import { type FrozenRequest, footprintOf } from './frozen-request.js';
import { type Groups, lookUpNetwork } from './look-ups.js';
import { availabilitySetNameOf } from './names.js';
import { nicTemplateOf } from './network-bodies.js';
import { vmTemplateOf } from './vm-template.js';

const UPDATE_DOMAINS = 5;

export async function resolve(target: Target, blueprint: Blueprint): Promise<Resolved> {
  const spec = { ...parseSpec(azureProviderSpecSchema, blueprint), location: await target.location() };
  const { clusterId } = blueprint;
  const tags = sharedTags(spec.tags, target.platform, clusterId);
  const sshPublicKey = sshKeyOf(spec);
  const userDataSecret = { namespace: blueprint.namespace, name: spec.userDataSecret.name };
  await readUserData(target.secrets, userDataSecret);
  const { subscription, resourceGroup } = await target.credentials();
  const groups = groupsOf(spec, resourceGroup, target.platform, clusterId);

  const arm = await target.connect();
  const [network, size] = await allFinished([
    lookUpNetwork(arm, spec, groups),
    sizeOf(arm, spec.location, spec.vmSize),
  ]);
  checkSizeSuits(spec, size);

  const at = { subscription, group: groups.group };
  const availabilitySet = generatedSetOf(spec, blueprint, size);
  const request: FrozenRequest = {
    ...at,
    clusterId,
    tags,
    maxNameLength: maxNameLengthOf(spec, clusterId),
    vm: vmTemplateOf(spec, at, availabilitySet?.name),
    nic: nicTemplateOf(spec, network),
    publicIp: spec.publicIP ?? false,
    availabilitySet,
    sshPublicKey,
    userDataSecret,
  };
  return { requestJson: JSON.stringify(request), maxMembers: 1, footprint: footprintOf(request) };
}

export function checkSizeSuits(spec: AzureProviderSpec, size: Size): void {
  if (spec.acceleratedNetworking && !size.acceleratedNetworking)
    throw invalidSpec(`acceleratedNetworking: the size ${spec.vmSize} does not support it`);
}

export function groupsOf(
  spec: AzureProviderSpec,
  ofSecret: string,
  platform: AzurePlatform,
  clusterId: string,
): Groups {
  const ofCluster = platform.resourceGroupName || `${clusterId}-rg`;
  return {
    group: spec.resourceGroup || ofSecret || ofCluster,
    networkGroup: spec.networkResourceGroup || ofSecret || platform.networkResourceGroupName || ofCluster,
  };
}

/** Where zones cannot spread a set's VMs, fault domains do. */
function generatedSetOf(
  spec: AzureProviderSpec,
  { clusterId, machineSet }: Blueprint,
  size: Size,
): FrozenRequest['availabilitySet'] {
  if (spec.availabilitySet || spec.zone || spec.spotVMOptions || size.zones.length > 0 || !machineSet)
    return undefined;
  return {
    name: availabilitySetNameOf(clusterId, machineSet),
    body: {
      location: spec.location.toLowerCase(),
      sku: { name: 'Aligned' },
      platformFaultDomainCount: size.faultDomains,
      platformUpdateDomainCount: size.faultDomains === 1 ? 1 : UPDATE_DOMAINS,
    },
  };
}

function maxNameLengthOf({ osDisk, publicIP, dataDisks = [] }: AzureProviderSpec, clusterId: string): number {
  return Math.min(
    MAX_NAME[osDisk.osType ?? 'Linux'],
    ...(publicIP ? [MAX_NAME.publicIp - clusterId.length - 1] : []),
    ...dataDisks.map(({ nameSuffix }) => MAX_NAME.disk - nameSuffix.length - 1),
  );
}

export function sshKeyOf(spec: AzureProviderSpec): string {
  const key = publicKeyOf(spec);
  if (spec.sshPublicKey && !key)
    throw invalidSpec('sshPublicKey: must be an OpenSSH public key, encoded in base64');
  return key;
}
