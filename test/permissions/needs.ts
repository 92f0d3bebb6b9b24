// From a call, as its event names it, to the permission that it needs.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Call } from './record.js';

const ACTUATOR = fileURLToPath(new URL('../../services/aws-actuator', import.meta.url));

/** These come before there is an identity to have a policy, or only ask which it is. */
const SIGN_IN =
  /^(AssumeRole\w*|GetCallerIdentity|GetRoleCredentials|CreateToken|Token|OpenIdConfiguration)$/;

function commandsIn(source: string): string[] {
  const imported = [...source.matchAll(/\{([^{}]*)\} from '@aws-sdk\/client-([\w-]+)'/g)].flatMap(
    ([, names, client]) =>
      (names.match(/\w+(?=Command\b)/g) ?? []).map((action) => [client.replace(/-v2$|-/g, ''), action]),
  );
  // Route 53's package is loaded on demand, as `sdk`.
  const loaded = (source.match(/(?<=new sdk\.)\w+(?=Command\b)/g) ?? []).map((action) => ['route53', action]);
  // So are those that only checks need, whose clients have a method for each command.
  const checked = [...source.matchAll(/\)\s*\.(iam|kms|quotas)\s*\.(\w)(\w+)\(/g)].map(
    ([, client, first, rest]) => [client.replace('quotas', 'servicequotas'), first.toUpperCase() + rest],
  );
  const priced = source.includes('pricing.getProducts(') ? [['pricing', 'GetProducts']] : [];
  return [...imported, ...loaded, ...checked, ...priced]
    .filter(([, action]) => !SIGN_IN.test(action))
    .map((each) => each.join(':'));
}

/** An event does not name the service, but the package that its command comes from does. */
export const AWS_COMMANDS = readdirSync(ACTUATOR, { recursive: true, encoding: 'utf8' })
  .filter((file) => /(?<!\.test)\.ts$/.test(file))
  .flatMap((file) => commandsIn(readFileSync(join(ACTUATOR, file), 'utf8')));

const AZURE_TYPES = {
  ApplicationSecurityGroups: 'Network/applicationSecurityGroups',
  AvailabilitySets: 'Compute/availabilitySets',
  DiskOperations: 'Compute/locations/diskOperations',
  DiskEncryptionSets: 'Compute/diskEncryptionSets',
  Disks: 'Compute/disks',
  GalleryImages: 'Compute/galleries/images',
  GalleryImageVersions: 'Compute/galleries/images/versions',
  Images: 'Compute/images',
  LoadBalancers: 'Network/loadBalancers',
  NatGateways: 'Network/natGateways',
  NetworkInterfaces: 'Network/networkInterfaces',
  NetworkSecurityGroups: 'Network/networkSecurityGroups',
  Operations: 'Network/locations/operations',
  Permissions: 'Authorization/permissions',
  PublicIPAddresses: 'Network/publicIPAddresses',
  ResourceGroups: 'Resources/subscriptions/resourceGroups',
  Resources: 'Resources/subscriptions/resourceGroups/resources',
  ResourceSkus: 'Compute/skus',
  Subnets: 'Network/virtualNetworks/subnets',
  Usage: 'Compute/locations/usages',
  Usages: 'Network/locations/usages',
  UserAssignedIdentities: 'ManagedIdentity/userAssignedIdentities',
  VirtualMachineImages: 'Compute/locations/publishers/artifacttypes/offers/skus/versions',
  VirtualMachines: 'Compute/virtualMachines',
  VirtualNetworks: 'Network/virtualNetworks',
};

/** A call that is not known gives its own name, which no policy has. */
export function needsOf({ cloud, action }: Call): string[] {
  // A dry run asks about a right, and needs none.
  if (SIGN_IN.test(action) || action.endsWith('.DryRun')) return [];
  // Azure's prices are public.
  if (action === 'RetailPrices.List') return [];
  if (action === 'VirtualNetworks.ListUsage') return ['Microsoft.Network/virtualNetworks/usages/read'];
  if (cloud === 'aws') {
    const known = AWS_COMMANDS.filter((command) => command.endsWith(`:${action}`));
    return known.length > 0 ? known : [action];
  }
  const [kind, method] = action.split('.');
  const verb = /^(Get|List)/.test(method) ? 'read' : { CreateOrUpdate: 'write', Delete: 'delete' }[method];
  return [AZURE_TYPES[kind] && verb ? `Microsoft.${AZURE_TYPES[kind]}/${verb}` : action];
}

export const isRead = (permission: string) => /:(Describe|List|Get)|\/read$/.test(permission);
