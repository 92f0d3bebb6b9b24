// Get and list.
import { z } from 'zod';
import { badRequest, notFound } from '../../../libs/kube/status.js';
import { isKindName, KINDS } from '../../../libs/resources/kinds.js';
import { scaleOf } from '../../../libs/resources/scale.js';
import { DNS_LABEL } from '../../../libs/schema/names.js';
import { DEFAULT_NAMESPACE } from '../../../libs/schema/well-known.js';
import { Collection, type Row, rowKey } from '../collection.js';
import type { Answer, Call } from '../http/exchange.js';
import { countIn, type Target } from '../http/target.js';
import type { Projection } from '../projection/projection.js';
import { completeVersionOf, expired, keptSequenceOf, render, sequenceOf } from '../projection/versions.js';
import { EVENTS } from '../resources.js';
import { formatOf } from './formats.js';
import { demanded, filterOf } from './selectors.js';

const pageTokenSchema = z.object({ version: z.string(), after: z.string() });

export function collectionOf(projection: Projection, { type, name }: Target): Collection {
  if (isKindName(type.kind)) return projection.collection(type.kind);
  return type === EVENTS ? projection.events.collection : namespaces(projection, name);
}

/** Every namespace exists. Those that hold something are listed. */
function namespaces({ fleet }: Projection, asked: string): Collection {
  const used = () =>
    Object.keys(KINDS).flatMap((kind) => fleet.all(kind).map(({ state }) => state.ref.namespace));
  const collection = new Collection();
  for (const name of new Set(asked ? [asked] : [DEFAULT_NAMESPACE, ...used()])) {
    const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { name }, status: { phase: 'Active' } };
    const key = rowKey({ name });
    if (DNS_LABEL.pattern.test(name)) collection.put(key, { key, sequence: 1, object }, 0);
  }
  return collection;
}

export function getObject(projection: Projection, call: Call): Answer {
  projection.settle();
  const row = collectionOf(projection, call).get(rowKey(call));
  if (!row) throw notFound({ kind: call.type.kind, name: call.name });
  const object = render(projection, row);
  return { body: formatOf(call).one(call.subresource === 'scale' ? scaleOf(object) : object) };
}

/** All pages show the objects as they were when the first was asked for. */
export function listObjects(projection: Projection, call: Call): Answer {
  const { query } = call;
  const collection = collectionOf(projection, call);
  const position = projection.settle();
  const token = readToken(query.get('continue'));
  const version = query.get('resourceVersion');
  if (version && sequenceOf(projection, version) > position)
    throw expired(`resource version ${version} is not of this log`);
  const exact = token?.version ?? (query.get('resourceVersionMatch') === 'Exact' && version);
  const sequence = exact ? keptSequenceOf(projection, collection, exact) : position;

  const [limit, wanted] = [countIn(query, 'limit') || Number.POSITIVE_INFINITY, filterOf(call)];
  const subject = call.type === EVENTS && sequence === position && demanded(call, 'involvedObject.uid');
  const candidates = subject
    ? projection.events.about(subject).toSorted((a, b) => (a.key < b.key ? -1 : 1))
    : collection.rowsAt(sequence, token?.after);
  const rows: Row[] = [];
  for (const row of candidates) {
    if (row.key > (token?.after ?? '') && wanted(row) && rows.push(row) > limit) break;
  }

  const resourceVersion = completeVersionOf(projection, collection, sequence);
  const last = rows.length > limit ? rows.at(-2) : undefined;
  const next =
    last && Buffer.from(JSON.stringify({ version: resourceVersion, after: last.key })).toString('base64url');
  const objects = rows.slice(0, limit).map((row) => render(projection, row));
  return { body: formatOf(call).many(objects, { resourceVersion, continue: next }) };
}

function readToken(text: string | null) {
  try {
    return text ? pageTokenSchema.parse(JSON.parse(Buffer.from(text, 'base64url').toString())) : undefined;
  } catch {
    throw badRequest('the continue token is not one that this server gave');
  }
}
