import { AZURE_SPEC_KIND, DEFAULT_SECRET } from '../../libs/providers/azure/provider-spec.js';
import type { Report } from '../../libs/schema/report.js';
import type { AzureConfig, AzureMachines } from './azure-schema.js';
import { type Choices, Draft, distinct, overlay, resourceTagsOf, USER_DATA_SECRET } from './draft.js';

const DEFAULT_SIZES = { amd64: 'Standard_D4s_v3', arm64: 'Standard_D4ps_v5' };
const DEFAULT_DISK = { diskSizeGB: 128, diskType: 'Premium_LRS' };

type Platform = AzureConfig['platform']['azure'];

export function draftAzure(config: AzureConfig, choices: Choices, report: Report): Draft {
  const { azure } = config.platform;
  const { region: location, defaultMachinePlatform: defaults } = azure;
  const draft = new Draft(config, location, choices, report);
  const resourceGroup = azure.resourceGroupName || `${draft.id}-rg`;
  const network = azure.virtualNetwork
    ? existingNetwork(azure, resourceGroup, draft)
    : newNetwork(azure, resourceGroup, draft);

  draft.needed.add(`the secret ${draft.namespace}/${DEFAULT_SECRET}, with credentials for Azure`);
  draft.addInfrastructure('Azure', {
    resourceGroupName: resourceGroup,
    networkResourceGroupName: network.networkResourceGroup,
    cloudName: azure.cloudName || undefined,
    armEndpoint: azure.armEndpoint || undefined,
    resourceTags: resourceTagsOf(azure.userTags),
  });
  if (!azure.virtualNetwork) {
    const { cidr } = draft.machineNetwork();
    draft.addNetwork({
      cidr,
      credentialsSecret: { name: DEFAULT_SECRET },
      azure: { location, resourceGroup },
    });
  }

  for (const pool of draft.workerPools(config.compute)) {
    const own = pool.platform?.azure;
    const settings = {
      ...overlay(defaults, own),
      osDisk: overlay(defaults?.osDisk, own?.osDisk),
      osImage: overlay(defaults?.osImage, own?.osImage),
    };
    const image = imageOf(settings, draft);
    if (!image && (pool.architecture === 'arm64' || settings.settings))
      pool.at.error('needs an osImage or --image, since the default image is for plain amd64 VMs');
    const vmSize = draft.instanceType(settings.type, DEFAULT_SIZES[pool.architecture]);
    const shared = {
      kind: AZURE_SPEC_KIND,
      vmSize,
      location,
      resourceGroup,
      ...network,
      image,
      ...settingsOf(settings, draft),
    };
    const zones = distinct(choices.zones ?? settings.zones ?? ['']);
    if (zones.some((zone) => !/^\d*$/.test(zone)))
      pool.at.error('--zones must be numbers on Azure, such as 1,2,3');
    if (zones.includes(''))
      draft.assumed.add(
        "no zone, which every location allows; set the pool's zones or --zones to spread the workers",
      );
    draft.addMachineSets(
      pool,
      zones.map((zone) => ({
        suffix: `${location}${zone}`,
        providerSpec: { ...shared, zone: zone || undefined },
      })),
    );
  }
  return draft;
}

function newNetwork(azure: Platform, networkResourceGroup: string, { id, report }: Draft) {
  for (const key of ['networkResourceGroupName', 'computeSubnet', 'subnets'] as const)
    if (azure[key]?.length)
      report.at('platform', 'azure', key).warn('it is only for an existing virtualNetwork');
  return { networkResourceGroup, vnet: `${id}-vnet`, subnet: `${id}-worker-subnet` };
}

function existingNetwork(azure: Platform, resourceGroup: string, draft: Draft) {
  const { networkResourceGroupName: networkResourceGroup, virtualNetwork: vnet } = azure;
  const at = draft.report.at('platform', 'azure');
  const [first, ...others] = azure.subnets?.filter(({ role }) => role === 'node') ?? [];
  const subnet = azure.computeSubnet || first?.name;
  if (!networkResourceGroup) at.at('networkResourceGroupName').error('is required with virtualNetwork');
  if (!subnet)
    at.at('computeSubnet').error(
      'is required with virtualNetwork, unless subnets has one with the role node',
    );
  if (others.length > 0)
    draft.warnings.add(`all workers go into the subnet ${subnet}, of the several with the role node`);
  draft.needed.add(
    `the subnet ${subnet} of ${vnet} in the group ${networkResourceGroup}, so no Network is printed`,
  );
  draft.needed.add(`the resource group ${resourceGroup}`);
  draft.skipMachineNetwork();
  return { networkResourceGroup, vnet, subnet };
}

function imageOf(
  { osImage: { plan, ...marketplace } = {} }: AzureMachines,
  draft: Draft,
): object | undefined {
  const { image } = draft.choices;
  if (image?.startsWith('/')) return { resourceID: image };
  if (image) {
    const [publisher, offer, sku, version, ...rest] = image.split(':');
    if (!version || rest.length > 0)
      draft.report.error('--image must be a resource id, or publisher:offer:sku:version');
    return { publisher, offer, sku, version };
  }
  if (Object.keys(marketplace).length > 0)
    return { ...marketplace, type: plan === 'NoPurchasePlan' ? 'MarketplaceNoPlan' : 'MarketplaceWithPlan' };
  draft.assumed.add(
    "the Machine API's default marketplace image; set the pool's osImage or --image for another",
  );
  return undefined;
}

function settingsOf(machines: AzureMachines, draft: Draft) {
  const { encryptionAtHost, settings, ultraSSDCapability, vmNetworkingType } = machines;
  const { diskSizeGB, diskType, diskEncryptionSet, securityProfile } = {
    ...DEFAULT_DISK,
    ...machines.osDisk,
  };
  const [identity] = machines.identity?.userAssignedIdentities ?? [];
  if (identity)
    draft.needed.add(`the managed identity ${identity.name} in the group ${identity.resourceGroup}`);
  else if (machines.identity?.type !== 'None')
    draft.assumed.add("no managed identity; set the pool's identity if nodes call Azure");
  return {
    osDisk: {
      osType: 'Linux',
      diskSizeGB,
      managedDisk: {
        storageAccountType: diskType,
        diskEncryptionSet: encryptionSetOf(diskEncryptionSet),
        securityProfile: securityProfile && {
          ...securityProfile,
          diskEncryptionSet: encryptionSetOf(securityProfile.diskEncryptionSet),
        },
      },
    },
    managedIdentity:
      identity && idOf(identity.subscription, identity, 'Microsoft.ManagedIdentity/userAssignedIdentities'),
    securityProfile: encryptionAtHost || settings ? { encryptionAtHost, settings } : undefined,
    ultraSSDCapability,
    acceleratedNetworking: vmNetworkingType && vmNetworkingType === 'Accelerated',
    credentialsSecret: { name: DEFAULT_SECRET, namespace: draft.namespace },
    userDataSecret: { name: USER_DATA_SECRET },
  };
}

interface Named {
  name: string;
  resourceGroup: string;
}

const idOf = (subscription: string, { resourceGroup, name }: Named, type: string) =>
  `/subscriptions/${subscription}/resourceGroups/${resourceGroup}/providers/${type}/${name}`;

const encryptionSetOf = (set: (Named & { subscriptionId: string }) | undefined) =>
  set && { id: idOf(set.subscriptionId, set, 'Microsoft.Compute/diskEncryptionSets') };
