import { COLUMNS } from '../../libs/resources/columns.js';
import { KINDS, type KindName } from '../../libs/resources/kinds.js';
import { groupBy } from '../../libs/util/collections.js';
import { textAt } from '../../libs/util/json.js';
import type { ServedObject } from '../client/served.js';
import { type Line, type Span, toned, toneOfPhase } from '../style.js';
import { tableLines } from './table.js';

export interface TableStyle {
  wide: boolean;
  headers: boolean;
  withNamespace: boolean;
  withKind: boolean;
  withLabels: boolean;
  labelColumns: string[];
}

/** Such as `machineset.machine.openshift.io`. */
export const qualifiedKind = (kind: KindName): string => `${KINDS[kind].singular}.${KINDS[kind].group}`;

export const qualifiedName = (kind: KindName, name: string): string => `${qualifiedKind(kind)}/${name}`;

/** One table for each kind. */
export function objectTables(objects: ServedObject[], style: TableStyle, now: number): Line[] {
  return [...groupBy(objects, (object) => object.kind)].flatMap(([kind, ofKind], index) => {
    const rows = ofKind.map((object) => rowOf(object, style, now));
    return [
      ...(index > 0 ? [[]] : []),
      ...tableLines(style.headers ? [headerOf(kind, style), ...rows] : rows),
    ];
  });
}

const columnsOf = (kind: KindName, { wide }: TableStyle) =>
  COLUMNS[kind].filter((column) => wide || !column.wide);

export function headerOf(kind: KindName, style: TableStyle): string[] {
  return [
    ...(style.withNamespace && KINDS[kind].namespaced ? ['Namespace'] : []),
    ...columnsOf(kind, style).map(({ name }) => name),
    ...style.labelColumns.map((key) => key.slice(key.lastIndexOf('/') + 1)),
    ...(style.withLabels ? ['Labels'] : []),
  ].map((name) => name.toUpperCase());
}

export function rowOf(object: ServedObject, style: TableStyle, now: number): Span[] {
  const { kind, metadata } = object;
  const [, ...columns] = columnsOf(kind, style);
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [
    ...(style.withNamespace && KINDS[kind].namespaced ? [metadata.namespace ?? ''] : []),
    style.withKind ? qualifiedName(kind, metadata.name) : metadata.name,
    ...columns.map(({ name, cell }) => {
      const text = cell(object, now);
      return toned(name === 'Phase' ? toneOfPhase(text) : undefined, text);
    }),
    ...style.labelColumns.map((key) => textAt(metadata.labels, key)),
    ...(style.withLabels ? [labels.sort().join(',') || '<none>'] : []),
  ];
}
