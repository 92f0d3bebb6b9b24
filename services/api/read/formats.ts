// The shapes that a client can ask for in Accept.

import { badRequest, StatusError } from '../../../libs/kube/status.js';
import { COLUMNS, type Column, formatAge } from '../../../libs/resources/columns.js';
import { type JsonObject, objectAt, textAt } from '../../../libs/util/json.js';
import { printable } from '../../../libs/util/printable.js';
import type { Call } from '../http/exchange.js';

const META = 'meta.k8s.io/v1';
const COUNTS = new Set(['Desired', 'Current', 'Ready', 'Min', 'Max', 'ExpectedMachines', 'CurrentHealthy']);

const column = (name: string, cell: Column['cell']): Column => ({ name, wide: false, cell });
const text = (name: string, ...path: string[]) => column(name, (object) => textAt(object, ...path));

const ALL_COLUMNS: Record<string, Column[]> = {
  ...COLUMNS,
  Event: [
    column('Last Seen', (event, now) => formatAge(now - Date.parse(textAt(event, 'lastTimestamp')))),
    text('Type', 'type'),
    text('Reason', 'reason'),
    column(
      'Object',
      ({ involvedObject: about }) => `${textAt(about, 'kind').toLowerCase()}/${textAt(about, 'name')}`,
    ),
    { ...text('Source', 'source', 'component'), wide: true },
    text('Message', 'message'),
  ],
  Namespace: [text('Name', 'metadata', 'name'), text('Status', 'status', 'phase')],
};

export interface Format {
  one(object: JsonObject): object;
  many(objects: JsonObject[], metadata: object): object;
  /** A watch's object that carries nothing but this metadata. */
  bookmark(metadata: JsonObject): object;
}

export function formatOf({ headers, type, subresource, query }: Call): Format {
  const offers = (headers.accept || '*/*').split(',').flatMap((offer) => {
    const [mediaType = '', ...parameters] = offer.split(';').map((part) => part.trim());
    const shape = parameters.find((parameter) => parameter.startsWith('as='))?.slice(3) ?? '';
    const isJson = ['application/json', 'application/*', '*/*'].includes(mediaType);
    return isJson && (!shape || (parameters.includes('v=v1') && subresource !== 'scale')) ? shape : [];
  });
  for (const shape of offers) {
    if (shape === '') return plain(type.apiVersion, type.kind, (object) => object);
    if (shape === 'Table')
      return table(ALL_COLUMNS[type.kind] ?? [], query.get('includeObject') || 'Metadata');
    if (/^PartialObjectMetadata(List)?$/.test(shape))
      return plain(META, 'PartialObjectMetadata', metadataOnly);
  }
  throw new StatusError('NotAcceptable', 'only application/json is served');
}

const metadataOnly = ({ metadata }: JsonObject) => ({
  apiVersion: META,
  kind: 'PartialObjectMetadata',
  metadata,
});

function plain(apiVersion: string, kind: string, one: Format['one']): Format {
  return {
    one,
    many: (objects, metadata) => ({ apiVersion, kind: `${kind}List`, metadata, items: objects.map(one) }),
    bookmark: (metadata) => ({ apiVersion, kind, metadata }),
  };
}

function table(columns: Column[], include: string): Format {
  if (!['None', 'Metadata', 'Object'].includes(include))
    throw badRequest('includeObject must be None, Metadata or Object');
  const columnDefinitions = columns.map(({ name, wide }) => ({
    name,
    type: COUNTS.has(name) ? 'integer' : 'string',
    format: name === 'Name' ? 'name' : '',
    description: '',
    priority: wide ? 1 : 0,
  }));
  const rowOf = (object: JsonObject) => ({
    cells: columns.map(({ name, cell }) => {
      const value = cell(object, Date.now());
      return COUNTS.has(name) ? Number.parseInt(value, 10) : printable(value);
    }),
    object: include === 'None' ? undefined : include === 'Object' ? object : metadataOnly(object),
  });
  const many: Format['many'] = (objects, metadata) => ({
    apiVersion: META,
    kind: 'Table',
    metadata,
    columnDefinitions,
    rows: objects.map(rowOf),
  });
  return {
    many,
    one: (object) => many([object], { resourceVersion: objectAt(object, 'metadata').resourceVersion }),
    bookmark: ({ resourceVersion }) => many([], { resourceVersion }),
  };
}
