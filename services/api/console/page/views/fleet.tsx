import { Link } from 'wouter';
import type { FleetData, StatusData } from '../../contract.js';
import { useFleet, useStatus } from '../data/queries.js';
import { Board } from '../fleet/board.js';
import { toneOfState } from '../fleet/colouring.js';
import { useMarks } from '../fleet/marks.js';
import { PHASES, stateOf, totalsOf } from '../fleet/select.js';
import { count, money, monthly, number } from '../parts/format.js';
import { Empty, Heading, Loaded, Stat } from '../parts/layout.js';
import { Removals, Troubles } from './troubles.js';

export function FleetView() {
  const [fleet, status, marks] = [useFleet(), useStatus(), useMarks()];
  return (
    <>
      <Heading title="Fleet" />
      {fleet.data && <Summary fleet={fleet.data} status={status.error ? undefined : status.data} />}
      {(status.data || status.error) && (
        <Loaded query={status} what="the troubles">
          {(data) => (
            <>
              <Troubles status={data} />
              <Removals status={data} />
            </>
          )}
        </Loaded>
      )}
      <Loaded query={fleet} what="the fleet">
        {(data) =>
          data.sets.length > 0 ? (
            <Board title="Sets and Machines" fleet={data} marks={marks} />
          ) : (
            <div className="card">
              <Empty title="There are no Machines yet">
                Apply a MachineSet with <code>drover apply -f FILE</code>, and it appears here by itself.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function Summary({
  fleet: { sets, currency },
  status,
}: {
  fleet: FleetData;
  status: StatusData | undefined;
}) {
  const machines = sets.flatMap((set) => set.machines);
  const { ready, hourly } = totalsOf(machines);
  const states = [...PHASES, 'Not ready']
    .map((state) => ({ state, size: machines.filter((machine) => stateOf(machine) === state).length }))
    .filter(({ size }) => size > 0);
  const unpriced = machines.filter((each) => each.unpriced).length;
  const [worst] = status?.troubles ?? [];
  return (
    <dl className="stats">
      <Stat label="Machines" value={number(machines.length)}>
        <span className="bar" aria-hidden="true">
          {states.map(({ state, size }) => (
            <span key={state} className={toneOfState(state)} style={{ flexGrow: size }} />
          ))}
        </span>
        {states.map(({ state, size }) => `${number(size)} ${state}`).join(' · ')}
      </Stat>
      <Stat label="Ready Nodes" value={number(ready)}>
        {count(sets.filter(({ name }) => name).length, 'set')},{' '}
        {number(sets.reduce((sum, { desired = 0 }) => sum + desired, 0))} wanted
      </Stat>
      <Stat label="Cost an hour" value={hourly === undefined ? '–' : money(hourly, currency)}>
        {hourly === undefined ? (
          'No price is known'
        ) : (
          <Link href="/cost">{monthly(hourly, currency)} a month</Link>
        )}
        {hourly !== undefined && unpriced > 0 && `, without ${number(unpriced)} unpriced`}
      </Stat>
      <Stat label="Troubles" value={status ? number(status.troubles.length) : '–'}>
        {status && (
          <span
            className={`keyed ${worst ? (worst.severity === 'warning' ? 'deleting' : 'failed') : 'running'}`}
          >
            {worst ? `The worst: ${worst.severity}` : 'All is well'}
          </span>
        )}
      </Stat>
    </dl>
  );
}
