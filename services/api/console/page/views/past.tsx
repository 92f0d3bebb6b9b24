import { useEffect, useMemo, useState } from 'react';
import type { FleetData, Sample, TrendData } from '../../contract.js';
import { useParams } from '../data/address.js';
import { useFleet, useFleetAt, useTrend } from '../data/queries.js';
import { Board } from '../fleet/board.js';
import { keyOf } from '../fleet/select.js';
import { count, duration, moment, money, number } from '../parts/format.js';
import { Card, Choice, chosen, Empty, Heading, Loaded } from '../parts/layout.js';
import { TrendChart } from '../parts/trend-chart.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const RANGES = { '1h': '1 hour', '1d': '1 day', '7d': '7 days', all: 'All' };
const RANGE_MS = { '1h': HOUR, '1d': 24 * HOUR, '7d': 168 * HOUR, all: Number.POSITIVE_INFINITY };
const JUMPS = { '10 minutes ago': 10 * MINUTE, '1 hour ago': HOUR, '1 day ago': 24 * HOUR };
const SLIDER_STEPS = 300;
/** Each time that is asked for costs a replay of the log. */
const SETTLE_MS = 200;

const sampleAt = (samples: Sample[], time: number) => samples.findLast(([from]) => from <= time);

export function PastView() {
  const [params, setParams] = useParams();
  const trend = useTrend();
  const given = params.get('at');
  const at = given === null ? undefined : Date.parse(given);
  const valid = Number.isNaN(at) ? undefined : at;
  const pick = (time: number | undefined) => setParams({ at: time ? new Date(time).toISOString() : '' });
  return (
    <>
      <Heading title="Past" />
      {Number.isNaN(at) && <p className="notice warning">“{given}” is not a time, so this is the present.</p>}
      <Loaded query={trend} what="the fleet's history">
        {(data) =>
          data.samples.length > 0 ? (
            <Slider trend={data} at={valid} onPick={pick} />
          ) : (
            <Empty title="Nothing has happened yet" />
          )
        }
      </Loaded>
      <Then at={valid} />
    </>
  );
}

interface SliderProps {
  trend: TrendData;
  /** Undefined for the present. */
  at: number | undefined;
  onPick(time: number | undefined): void;
}

function Slider({ trend: { now, samples, currency }, at, onPick }: SliderProps) {
  const [params, setParams] = useParams();
  const range = chosen(RANGES, params.get('range'), 'all');
  const begins = samples[0]?.[0] ?? now;
  const from = Math.min(now - 1000, Math.max(begins, now - RANGE_MS[range]));
  const [dragged, setDragged] = useState<number>();
  const time = dragged ?? at ?? now;

  const settle = (to: number) => onPick(to >= now ? undefined : Math.max(begins, Math.round(to)));
  useEffect(() => {
    if (dragged === undefined) return undefined;
    const timer = setTimeout(() => {
      settle(dragged);
      setDragged(undefined);
    }, SETTLE_MS);
    return () => clearTimeout(timer);
  });

  const [sizes, costs] = useMemo(() => {
    const times = [from, ...samples.map(([each]) => each).filter((each) => each > from && each < now), now];
    const points = times.map((each) => sampleAt(samples, each));
    const series = (column: 1 | 2): [number[], number[]] => [
      times,
      points.map((each) => each?.[column] ?? 0),
    ];
    return [series(1), series(2)];
  }, [samples, from, now]);
  const [, machines = 0, hourly = 0] = sampleAt(samples, time) ?? [];
  const when = time >= now ? 'Now' : `${moment(time)}, ${duration(now - time)} ago`;
  const stepMs = (now - from) / SLIDER_STEPS;

  const aside = (
    <Choice label="Range" options={RANGES} value={range} onChange={(range) => setParams({ range })} />
  );
  return (
    <Card title="Size and cost" aside={aside}>
      <div className="trend">
        <h3>
          Machines <span className="reading">{number(machines)}</span>
        </h3>
        <TrendChart
          label="Machines over time"
          colour="--accent"
          data={sizes}
          whole
          format={number}
          at={time}
          onPick={settle}
        />
        <h3>
          Cost an hour <span className="reading">{hourly > 0 ? money(hourly, currency) : '–'}</span>
        </h3>
        <TrendChart
          label="Cost an hour over time"
          colour="--money"
          data={costs}
          format={(value) => money(value, currency)}
          at={time}
          onPick={settle}
        />
        <input
          type="range"
          aria-label="Time"
          aria-valuetext={`${when}: ${count(machines, 'Machine')}`}
          max={SLIDER_STEPS}
          value={Math.round((time - from) / stepMs)}
          onChange={({ target }) => setDragged(now - (SLIDER_STEPS - target.valueAsNumber) * stepMs)}
        />
        <div className="jumps">
          <strong className="grow">{when}</strong>
          {Object.entries(JUMPS).map(([label, ms]) => (
            <button key={label} type="button" disabled={now - ms < begins} onClick={() => settle(now - ms)}>
              {label}
            </button>
          ))}
          <button type="button" aria-pressed={at === undefined} onClick={() => onPick(undefined)}>
            Now
          </button>
        </div>
      </div>
    </Card>
  );
}

function Then({ at }: { at: number | undefined }) {
  const [present, past] = [useFleet(), useFleetAt(at)];
  const title =
    at === undefined ? 'The fleet now' : past.isPlaceholderData ? 'Reading…' : `The fleet on ${moment(at)}`;
  return (
    <Loaded query={at === undefined ? present : past} what="the fleet at that time">
      {(fleet) => (
        <>
          {at !== undefined && present.data && !past.isPlaceholderData && (
            <Since then={fleet} now={present.data} />
          )}
          <Board title={title} fleet={fleet} />
        </>
      )}
    </Loaded>
  );
}

function Since({ then, now }: { then: FleetData; now: FleetData }) {
  const keysOf = ({ sets }: FleetData) =>
    new Set(sets.flatMap((set) => set.machines.map((each) => `${keyOf(set, each)} ${each.createdAt}`)));
  const [before, after] = [keysOf(then), keysOf(now)];
  const stayed = [...before].filter((key) => after.has(key)).length;
  return (
    <p className="notice info">
      This is the past. Since then: {count(after.size - stayed, 'Machine')} added,{' '}
      {number(before.size - stayed)} removed.
    </p>
  );
}
