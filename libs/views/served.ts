import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { OwnerReference } from '../gen/drover/v1/log.js';
import { managersOf } from '../model/common/managers.js';
import type { Resource } from '../model/common/resource.js';
import { resourceOf } from '../model/fleet/evolve.js';
import type { Fleet } from '../model/fleet/fleet.js';
import type { Aggregate } from '../model/fleet/kinds.js';
import { isKindName, KINDS } from '../resources/kinds.js';
import { writeManagers } from '../resources/managers/entries.js';
import type { JsonObject } from '../util/json.js';
import { unlessEmpty } from './metadata.js';
import { type ObjectView, viewWithSequence } from './object.js';

type ServedView = ObjectView & { metadata: { managedFields?: JsonObject[] } };

/** Finds the live object with a uid. */
type RefLookup = (uid: string) => ObjectRef | undefined;

export const refsIn =
  (fleet: Fleet): RefLookup =>
  (uid) =>
    fleet.withUid(uid)?.state.ref;

/** The object as the Kubernetes API shows it, but with a bare sequence as its version. */
export function servedView(
  fleet: Fleet,
  aggregate: Aggregate | undefined,
  refOf = refsIn(fleet),
): ServedView | undefined {
  const [view, resource] = [viewWithSequence(fleet, aggregate), resourceOf(aggregate)];
  return view && resource && asServed(view, resource, resolvedOwners(resource, refOf));
}

export function asServed(
  view: ObjectView,
  resource: Resource<unknown>,
  owners: OwnerReference[],
): ServedView {
  const metadata = Object.assign({}, view.metadata, {
    managedFields: unlessEmpty(writeManagers(managersOf(resource))),
    ownerReferences: unlessEmpty(owners),
  });
  return { ...view, metadata };
}

export function resolvedOwners(resource: Resource<unknown>, refOf: RefLookup): OwnerReference[] {
  const resolved = resource.owners.filter((owner) => resolves(owner, resource, refOf));
  return resolved.length === resource.owners.length ? resource.owners : resolved;
}

/** A cluster's garbage collector deletes an object whose owners it cannot find. */
export function resolves(owner: OwnerReference, { ref }: Resource<unknown>, refOf: RefLookup): boolean {
  const found = refOf(owner.uid);
  return (
    found?.kind === owner.kind &&
    found.name === owner.name &&
    [ref.namespace, ''].includes(found.namespace) &&
    isKindName(found.kind) &&
    owner.apiVersion === KINDS[found.kind].apiVersion
  );
}
