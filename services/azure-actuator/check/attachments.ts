// What only a VM's PUT names, and so would be found wrong after its NIC has been made.

import { ifReadable, type Probes } from '../../../libs/cloud-call/checks.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { invalidSpec } from '../../../libs/cloud-call/inputs.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import type { Target } from '../account/accounts.js';
import { type Group, idOf, isResourceId, locate, subscriptionOf } from '../ids.js';
import { ifFound } from '../sdk/calls.js';

export function identityIdOf({ managedIdentity: name }: AzureProviderSpec, at: Group): string | undefined {
  return name && (subscriptionOf(name) ? name : idOf(at, 'identity', name));
}

export function encryptionSetsOf({ osDisk, dataDisks = [] }: AzureProviderSpec): string[] {
  const disks = [
    osDisk.managedDisk,
    osDisk.managedDisk?.securityProfile,
    ...dataDisks.map(({ managedDisk }) => managedDisk),
  ];
  return [...new Set(disks.flatMap((disk) => disk?.diskEncryptionSet?.id || []))];
}

export function attachmentProbes(target: Target, spec: AzureProviderSpec, at: Group): Probes {
  const identity = identityIdOf(spec, at);
  const sets = encryptionSetsOf(spec);
  const exists = (field: string, id: string) =>
    ifReadable(id, async () => {
      if (!isResourceId(id)) throw invalidSpec(`${field}: ${id} is not a resource id`);
      await ifFound((await target.connect()).read(id));
      return locate(id).name;
    });
  return {
    ...(identity && { 'managed identity': () => exists('managedIdentity', identity) }),
    ...(sets.length > 0 && {
      'encryption key': () => allFinished(sets.map((id) => exists('diskEncryptionSet.id', id))),
    }),
  };
}
