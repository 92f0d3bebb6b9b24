import { readFileSync } from 'node:fs';
import { NetworkManagementClient } from '@azure/arm-network';
import { ClientSecretCredential } from '@azure/identity';
import type { SimulatorControl } from './simulator.js';
import type { Stack } from './stack.js';

const NETWORK_TAG = 'drover.dev_network';

/** The SDK's name for the kind of each key of a Network, as a fault's `action` begins. */
export const AZURE_NETWORK_CLIENTS = {
  'resource-group': 'ResourceGroups',
  'virtual-network': 'VirtualNetworks',
  'security-group': 'NetworkSecurityGroups',
  'public-ip': 'PublicIPAddresses',
  'nat-gateway': 'NatGateways',
  'subnet/master': 'Subnets',
  'subnet/worker': 'Subnets',
};

/** Every write that a Network's life takes. Those of subnets come twice. */
export const AZURE_NETWORK_WRITES = [...new Set(Object.values(AZURE_NETWORK_CLIENTS))].flatMap((client) => [
  `${client}.CreateOrUpdate`,
  `${client}.Delete`,
]);

/** What `azureInventory` gives for a ready Network with no Machines. */
export function readyAzureNetwork(id: string, group = `${id}-rg`): string[] {
  return [
    `natGateway ${id}-natgw`,
    `networkSecurityGroup ${id}-nsg`,
    `publicIPAddress ${id}-natgw-ip`,
    `resourceGroup ${group}`,
    `subnet ${id}-master-subnet`,
    `subnet ${id}-worker-subnet`,
    `virtualNetwork ${id}-vnet`,
  ];
}

/** All that clients have made, sorted and without lag. Empty for an empty subscription. */
export async function azureInventory(cloud: SimulatorControl): Promise<string[]> {
  return (await cloud.azureResources()).map(({ kind, name }) => `${kind} ${name}`).sort();
}

/** Those that carry this Network's tag. Subnets have none. */
export async function taggedForNetwork(cloud: SimulatorControl, uid: string) {
  return (await cloud.azureResources()).filter(({ tags }) => tags[NETWORK_TAG] === uid);
}

/** Accepts the gateway's PUT and then fails its operation: `times` times, or always. */
export function failAzureGateway(
  cloud: SimulatorControl,
  fault: { code: string; message: string; times?: number },
) {
  return cloud.addFault({ kind: 'die', action: 'NatGateways.CreateOrUpdate', ...fault });
}

/** A group that was there before, in which the simulator invents no network. */
export function seedAzureGroup(cloud: SimulatorControl, subscription: string, resourceGroup: string) {
  return cloud.seedAzure('resource-groups', { subscription, resourceGroup, exact: true });
}

/** As a person would, behind Drover's back. */
export async function deleteAzureSubnet({ azureUrl, caFile = '' }: Stack, id: string): Promise<void> {
  const [, , subscription = '', , group = '', , , , vnet = '', , name = ''] = id.split('/');
  const tlsOptions = { ca: readFileSync(caFile, 'utf8') };
  const login = { tlsOptions, authorityHost: azureUrl, disableInstanceDiscovery: true };
  const credential = new ClientSecretCredential('tenant', 'client', 'dummy', login);
  const options = { tlsOptions, endpoint: azureUrl, credentialScopes: [`${azureUrl}/.default`] };
  await new NetworkManagementClient(credential, subscription, options).subnets.beginDeleteAndWait(
    group,
    vnet,
    name,
  );
}
