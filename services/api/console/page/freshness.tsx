import { useFleet } from './data/queries.js';
import { clock, duration } from './parts/format.js';
import { useNow } from './parts/hooks.js';

/** A request that hangs gives no error for a while. */
const STALE_MS = 8000;

function useFreshness() {
  const { error, data, dataUpdatedAt } = useFleet();
  const age = useNow() - dataUpdatedAt;
  const state = !data ? 'Connecting' : error || age > STALE_MS ? 'Stale' : 'Live';
  return { state, age, since: dataUpdatedAt, why: error?.message ?? 'Drover is slow to answer' } as const;
}

const TONES = { Connecting: 'unknown', Stale: 'deleting', Live: 'running' };

export function Pulse() {
  const { state } = useFreshness();
  return <span className={`keyed small ${TONES[state]}`}>{state}</span>;
}

export function StaleBanner() {
  const { state, age, since, why } = useFreshness();
  if (state !== 'Stale') return null;
  return (
    <p className="notice warning stale">
      <span role="alert">
        <strong>This page is stale:</strong> {why}. It shows the fleet at {clock(since)}, and keeps trying.
      </span>
      <span>{duration(age)} old</span>
    </p>
  );
}
