import { useMemo } from 'react';
import type { CostData, Layout, Move, Spend } from '../../contract.js';
import { useCost } from '../data/queries.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { count, money, monthly, percent } from '../parts/format.js';
import { Card, Empty, Heading, Loaded, Stat } from '../parts/layout.js';
import { ObjectLink, plain, Text } from '../parts/text.js';

const TITLES = { set: 'By set', type: 'By instance type', zone: 'By zone', market: 'By market' };

export function CostView() {
  const cost = useCost();
  return (
    <>
      <Heading title="Cost" />
      <Loaded query={cost} what="the cost">
        {(data) => <Report cost={data} />}
      </Loaded>
    </>
  );
}

function Report({ cost }: { cost: CostData }) {
  const { currency, hourly, machines, unpriced, by, cluster, layout } = cost;
  const notes = cost.notes.map((note) => (
    <p key={plain(note)} className="notice info">
      <Text prose={note} />
    </p>
  ));
  if (hourly === 0) {
    return (
      <>
        {notes}
        <div className="card">
          <Empty title={unpriced > 0 ? 'No price is known' : 'Nothing is running, so nothing costs money'}>
            {unpriced > 0 &&
              `Drover has read no price for ${count(unpriced, 'Machine')}. A PriceList can give them.`}
          </Empty>
        </div>
      </>
    );
  }
  return (
    <>
      <dl className="stats">
        <Stat label="An hour" value={money(hourly, currency)}>
          {count(machines, 'Machine')}
          {unpriced > 0 && `, without ${unpriced} unpriced`}
        </Stat>
        <Stat label="A month" value={monthly(hourly, currency)}>
          At this rate, for the VMs alone
        </Stat>
        <Stat label="Idle, a month" value={cluster ? monthly(cluster.idleHourly, currency) : '–'}>
          {cluster && `${percent(cluster.idleHourly / hourly)} is requested by no pod`}
        </Stat>
        <Stat label="Could be saved, a month" value={layout ? monthly(layout.hourlySaving, currency) : '–'}>
          {layout && (layout.moveCount > 0 ? `By ${count(layout.moveCount, 'move')}` : 'No move would pay')}
        </Stat>
      </dl>
      {notes}
      {layout && <Moves layout={layout} currency={currency} />}
      <div className="halves">
        {(Object.keys(TITLES) as (keyof typeof TITLES)[]).map((key) => (
          <Breakdown key={key} id={key} title={TITLES[key]} rows={by[key]} cost={cost} />
        ))}
        {cluster && (
          <Breakdown id="namespace" title="By the pods' namespace" rows={cluster.byNamespace} cost={cost} />
        )}
      </div>
    </>
  );
}

const MACHINES: Column<Spend> = {
  id: 'machines',
  title: 'Machines',
  className: 'amount optional',
  value: ({ machines }) => machines,
};

const byPlace = (_: unknown, index: number) => String(index);

function Breakdown({ id, title, rows, cost }: { id: string; title: string; rows: Spend[]; cost: CostData }) {
  const { currency, hourly: total } = cost;
  const columns = useMemo<Column<Spend>[]>(
    () => [
      {
        id: 'name',
        title: 'Name',
        value: ({ name }) => name,
        cell: ({ name, link }) => (link ? <ObjectLink to={link} /> : name),
      },
      {
        id: 'share',
        title: 'Share',
        className: 'share',
        cell: ({ hourly }) => (
          <span className="meter">
            <span className="track">
              <span style={{ width: percent(hourly / total) }} />
            </span>
            {percent(hourly / total)}
          </span>
        ),
      },
      ...(id === 'namespace' ? [] : [MACHINES]),
      {
        id: 'cost',
        title: 'A month',
        className: 'amount',
        value: ({ hourly }) => hourly,
        cell: ({ hourly }) => (hourly > 0 ? monthly(hourly, currency) : '–'),
      },
    ],
    [currency, total, id],
  );
  return (
    <Card title={title}>
      {rows.length > 0 ? (
        <DataTable label={title} columns={columns} rows={rows} idOf={byPlace} sortParam={`sort-${id}`} />
      ) : (
        <Empty title="None" />
      )}
    </Card>
  );
}

function Moves({ layout, currency }: { layout: Layout; currency: string }) {
  const { moves, moveCount, enabled, assumptions, staying } = layout;
  const columns = useMemo<Column<Move>[]>(
    () => [
      {
        id: 'remove',
        title: 'Remove',
        cell: ({ remove }) => (
          <span className="links">
            {remove.map(({ machine, instanceType }) => (
              <span key={machine.name}>
                <ObjectLink to={machine} /> <span className="muted">{instanceType}</span>
              </span>
            ))}
          </span>
        ),
      },
      {
        id: 'add',
        title: 'Add',
        cell: ({ add }) => add.join(', ') || <span className="muted">Nothing</span>,
      },
      { id: 'pods', title: 'Pods moved', className: 'amount medium optional', value: ({ pods }) => pods },
      {
        id: 'saving',
        title: 'Saves a month',
        className: 'amount medium',
        value: ({ hourlySaving }) => hourlySaving,
        cell: ({ hourlySaving }) => monthly(hourlySaving, currency),
      },
    ],
    [currency],
  );
  return (
    <Card title="Moves that would cut it">
      {moves.length > 0 ? (
        <>
          <div className="lead muted">
            <p>
              {enabled ? (
                'Drover makes these moves by itself, as budgets allow.'
              ) : (
                <>
                  Drover is not making these moves. That takes a ClusterAutoscaler with scale-down and{' '}
                  <code>drover.dev/optimize-cost: "true"</code>, outside observe-only mode.
                </>
              )}
              {moveCount > moves.length && ` These are the first ${moves.length} of ${moveCount}.`}
            </p>
            {assumptions.map((prose) => (
              <p key={plain(prose)}>
                Assumed: <Text prose={prose} />
              </p>
            ))}
          </div>
          <DataTable label="Moves" columns={columns} rows={moves} idOf={byPlace} sortParam="sort-moves" />
        </>
      ) : (
        <Empty title="No move would pay">
          <code>drover cost --instance-types</code> shows what other sizes would save.
        </Empty>
      )}
      {staying.length > 0 && (
        <details className="padded">
          <summary>Why the other Nodes stay</summary>
          <ul>
            {staying.map(({ reason, nodes }) => (
              <li key={plain(reason)}>
                <strong>{count(nodes, 'Node')}:</strong> <Text prose={reason} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </Card>
  );
}
