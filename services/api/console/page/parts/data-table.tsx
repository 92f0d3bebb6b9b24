import {
  type ColumnDef,
  createSortedRowModel,
  type RowData,
  rowSortingFeature,
  type SortingState,
  sortFn_basic,
  tableFeatures,
  useTable,
} from '@tanstack/react-table';
import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useMemo, useRef } from 'react';
import { useParams } from '../data/address.js';
import { usePlace } from './hooks.js';

const features = tableFeatures({ rowSortingFeature, sortedRowModel: createSortedRowModel() });
const ROW_HEIGHT = 38;
const DIRECTIONS = { asc: 'ascending', desc: 'descending' } as const;

export interface Column<Row> {
  id: string;
  title: string;
  /** Styles its cells, and gives its width. */
  className?: string;
  /** Without it, the column does not sort. */
  value?(row: Row): string | number | undefined;
  /** By default, the value. */
  cell?(row: Row): ReactNode;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  idOf(row: Row, index: number): string;
  /** The URL's parameter that holds the order. */
  sortParam: string;
}

/** Only the rows near the window are in the page. */
export function DataTable<Row extends RowData>({ label, columns, rows, idOf, sortParam }: Props<Row>) {
  const [params, setParams] = useParams();
  const order = params.get(sortParam) ?? '';
  const sorting = useMemo<SortingState>(
    () => columns.flatMap(({ id }) => (order.replace(/^-/, '') === id ? { id, desc: order !== id } : [])),
    [order, columns],
  );
  const definitions = useMemo(
    () =>
      columns.map(
        ({ id, value }): ColumnDef<typeof features, Row> => ({
          id,
          accessorFn: (row) => value?.(row),
          sortFn: sortFn_basic,
          sortUndefined: 'last',
        }),
      ),
    [columns],
  );
  const table = useTable({ features, columns: definitions, data: rows, getRowId: idOf, state: { sorting } });
  const sorted = table.getRowModel().rows;

  const body = useRef<HTMLTableSectionElement>(null);
  const { top } = usePlace(body);
  const virtualizer = useWindowVirtualizer({
    count: sorted.length,
    estimateSize: () => ROW_HEIGHT,
    overscan: 20,
    scrollMargin: top,
  });
  const items = virtualizer.getVirtualItems();
  const before = (items[0]?.start ?? top) - top;
  const after = virtualizer.getTotalSize() - ((items.at(-1)?.end ?? top) - top);

  return (
    <table aria-label={label} aria-rowcount={sorted.length + 1}>
      <thead>
        <tr aria-rowindex={1}>
          {columns.map(({ id, title, className, value }) => {
            const direction = table.getColumn(id)?.getIsSorted();
            const next = !direction ? id : direction === 'asc' ? `-${id}` : '';
            return (
              <th key={id} className={className} aria-sort={direction ? DIRECTIONS[direction] : undefined}>
                {value ? (
                  <button type="button" className="sort" onClick={() => setParams({ [sortParam]: next })}>
                    {title}
                  </button>
                ) : (
                  title
                )}
              </th>
            );
          })}
        </tr>
      </thead>
      <tbody ref={body}>
        {before > 0 && <tr style={{ height: before }} />}
        {items.map(({ index }) => {
          const row = sorted[index];
          return (
            row && (
              <tr key={row.id} data-index={index} aria-rowindex={index + 2} ref={virtualizer.measureElement}>
                {columns.map(({ id, className, value, cell }) => (
                  <td key={id} className={className}>
                    {(cell ?? value)?.(row.original)}
                  </td>
                ))}
              </tr>
            )
          );
        })}
        {after > 0 && <tr style={{ height: after }} />}
      </tbody>
    </table>
  );
}
