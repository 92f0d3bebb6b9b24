import { useMemo } from 'react';
import type { FleetData } from '../../contract.js';
import { useParams } from '../data/address.js';
import { count, number } from '../parts/format.js';
import { Card, Choice, chosen, Empty } from '../parts/layout.js';
import { COLOURINGS, colouringBy } from './colouring.js';
import { MachineTable } from './machine-table.js';
import { distinct, FILTERS, filtersIn, type Marks, NO_MARKS, PHASES, select } from './select.js';
import { Tiles } from './tiles.js';

const FORMS = { tiles: 'Tiles', table: 'Table' };
const CLEARED = Object.fromEntries(FILTERS.map((name) => [name, '']));

interface Props {
  title: string;
  fleet: FleetData;
  /** Absent for the past, whose troubles and use are not on record. */
  marks?: Marks;
  bare?: boolean;
}

/** Machines as tiles or as a table, with a search and filters. */
export function Board({ title, fleet: { sets, currency }, marks = NO_MARKS, bare }: Props) {
  const [params, setParams] = useParams();
  const filters = useMemo(() => filtersIn(params), [params]);
  const { use: _, ...onRecord } = COLOURINGS;
  const colourings = marks === NO_MARKS ? onRecord : COLOURINGS;
  const by = chosen(colourings, params.get('colour'), 'phase');
  const form = chosen(FORMS, params.get('as'), 'tiles');
  const all = useMemo(() => sets.flatMap(({ machines }) => machines), [sets]);
  const shown = useMemo(() => select(sets, filters, marks), [sets, filters, marks]);
  const colouring = useMemo(() => colouringBy(by, all, currency), [by, all, currency]);
  const menus = useMemo(
    () =>
      [
        ['phase', PHASES],
        ['zone', distinct(all.map(({ zone }) => zone))],
        ['market', distinct(all.map(({ market }) => market))],
        ['namespace', distinct(sets.map(({ namespace }) => namespace))],
      ] as const,
    [all, sets],
  );
  const filtered = FILTERS.some((name) => filters[name]);
  const left = shown.reduce((sum, { machines }) => sum + machines.length, 0);

  const aside = (
    <>
      <span className="muted small grow" role="status">
        {filtered && `${number(left)} of `}
        {count(all.length, 'Machine')}
      </span>
      {form === 'tiles' && (
        <Choice
          label="Colour by"
          options={colourings}
          value={by}
          onChange={(colour) => setParams({ colour })}
        />
      )}
      <Choice label="Show as" options={FORMS} value={form} onChange={(as) => setParams({ as })} />
    </>
  );
  return (
    <Card title={title} aside={aside}>
      <search className="filters">
        <input
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="Search name, Node or instance ( / )"
          value={filters.q}
          onChange={({ target }) => setParams({ q: target.value })}
        />
        {menus.map(
          ([name, values]) =>
            (values.length > 1 || filters[name]) && (
              <select
                key={name}
                aria-label={`Filter by ${name}`}
                value={filters[name]}
                onChange={({ target }) => setParams({ [name]: target.value })}
              >
                <option value="">Any {name}</option>
                {[...new Set([...values, filters[name]])].filter(Boolean).map((value) => (
                  <option key={value}>{value}</option>
                ))}
              </select>
            ),
        )}
        {marks !== NO_MARKS && (
          <button
            type="button"
            aria-pressed={filters.troubled !== ''}
            onClick={() => setParams({ troubled: filters.troubled ? '' : 'yes' })}
          >
            In trouble
          </button>
        )}
        {filtered && (
          <button type="button" className="quiet" onClick={() => setParams(CLEARED)}>
            Clear
          </button>
        )}
      </search>
      {shown.length === 0 ? (
        <Empty title={filtered ? 'No Machine matches' : 'No Machines'}>
          {filtered && 'Change the search, or clear the filters.'}
        </Empty>
      ) : form === 'table' ? (
        <MachineTable {...{ shown, marks, currency }} />
      ) : (
        <>
          <ul className="legend small" aria-label="Colours">
            {colouring.legend.map(([tone, meaning]) => (
              <li key={tone + meaning} className={`keyed ${tone}`}>
                {meaning}
              </li>
            ))}
          </ul>
          <Tiles {...{ shown, colouring, marks, currency, bare }} />
        </>
      )}
    </Card>
  );
}
