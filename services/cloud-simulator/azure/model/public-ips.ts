import { addressText } from '../../../../libs/resources/cidr.js';
import type { PublicIpBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { checkLocation, type Resource } from './collection.js';
import { AzureError, type Doom } from './errors.js';
import { checkName, idOf, type Ref } from './ids.js';
import type { Operation, Written } from './operations.js';
import { checkPublicIpQuota } from './quotas.js';

export interface PublicIp extends Resource {
  body: PublicIpBody;
  /** Given when its first operation ends. */
  address?: string;
  /** The id of the NIC's IP configuration that uses it. */
  usedBy?: string;
}

export const fqdnOf = ({ body, location }: PublicIp): string | undefined => {
  const label = body.properties?.dnsSettings?.domainNameLabel;
  return label && `${label}.${location}.cloudapp.azure.com`;
};

export function putPublicIp(cloud: AzureCloud, ref: Ref, body: PublicIpBody, doom?: Doom): Written<PublicIp> {
  const { publicIps, operations } = cloud;
  const existing = publicIps.get(idOf(ref));
  checkName(ref);
  checkLocation(existing, body.location);
  checkNotDeleting(existing);
  const label = body.properties?.dnsSettings?.domainNameLabel;
  if (label !== undefined && !/^[a-z][a-z0-9-]{1,61}[a-z0-9]$/.test(label)) {
    throw new AzureError('InvalidDomainNameLabel', `The domain name label ${label} is invalid.`);
  }
  if (!existing) checkPublicIpQuota(cloud, { ...ref, location: body.location });
  const tags = body.tags ?? {};
  const base = existing ?? publicIps.begin(ref, body.location, tags, 'Updating');
  const operation = operations.start('ip-put', base, doom?.());
  const provisioning = existing?.provisioning === 'Succeeded' ? 'Succeeded' : 'Updating';
  const row = publicIps.put({ ...base, body, tags, provisioning, operationId: operation.id });
  return { row, created: !existing, operation };
}

export function finishPublicIp({ publicIps }: AzureCloud, { target, failure }: Operation): void {
  // The upper half of the range kept for benchmarks, so that none is a real host's.
  const address = addressText(0xc6130000 + ((publicIps.get(target)?.serial ?? 0) % 2 ** 16));
  const outcome = failure
    ? ({ provisioning: 'Failed' } as const)
    : ({ provisioning: 'Succeeded', address } as const);
  publicIps.change(target, { ...outcome, operationId: undefined });
}

export function checkPublicIpFree(id: string, usedBy: string | undefined): void {
  if (!usedBy) return;
  const message = `Public IP address ${id} can not be deleted since it is still allocated to resource ${usedBy}.`;
  throw new AzureError('PublicIPAddressCannotBeDeleted', message);
}

export function checkNotDeleting(resource: Resource | undefined): void {
  if (resource?.provisioning !== 'Deleting') return;
  throw new AzureError('AnotherOperationInProgress', `Resource ${resource.id} is being deleted.`);
}
