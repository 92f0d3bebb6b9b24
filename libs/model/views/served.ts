import type { OwnerReference } from '../../gen/drover/v1/log.js';
import type { JsonObject } from '../../resources/json.js';
import { KINDS, type KindName } from '../../resources/kinds.js';
import { writeManagers } from '../../resources/managers/entries.js';
import { type Aggregate, resourceOf } from '../evolve.js';
import type { Fleet } from '../fleet.js';
import { managersOf } from '../managers.js';
import type { Resource } from '../resource.js';
import { unlessEmpty } from './metadata.js';
import { type ObjectView, objectView } from './object.js';

export type ServedView = ObjectView & { metadata: { managedFields?: JsonObject[] } };

/** The object as the Kubernetes API shows it. */
export function servedView(fleet: Fleet, aggregate: Aggregate | undefined): ServedView | undefined {
  const [view, resource] = [objectView(fleet, aggregate), resourceOf(aggregate)];
  if (!view || !resource) return undefined;
  const metadata = {
    ...view.metadata,
    managedFields: unlessEmpty(writeManagers(managersOf(resource))),
    ownerReferences: unlessEmpty(resource.owners.filter((owner) => resolves(owner, resource, fleet))),
  };
  return { ...view, metadata };
}

/** A cluster's garbage collector deletes an object whose owners it cannot find. */
export function resolves(owner: OwnerReference, { ref }: Resource<unknown>, fleet: Fleet): boolean {
  const found = resourceOf(fleet.withUid(owner.uid))?.ref;
  return (
    found?.kind === owner.kind &&
    found.name === owner.name &&
    [ref.namespace, ''].includes(found.namespace) &&
    owner.apiVersion === KINDS[found.kind as KindName].apiVersion
  );
}
