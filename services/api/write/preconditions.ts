// Turns the resourceVersion that a client gives into a digest that the controller can check as it commits.
import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import { WriteMethod } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest, conflict, invalid } from '../../../libs/kube/status.js';
import { writtenDigest } from '../../../libs/model/common/managers.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import { versionBase } from '../../../libs/model/fleet/mode.js';
import type { KindName } from '../../../libs/resources/kinds.js';
import { type Json, listAt, textAt, valueAt } from '../../../libs/util/json.js';
import { timestamp } from '../../../libs/views/metadata.js';
import { rowKey } from '../collection.js';
import type { Projection } from '../projection/projection.js';
import { sequenceOf } from '../projection/versions.js';

/** A write may rest on a version that only the status has moved on from. A delete may have hung on that status. */
export function digestAt(
  projection: Projection,
  name: ObjectName,
  version: string,
  verb: 'write' | 'delete',
): string {
  if (!version) return '';
  const position = projection.settle();
  const resource = resourceOf(projection.fleet.get(name));
  const row = projection.collection(name.kind as KindName).get(rowKey(name));
  if (!resource || !row) return GONE;
  const writtenAt = (verb === 'write' && projection.writtenAt(resource.ref.uid)) || row.sequence;
  const sequence = sequenceOf(projection, version);
  if (sequence < Math.min(writtenAt, row.sequence) || sequence > position) throw conflict(name);
  return writtenDigest(resource);
}

/** Matches no object. */
const GONE = 'gone';

export function preconditionsOf(
  projection: Projection,
  name: ObjectName,
  method: WriteMethod,
  body: Json,
  scale: boolean,
) {
  const current = resourceOf(projection.fleet.get(name));
  if (method === WriteMethod.CREATE) return {};
  const patches = method === WriteMethod.MERGE_PATCH || method === WriteMethod.APPLY;
  const created = textAt(body, 'metadata', 'creationTimestamp');
  // After a restore, the file could be from the part of this log that was lost.
  const mayBeForeign =
    versionBase(projection.fleet) === 0 && !projection.fleet.tombstone(textAt(body, 'metadata', 'uid'));
  if (patches && created && (!current || (mayBeForeign && created !== timestamp(current.createdAt))))
    return { foreign: true };

  const resourceVersion = versionIn(body, method);
  if (method === WriteMethod.REPLACE && current && !resourceVersion && !scale)
    throw invalid(name, [{ field: 'metadata.resourceVersion', message: 'must be specified for an update' }]);
  return { resourceVersion, expectedDigest: digestAt(projection, name, resourceVersion, 'write') };
}

function versionIn(body: Json, method: WriteMethod): string {
  const given =
    method === WriteMethod.JSON_PATCH
      ? valueAt(
          listAt(body).find((operation) => textAt(operation, 'path') === '/metadata/resourceVersion'),
          'value',
        )
      : valueAt(body, 'metadata', 'resourceVersion');
  if (given === undefined || given === null || typeof given === 'string') return given ?? '';
  throw badRequest('metadata.resourceVersion must be text; put the value in quotes');
}
