import { readdirSync, readFileSync } from 'node:fs';
import { isRead, needsOf } from './needs.js';
import type { Call } from './record.js';

/** Granted though no call has the name: the cloud asks for them on behalf of another. docs/reference/permissions.md says why. */
export const NOT_CALLS: Record<string, string[]> = {
  'aws-machines': [
    'ec2:DescribeInternetGateways',
    'iam:PassRole',
    'iam:CreateServiceLinkedRole',
    'kms:CreateGrant',
    'kms:Decrypt',
    'kms:DescribeKey',
    'kms:GenerateDataKeyWithoutPlaintext',
    'kms:ReEncryptFrom',
    'kms:ReEncryptTo',
  ],
  'aws-networks': [
    'ec2:CreateTags',
    'ec2:DescribeAccountAttributes',
    'ec2:DescribeRegions',
    'elasticloadbalancing:AddTags',
    'iam:CreateServiceLinkedRole',
  ],
  'azure-observe-only': ['Microsoft.Compute/galleries/images/read'],
  'azure-machines': [
    'Microsoft.Compute/capacityReservationGroups/deploy/action',
    'Microsoft.Compute/diskEncryptionSets/read',
    'Microsoft.Compute/galleries/images/read',
    'Microsoft.ManagedIdentity/userAssignedIdentities/assign/action',
    'Microsoft.Network/applicationSecurityGroups/joinIpConfiguration/action',
    'Microsoft.Network/loadBalancers/backendAddressPools/join/action',
    'Microsoft.Network/loadBalancers/inboundNatRules/join/action',
    'Microsoft.Network/networkInterfaces/join/action',
    'Microsoft.Network/networkSecurityGroups/join/action',
    'Microsoft.Network/publicIPAddresses/join/action',
    'Microsoft.Network/virtualNetworks/subnets/join/action',
  ],
  'azure-networks': [
    '*/read',
    'Microsoft.Network/natGateways/join/action',
    'Microsoft.Network/networkSecurityGroups/join/action',
    'Microsoft.Network/publicIPAddresses/join/action',
  ],
};

const FOLDER = new URL('../../deploy/policies/', import.meta.url);

export const POLICIES = readdirSync(FOLDER).map((file) => file.replace('.json', ''));

export const policyOf = (policy: string) =>
  JSON.parse(readFileSync(new URL(`${policy}.json`, FOLDER), 'utf8'));

export function grantsOf(policy: string): string[] {
  const { Statement, Actions } = policyOf(policy);
  return Actions ?? Statement.flatMap(({ Action }) => Action);
}

function neededFrom(policy: string, calls: Call[]): string[] {
  const needs = calls.flatMap((call) => {
    if (call.optional) {
      const basic = grantsOf(`${call.cloud}-machines`);
      return policy === `${call.cloud}-optional` ? needsOf(call).filter((need) => !basic.includes(need)) : [];
    }
    if (policy === `${call.cloud}-observe-only`) return needsOf(call).filter(isRead);
    return policy === `${call.cloud}-${call.network ? 'networks' : 'machines'}` ? needsOf(call) : [];
  });
  return [...new Set(needs)];
}

export const missingFromPolicies = (calls: Call[]): string[] =>
  POLICIES.flatMap((policy) =>
    neededFrom(policy, calls)
      .filter((need) => !grantsOf(policy).includes(need))
      .map((need) => `${policy}.json lacks ${need}, which a test's call needed`),
  );

export const unusedInPolicies = (calls: Call[]): string[] =>
  POLICIES.flatMap((policy) => {
    const used = [...neededFrom(policy, calls), ...(NOT_CALLS[policy] ?? [])];
    return grantsOf(policy)
      .filter((grant) => !used.includes(grant))
      .map((grant) => `${policy}.json grants ${grant}, which no test's call needed`);
  });
