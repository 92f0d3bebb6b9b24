import { useMemo } from 'react';
import type { MachineRow, SetRow } from '../../contract.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { moment, money, percent } from '../parts/format.js';
import { ObjectLink } from '../parts/text.js';
import { toneOfState } from './colouring.js';
import { keyOf, type Marks, type ShownSet, stateOf } from './select.js';

interface Row {
  set: SetRow;
  machine: MachineRow;
  use: number | undefined;
}

export function State({ machine }: { machine: MachineRow }) {
  const state = stateOf(machine);
  return <span className={`keyed ${toneOfState(state)}`}>{state}</span>;
}

const columnsIn = (currency: string): Column<Row>[] => [
  {
    id: 'name',
    title: 'Name',
    value: ({ machine }) => machine.name,
    cell: ({ set, machine }) => (
      <ObjectLink to={{ kind: 'Machine', namespace: set.namespace, name: machine.name }} />
    ),
  },
  {
    id: 'phase',
    title: 'Phase',
    className: 'medium',
    value: ({ machine }) => stateOf(machine),
    cell: ({ machine }) => <State machine={machine} />,
  },
  { id: 'type', title: 'Type', className: 'broad optional', value: ({ machine }) => machine.instanceType },
  { id: 'zone', title: 'Zone', className: 'medium optional', value: ({ machine }) => machine.zone },
  { id: 'market', title: 'Market', className: 'medium optional', value: ({ machine }) => machine.market },
  {
    id: 'use',
    title: 'Use',
    className: 'amount optional',
    value: ({ use }) => use,
    cell: ({ use }) => (use === undefined ? '–' : percent(use)),
  },
  {
    id: 'price',
    title: 'Hourly',
    className: 'amount',
    value: ({ machine }) => machine.hourly,
    cell: ({ machine: { hourly } }) => (hourly === undefined ? '–' : money(hourly, currency)),
  },
  {
    id: 'created',
    title: 'Created',
    className: 'broad optional',
    value: ({ machine }) => machine.createdAt,
    cell: ({ machine }) => moment(machine.createdAt),
  },
];

const idOf = ({ set, machine }: Row) => keyOf(set, machine);

export function MachineTable({
  shown,
  marks,
  currency,
}: {
  shown: ShownSet[];
  marks: Marks;
  currency: string;
}) {
  const { use } = marks;
  const columns = useMemo(() => columnsIn(currency), [currency]);
  const rows = useMemo(
    () =>
      shown.flatMap(({ set, machines }) =>
        machines.map((machine) => ({ set, machine, use: use[keyOf(set, machine)] })),
      ),
    [shown, use],
  );
  return <DataTable label="Machines" columns={columns} rows={rows} idOf={idOf} sortParam="sort" />;
}
