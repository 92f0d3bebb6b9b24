import { memo } from 'react';
import { Link } from 'wouter';
import type { MachineRow, SetRow } from '../../contract.js';
import { pathOf } from '../data/address.js';
import { money, percent } from '../parts/format.js';
import { stateOf } from './select.js';

interface Props {
  set: SetRow;
  machine: MachineRow;
  tone: string;
  use: number | undefined;
  troubled: boolean;
  currency: string;
  /** Without words. */
  small: boolean;
  /** Tab stops once in a block, and the arrow keys go on from there. */
  first: boolean;
}

export const Tile = memo(({ set, machine, tone, use, troubled, currency, small, first }: Props) => {
  const { name, instanceType, zone, market, hourly } = machine;
  const state = stateOf(machine);
  const price = hourly === undefined ? '' : `${money(hourly, currency)}/h`;
  const used = use === undefined ? '' : `${percent(use)} used`;
  const facts = [name, state, instanceType, zone, market, price, used, troubled && 'in trouble'];
  const description = facts.filter(Boolean).join(', ');
  const shortName = set.name && name.startsWith(`${set.name}-`) ? name.slice(set.name.length + 1) : name;
  return (
    <Link
      href={pathOf({ kind: 'Machine', namespace: set.namespace, name })}
      className={`tile ${tone}`}
      tabIndex={first ? 0 : -1}
      title={description}
      aria-label={small ? description : undefined}
    >
      {!small && (
        <>
          <span className="tile-name">{shortName}</span>
          <span className="tile-line">
            <span>{state}</span>
            <span>{use !== undefined && percent(use)}</span>
          </span>
          <span className="tile-line muted">
            <span>{instanceType !== set.instanceType ? instanceType : market}</span>
            <span>{hourly !== undefined && money(hourly, currency)}</span>
          </span>
          {use !== undefined && <span className="tile-use" style={{ width: percent(Math.min(1, use)) }} />}
        </>
      )}
      {troubled && <span className="tile-mark">!</span>}
    </Link>
  );
});
