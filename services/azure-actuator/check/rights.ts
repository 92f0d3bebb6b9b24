// Compares what Drover would ask of Azure with the permissions that Azure lists at each scope.
import { z } from 'zod';
import { ifReadable, lackedRight, type Once } from '../../../libs/cloud-call/checks.js';
import { asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { notChecked, passed, type Verdict } from '../../../libs/providers/aspects.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import { networkSpecSchema } from '../../../libs/resources/network.js';
import { groupBy } from '../../../libs/util/collections.js';
import { matchesWildcards } from '../../../libs/util/wildcards.js';
import type { Arm } from '../account/accounts.js';
import { type Group, groupIdOf, idOf, isResourceId, keyOf } from '../ids.js';
import type { Groups } from '../launch/look-ups.js';
import { ifFound } from '../sdk/calls.js';
import { encryptionSetsOf, identityIdOf } from './attachments.js';

export interface Need {
  scope: string;
  action: string;
}

const patterns = z.array(z.string()).default([]);
const pageSchema = z.object({
  value: z.array(z.object({ actions: patterns, notActions: patterns })),
  nextLink: z.string().nullish(),
});
type Permission = z.infer<typeof pageSchema>['value'][number];

const MOST_PAGES = 100;
const MANAGE = ['read', 'write', 'delete'];
const JOIN = 'join/action';

const on = (scope: string, type: string, ...verbs: string[]): Need[] =>
  verbs.map((verb) => ({ scope, action: `Microsoft.${type}/${verb}` }));

/** The periodic list and the operations are read for the whole subscription. */
export function needsOfLists(subscription: string): Need[] {
  return [
    'Compute/virtualMachines',
    'Compute/availabilitySets',
    'Compute/disks',
    'Compute/skus',
    'Compute/locations/diskOperations',
    'Network/networkInterfaces',
    'Network/publicIPAddresses',
    'Network/locations/operations',
  ].flatMap((type) => on(`/subscriptions/${subscription}`, type, 'read'));
}

/** A right on something that the spec names is asked at that thing, where its role may be assigned. */
export function needsOfMachine(spec: AzureProviderSpec, at: Group & Groups, launched = false): Need[] {
  const group = groupIdOf(at);
  const removal = [
    'Compute/virtualMachines',
    'Compute/disks',
    'Network/networkInterfaces',
    ...(spec.publicIP ? ['Network/publicIPAddresses'] : []),
  ].flatMap((type) => on(group, type, 'read', 'delete'));
  if (launched) return removal;

  const each = (ids: (string | undefined)[], type: string, ...verbs: string[]) =>
    ids.flatMap((id) => (id && isResourceId(id) ? on(id, type, ...verbs) : []));
  const named = (names: (string | undefined)[], type: string, ...verbs: string[]) =>
    each(
      names.map((name) => name && `${group}/providers/Microsoft.${type}/${name}`),
      type,
      ...verbs,
    );
  const subnet = `${idOf({ ...at, group: at.networkGroup }, 'vnet', spec.vnet ?? '')}/subnets/${spec.subnet}`;
  return [
    ...removal,
    ...on(group, 'Compute/virtualMachines', 'write'),
    ...on(group, 'Network/networkInterfaces', 'write', JOIN),
    ...on(subnet, 'Network/virtualNetworks/subnets', 'read', JOIN),
    ...(spec.publicIP ? on(group, 'Network/publicIPAddresses', 'write', JOIN) : []),
    ...(spec.zone || spec.spotVMOptions ? [] : on(group, 'Compute/availabilitySets', ...MANAGE)),
    ...named([spec.securityGroup], 'Network/networkSecurityGroups', 'read', JOIN),
    ...named(
      spec.applicationSecurityGroups ?? [],
      'Network/applicationSecurityGroups',
      'read',
      'joinIpConfiguration/action',
    ),
    ...named(
      [spec.publicLoadBalancer, spec.internalLoadBalancer],
      'Network/loadBalancers',
      'read',
      `backendAddressPools/${JOIN}`,
    ),
    ...(spec.natRule === undefined
      ? []
      : named([spec.publicLoadBalancer], 'Network/loadBalancers', `inboundNatRules/${JOIN}`)),
    ...each([identityIdOf(spec, at)], 'ManagedIdentity/userAssignedIdentities', 'assign/action'),
    ...each(encryptionSetsOf(spec), 'Compute/diskEncryptionSets', 'read'),
    ...each([spec.capacityReservationGroupID], 'Compute/capacityReservationGroups', 'deploy/action'),
  ];
}

/** A Network that names no group makes one. */
export function needsOfNetwork(subscription: string, specJson: string): Need[] {
  const group = networkSpecSchema.safeParse(JSON.parse(specJson)).data?.azure?.resourceGroup;
  const scope = group ? groupIdOf({ subscription, group }) : `/subscriptions/${subscription}`;
  return [
    ...on(
      scope,
      'Resources/subscriptions/resourceGroups',
      ...(group ? ['read'] : [...MANAGE, 'resources/read']),
    ),
    ...['virtualNetworks', 'virtualNetworks/subnets'].flatMap((type) =>
      on(scope, `Network/${type}`, ...MANAGE),
    ),
    ...['natGateways', 'networkSecurityGroups', 'publicIPAddresses'].flatMap((type) =>
      on(scope, `Network/${type}`, ...MANAGE, JOIN),
    ),
  ];
}

export async function checkRights(arm: Arm, needs: Need[], role: string, once: Once): Promise<Verdict[]> {
  const granted = new Set<string>();
  const others: Verdict[] = [];
  for (const [scope, wanted] of groupBy(needs, (need) => need.scope)) {
    const permissions = await permissionsAt(arm, scope, once);
    if (!Array.isArray(permissions)) {
      others.push(permissions);
      continue;
    }
    for (const { action } of wanted) {
      if (permissions.some((permission) => allows(permission, action))) granted.add(action);
      else
        others.push(
          lackedRight(
            `${action} on ${scope}`,
            `Assign a role that has it, such as deploy/policies/${role}.json.`,
          ),
        );
    }
  }
  return [...(granted.size > 0 ? [passed(inBrief([...granted]))] : []), ...others];
}

/** Such as "virtualMachines (read, write)". */
function inBrief(actions: string[]): string {
  const parts = actions.map((action) =>
    action
      .replace(/\/action$/, '')
      .split('/')
      .slice(1),
  );
  const byType = groupBy(parts, (each) => each.slice(0, -1).join('/'));
  return [...byType]
    .map(([type, each]) => `${type} (${each.map((one) => one.at(-1)).join(', ')})`)
    .join(', ');
}

/** `notActions` narrows only its own role. */
function allows({ actions, notActions }: Permission, action: string): boolean {
  const covers = (pattern: string) => matchesWildcards(pattern.toLowerCase(), action.toLowerCase());
  return actions.some(covers) && !notActions.some(covers);
}

/** What does not exist yet will inherit the permissions of its group, and that those of its subscription. */
function permissionsAt(arm: Arm, scope: string, once: Once): Promise<Permission[] | Verdict> {
  return once(['permissions', keyOf(scope)], () =>
    ifReadable(`the permissions on ${scope}`, () => listPermissions(arm, scope)).catch((thrown: unknown) => {
      const { error } = asFailure(thrown);
      const parent = /^(.+)\/providers\/|^(.+)\/resourceGroups\//i.exec(scope)?.slice(1).find(Boolean);
      return parent
        ? permissionsAt(arm, parent, once)
        : { ...notChecked(`Azure lists no permissions on ${scope}`), error };
    }),
  );
}

async function listPermissions(arm: Arm, scope: string): Promise<Permission[]> {
  const all: Permission[] = [];
  let link = `${scope}/providers/Microsoft.Authorization/permissions`;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = pageSchema.safeParse(await ifFound(arm.read(link))).data;
    if (!page) break;
    all.push(...page.value);
    if (!page.nextLink) return all;
    link = page.nextLink;
  }
  throw fault(ErrorClass.TRANSIENT, 'UnexpectedShape', 'the list of permissions is malformed, or has no end');
}
