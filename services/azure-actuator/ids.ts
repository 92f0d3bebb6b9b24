import { UserError } from '../../libs/util/errors.js';

export const TYPES = {
  vm: 'Microsoft.Compute/virtualMachines',
  disk: 'Microsoft.Compute/disks',
  availabilitySet: 'Microsoft.Compute/availabilitySets',
  nic: 'Microsoft.Network/networkInterfaces',
  publicIp: 'Microsoft.Network/publicIPAddresses',
  vnet: 'Microsoft.Network/virtualNetworks',
  securityGroup: 'Microsoft.Network/networkSecurityGroups',
  natGateway: 'Microsoft.Network/natGateways',
  identity: 'Microsoft.ManagedIdentity/userAssignedIdentities',
} as const;

export interface Group {
  subscription: string;
  group: string;
}

export interface Located extends Group {
  name: string;
}

const RESOURCE_ID = /^\/subscriptions\/([^/]+)\/resourcegroups\/([^/]+)\/providers\/[^/]+\/[^/]+\/([^/]+)$/i;

export function groupIdOf({ subscription, group }: Group): string {
  return `/subscriptions/${subscription}/resourceGroups/${group}`;
}

export function idOf(at: Group, type: keyof typeof TYPES, name: string): string {
  return `${groupIdOf(at)}/providers/${TYPES[type]}/${name}`;
}

export const subscriptionOf = (id = ''): string | undefined => /^\/subscriptions\/([^/]+)\//i.exec(id)?.[1];

export const isResourceId = (id: string): boolean => RESOURCE_ID.test(id);

export function locate(id: string): Located {
  const [, subscription, group, name] = RESOURCE_ID.exec(id) ?? [];
  if (!subscription || !group || !name) throw new UserError(`${id} is not an Azure resource id`);
  return { subscription, group, name };
}

/** Azure spells one id in several letter cases, so ids meet only as keys. */
export const keyOf = (id: string | undefined): string => id?.toLowerCase() ?? '';

/** A VM's id as Drover writes it, and as a Node reports it (P4). */
export function vmIdOf({ subscription, group, name }: Located): string {
  return idOf({ subscription: subscription.toLowerCase(), group: group.toLowerCase() }, 'vm', name);
}
