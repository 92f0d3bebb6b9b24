// A write that the log could never store is the client's to mend, so it must not look like an outage.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { invalid, resourceLabel, StatusError } from '../../../libs/kube/status.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Resource } from '../../../libs/model/common/resource.js';

const KIB = 1024;
/** Fits one commit along with the largest object and its last-applied copy. */
const MAX_MANAGERS_BYTES = 384 * KIB;
/** Of a message's 1 MiB, this leaves room for the rest of the commit. */
const MAX_EVENTS_BYTES = 1000 * KIB;

/** Only appliers are without number: the oldest updaters are joined. An apply may always give fields up. */
export function checkManagersFit(
  json: string,
  before: Resource<unknown> | undefined,
  object: ObjectRef,
): void {
  const bytes = Buffer.byteLength(json);
  if (bytes <= Math.max(MAX_MANAGERS_BYTES, Buffer.byteLength(before?.managers?.json ?? ''))) return;
  const message = `would take ${Math.ceil(bytes / KIB)} KiB, and the limit is ${MAX_MANAGERS_BYTES / KIB} KiB; apply under a field manager that it has already, or clear them by patching it to [{}]`;
  throw invalid(object, [{ field: 'metadata.managedFields', message }]);
}

export function checkEventsFit(events: DomainEvent[], object: ObjectRef): void {
  const commit = { ...Commit.create(), events: events.map((kind) => ({ kind })) };
  const bytes = Commit.encode(commit).finish().length;
  if (bytes <= MAX_EVENTS_BYTES) return;
  throw new StatusError(
    'RequestEntityTooLarge',
    `the change to ${resourceLabel(object)} takes ${Math.ceil(bytes / KIB)} KiB with its managedFields, and the limit is ${MAX_EVENTS_BYTES / KIB} KiB`,
  );
}
