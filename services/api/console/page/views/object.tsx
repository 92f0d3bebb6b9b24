import { type ReactNode, useMemo } from 'react';
import { Link } from 'wouter';
import type { Explanation, FleetData, Ref, SetRow } from '../../contract.js';
import { useExplanation, useFleet } from '../data/queries.js';
import { Board } from '../fleet/board.js';
import { State } from '../fleet/machine-table.js';
import { useMarks } from '../fleet/marks.js';
import { keyOf, type Marks, totalsOf } from '../fleet/select.js';
import { moment, money, number, percent } from '../parts/format.js';
import { Card, Heading, Loaded } from '../parts/layout.js';
import { ObjectLink, plain, Remedy, Text } from '../parts/text.js';
import { TimelineCard } from './timeline.js';

type Facts = Record<string, ReactNode>;

/** Any kind that `explain` takes. A Machine and a set have more to show. */
export function ObjectView({ object }: { object: Ref }) {
  const { kind, namespace, name } = object;
  const [explanation, { data: fleet }, marks] = [useExplanation(object), useFleet(), useMarks()];
  const set =
    kind === 'MachineSet'
      ? fleet?.sets.find((each) => keyOf(each, each) === keyOf(object, object))
      : undefined;
  const ofSet = useMemo(() => fleet && set && { ...fleet, sets: [set] }, [fleet, set]);
  const facts =
    fleet && (set ? setFacts(set, fleet) : kind === 'Machine' && machineFacts(object, fleet, marks));
  const above = (
    <>
      <Link href="/">Fleet</Link> / {namespace && `${namespace} / `}
      {kind}
    </>
  );
  return (
    <>
      <Heading title={name} above={above} />
      <div className={facts ? 'beside' : undefined}>
        <Card title="Now">
          <Loaded query={explanation} what={`this ${kind}`}>
            {(data) => <Explained explanation={data} />}
          </Loaded>
        </Card>
        {facts && (
          <Card title="Details">
            <dl className="facts">
              {Object.entries(facts).map(
                ([label, value]) =>
                  value && (
                    <div key={label}>
                      <dt>{label}</dt>
                      <dd>{value}</dd>
                    </div>
                  ),
              )}
            </dl>
          </Card>
        )}
      </div>
      {ofSet && <Board title="Machines" fleet={ofSet} marks={marks} bare />}
      {explanation.error?.code !== 404 && explanation.error?.code !== 400 && <TimelineCard object={object} />}
    </>
  );
}

function Explained({ explanation: { summary, healthy, points, removal } }: { explanation: Explanation }) {
  return (
    <div className="explained">
      <p className={`summary keyed ${healthy ? 'running' : points.length > 0 ? 'deleting' : 'unknown'}`}>
        <Text prose={summary} />
      </p>
      {points.map((point) => (
        <div key={point.about + plain(point.text)} className="point">
          <p>
            {point.about && <strong>{point.about}: </strong>}
            <Text prose={point.text} />
          </p>
          <Remedy finding={point} />
        </div>
      ))}
      {removal.length > 0 && (
        <div>
          <h3>Why it was deleted</h3>
          <ol>
            {removal.map((step) => (
              <li key={plain(step)}>
                <Text prose={step} />
              </li>
            ))}
          </ol>
        </div>
      )}
    </div>
  );
}

function setFacts(
  { provider, instanceType, zone, desired, bounds, machines }: SetRow,
  fleet: FleetData,
): Facts {
  const { ready, hourly } = totalsOf(machines);
  return {
    Replicas: `${number(desired ?? 0)} wanted, ${number(machines.length)} exist, ${number(ready)} ready`,
    Autoscaler: bounds && `${bounds.min} to ${bounds.max}`,
    Cloud: provider,
    Zone: zone,
    Type: instanceType,
    Cost: hourly && `${money(hourly, fleet.currency)} an hour`,
  };
}

function machineFacts(object: Ref, { sets, currency }: FleetData, marks: Marks): Facts | undefined {
  const { namespace } = object;
  const isIt = ({ name }: { name: string }) => name === object.name;
  const set = sets.find((each) => each.namespace === namespace && each.machines.some(isIt));
  const machine = set?.machines.find(isIt);
  if (!set || !machine) return undefined;
  const use = marks.use[keyOf(set, machine)];
  return {
    Phase: <State machine={machine} />,
    Set: set.name && <ObjectLink to={{ kind: 'MachineSet', namespace, name: set.name }} />,
    Node: machine.node,
    Instance: machine.instanceId,
    Type: `${machine.instanceType}, ${machine.market}`,
    Zone: machine.zone,
    Use: use !== undefined && `${percent(use)} requested by pods`,
    Price: machine.hourly && `${money(machine.hourly, currency)} an hour`,
    Created: moment(machine.createdAt),
  };
}
