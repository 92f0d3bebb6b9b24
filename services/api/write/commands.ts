// Writes go to the controller, and are answered once this service shows them.
import pLimit from 'p-limit';
import type { ObjectsClient, Refusal } from '../../../libs/gen/drover/v1/objects.js';
import { StatusError } from '../../../libs/kube/status.js';
import { scaleOf } from '../../../libs/resources/scale.js';
import { type JsonObject, textAt, withValueAt } from '../../../libs/util/json.js';
import { rowKey } from '../collection.js';
import { methodOf, readBody } from '../http/body.js';
import type { Answer, Call } from '../http/exchange.js';
import { STATUS } from '../http/status.js';
import type { Projection } from '../projection/projection.js';
import { render, versionOf } from '../projection/versions.js';
import { formatOf } from '../read/formats.js';
import { collectionOf } from '../read/queries.js';
import { filterOf } from '../read/selectors.js';
import { deleteOptions, writeOptions } from './options.js';
import { digestAt, preconditionsOf } from './preconditions.js';

const DELETES_AT_ONCE = 16;

export interface WritePorts {
  projection: Projection;
  objects: Pick<ObjectsClient, 'write' | 'remove' | 'checkRemovals'>;
  /** Resolves once the projection shows all that the log held at the call. */
  catchUp(): Promise<void>;
}

const nameOf = ({ type: { kind }, namespace, name }: Call) => ({ kind, namespace, name });

function accepted<Response extends { refusal?: Refusal }>(response: Response): Response {
  const { refusal } = response;
  if (refusal) throw new StatusError(refusal.reason, refusal.message, refusal.causes, refusal.objectName);
  return response;
}

export async function writeObject(ports: WritePorts, call: Call): Promise<Answer> {
  const [format, method, scale] = [formatOf(call), methodOf(call), call.subresource === 'scale'];
  const [body, options, object] = [readBody(call), writeOptions(call, method), nameOf(call)];
  const { warnings, created, objectJson } = accepted(
    await ports.objects.write({
      ...options,
      ...preconditionsOf(ports.projection, object, method, body, scale),
      object,
      method,
      scale,
      bodyJson: JSON.stringify(body),
      actor: call.user.name,
    }),
  );
  const result = await asServed(ports, call, JSON.parse(objectJson), options.dryRun);
  return { code: created ? 201 : 200, warnings, body: format.one(scale ? scaleOf(result) : result) };
}

export async function deleteObject(ports: WritePorts, call: Call): Promise<Answer> {
  const [format, { uid, version, ...options }] = [formatOf(call), deleteOptions(call)];
  const expectedDigest = digestAt(ports.projection, nameOf(call), version, 'delete');
  const { objectJson, gone } = accepted(
    await ports.objects.remove({
      ...options,
      object: { ...nameOf(call), uid },
      expectedDigest,
      actor: call.user.name,
    }),
  );
  const object = await asServed(ports, call, JSON.parse(objectJson), options.dryRun);
  if (!gone) return { body: format.one(object) };
  const details = {
    name: call.name,
    group: call.type.group,
    kind: call.type.plural,
    uid: textAt(object, 'metadata', 'uid'),
  };
  return { body: { ...STATUS, status: 'Success', details } };
}

export async function deleteCollection(ports: WritePorts, call: Call): Promise<Answer> {
  const { projection, objects } = ports;
  const [format, { uid, version, ...options }] = [formatOf(call), deleteOptions(call)];
  const paged = ['limit', 'continue'].some((option) => call.query.get(option));
  if (uid || version || paged)
    throw new StatusError(
      'BadRequest',
      'a collection is deleted whole: it takes no preconditions, limit or continue',
    );
  const position = projection.settle();
  const rows = [...collectionOf(projection, call).rowsAt(position)].filter(filterOf(call));
  const refs = rows.map(({ object: { metadata } }) => ({
    ...nameOf(call),
    name: metadata.name,
    uid: metadata.uid,
  }));
  const { refusals, refused } = await objects.checkRemovals({ objects: refs, cascade: options.cascade });
  if (refusals[0]) {
    const summary = `nothing was deleted, since ${refused} of ${refs.length} may not be`;
    throw new StatusError('Forbidden', `${summary}; ${refusals[0].message}`);
  }
  const answers = await pLimit(DELETES_AT_ONCE).map(refs, (object) =>
    objects.remove({ ...options, object, actor: call.user.name }),
  );
  // A guard may have come to hold since the check. Any other refusal says that the object has gone already.
  for (const answer of answers) if (answer.refusal?.reason === 'Forbidden') accepted(answer);
  await ports.catchUp();
  const deleted = rows.map((row) => render(projection, row));
  return { body: format.many(deleted, { resourceVersion: versionOf(projection, position) }) };
}

/** The controller's copy stands in where there is none here: for a dry run, and for an object that has gone. */
async function asServed(
  { projection, catchUp }: WritePorts,
  call: Call,
  written: JsonObject,
  dryRun: boolean,
) {
  // The write is stored, and a client that was told otherwise would send it again.
  const shown =
    !dryRun &&
    (await catchUp().then(
      () => true,
      () => false,
    ));
  const position = projection.settle();
  const found = collectionOf(projection, call).get(
    rowKey({ ...call, name: textAt(written, 'metadata', 'name') }),
  );
  const row = found?.object.metadata.uid === textAt(written, 'metadata', 'uid') ? found : undefined;
  if (row && shown) return render(projection, row);
  const version = dryRun ? row && versionOf(projection, row.sequence) : versionOf(projection, position);
  return withValueAt(written, ['metadata', 'resourceVersion'], version);
}
