import { useMemo } from 'react';
import { Link } from 'wouter';
import type { Ref, Timeline, TimelineEntry } from '../../contract.js';
import { pastPath, useParams } from '../data/address.js';
import { useTimeline } from '../data/queries.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { moment, number } from '../parts/format.js';
import { Card, Choice, chosen, Empty, Loaded } from '../parts/layout.js';
import { Text } from '../parts/text.js';

const SHOWN = { all: 'All', events: 'Events', calls: 'Cloud calls', failures: 'Failed calls' };
const KEEPS: Record<keyof typeof SHOWN, (entry: TimelineEntry) => boolean> = {
  all: () => true,
  events: ({ call }) => !call,
  calls: ({ call }) => call !== undefined,
  failures: ({ call }) => call === 'failure',
};

const COLUMNS: Column<TimelineEntry>[] = [
  {
    id: 'time',
    title: 'Time',
    className: 'when',
    cell: ({ time }) => (
      <Link href={pastPath(time)} title="The fleet at this time" className="plain">
        {moment(time)}
      </Link>
    ),
  },
  {
    id: 'what',
    title: 'What happened',
    cell: ({ type, call, summary, repeated }) => (
      <div className={`entry ${call ?? 'event'}`}>
        <strong>{call ? `Cloud call${call === 'failure' ? ' failed' : ''}` : type}</strong>{' '}
        <Text prose={summary} />
        {repeated && (
          <p className="muted small">
            {number(repeated.times)} times since {moment(repeated.since)}
          </p>
        )}
      </div>
    ),
  },
  {
    id: 'cause',
    title: 'By, and why',
    className: 'why',
    cell: ({ actor, cause }) => (
      <span className="muted">
        {actor}
        {cause.length > 0 && ': '}
        <Text prose={cause} />
      </span>
    ),
  },
];

export function TimelineCard({ object }: { object: Ref }) {
  const [params, setParams] = useParams();
  const show = chosen(SHOWN, params.get('show'), 'all');
  const timeline = useTimeline(object);
  const aside = (
    <Choice label="Entries" options={SHOWN} value={show} onChange={(show) => setParams({ show })} />
  );
  return (
    <Card title="Timeline" aside={aside}>
      <Loaded query={timeline} what="the timeline">
        {(data) => <Entries timeline={data} show={show} />}
      </Loaded>
    </Card>
  );
}

function Entries({ timeline: { entries, omitted }, show }: { timeline: Timeline; show: keyof typeof SHOWN }) {
  const rows = useMemo(() => entries.filter(KEEPS[show]), [entries, show]);
  if (rows.length === 0) return <Empty title="Nothing of this kind is on record" />;
  // Counted from the oldest, so that a new entry takes the focus from no link.
  const idOf = (_: TimelineEntry, index: number) => String(omitted + rows.length - index);
  return (
    <div className="timeline">
      <DataTable label="Timeline, newest first" columns={COLUMNS} rows={rows} idOf={idOf} sortParam="" />
      {omitted > 0 && (
        <p className="muted small padded">
          <code>drover history</code> has {number(omitted)} older entries.
        </p>
      )}
    </div>
  );
}
