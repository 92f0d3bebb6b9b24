import { useState } from 'react';
import type { StatusData, Trouble } from '../../contract.js';
import { pathOf } from '../data/address.js';
import { count, number } from '../parts/format.js';
import { Card } from '../parts/layout.js';
import { ObjectLink, plain, Remedy, Text } from '../parts/text.js';

const FIRST_TROUBLES = 3;
const FIRST_REMOVALS = 3;
const MOST_LINKS = 4;

/** The first few items, and a button for the rest. */
function useFew<T>(items: T[], few: number) {
  const [all, setAll] = useState(false);
  const button = items.length > few && (
    <button type="button" className="quiet" aria-expanded={all} onClick={() => setAll(!all)}>
      {all ? 'Show fewer' : `Show ${number(items.length - few)}${few > 0 ? ' more' : ''}`}
    </button>
  );
  return [all ? items : items.slice(0, few), button] as const;
}

export function Troubles({ status: { troubles, observing } }: { status: StatusData }) {
  const [shown, more] = useFew(troubles, FIRST_TROUBLES);
  return (
    <>
      {observing && <p className="notice info">Drover only observes, and changes no cloud: {observing}</p>}
      {troubles.length > 0 && (
        <Card title="Troubles" aside={more}>
          <ul className="findings">
            {shown.map((trouble) => (
              <TroubleItem key={trouble.about + plain(trouble.text)} trouble={trouble} />
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function TroubleItem({ trouble }: { trouble: Trouble }) {
  const { severity, about, text, also, objects } = trouble;
  const [only] = objects.length === 1 ? objects : [];
  return (
    <li>
      <span className={`badge ${severity}`}>{severity}</span>
      <div className="finding">
        <p>
          <strong>
            {only ? (
              <>
                {only.kind} <ObjectLink to={only} />
              </>
            ) : (
              about || 'Drover'
            )}
          </strong>
          : <Text prose={text} />
        </p>
        {also.map((prose) => (
          <p key={plain(prose)} className="muted">
            <Text prose={prose} />
          </p>
        ))}
        <Remedy finding={trouble} />
        {objects.length > 1 && (
          <p className="links small">
            {objects.slice(0, MOST_LINKS).map((ref) => (
              <ObjectLink key={pathOf(ref)} to={ref} />
            ))}
            {objects.length > MOST_LINKS && (
              <span className="muted">and {number(objects.length - MOST_LINKS)} more</span>
            )}
          </p>
        )}
      </div>
    </li>
  );
}

export function Removals({ status: { removals, removalCount, troubles } }: { status: StatusData }) {
  // Under troubles they are folded, or no tile would be in view.
  const [shown, more] = useFew(removals, troubles.length > 0 ? 0 : FIRST_REMOVALS);
  if (removals.length === 0) return null;
  return (
    <Card title={count(removalCount, 'removal')} aside={more}>
      <ul className="findings">
        {shown.map(({ machine, reason, state, waitsFor }) => (
          <li key={pathOf(machine)}>
            <span className="badge info">{state.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')}</span>
            <p>
              <ObjectLink to={machine} /> <span className="muted">({reason})</span> <Text prose={waitsFor} />
            </p>
          </li>
        ))}
      </ul>
      {shown.length === removals.length && removalCount > removals.length && (
        <p className="muted small padded">
          <code>drover get removals -A</code> lists all {number(removalCount)}.
        </p>
      )}
    </Card>
  );
}
