// Which Machines a search and the filters leave.
import type { MachineRow, Phase, SetRow } from '../../contract.js';

export const PHASES: Phase[] = ['Provisioning', 'Provisioned', 'Running', 'Failed', 'Deleting'];

export const FILTERS = ['q', 'phase', 'zone', 'market', 'namespace', 'troubled'] as const;
export type Filters = Record<(typeof FILTERS)[number], string>;

/** What is known of the present fleet from elsewhere, by `keyOf`. */
export interface Marks {
  troubled: Set<string>;
  use: Record<string, number>;
}

export const NO_MARKS: Marks = { troubled: new Set(), use: {} };

export const keyOf = ({ namespace }: { namespace: string }, { name }: { name: string }) =>
  `${namespace}/${name}`;

export interface ShownSet {
  set: SetRow;
  machines: MachineRow[];
}

export const filtersIn = (params: URLSearchParams) =>
  Object.fromEntries(FILTERS.map((name) => [name, params.get(name) ?? ''])) as Filters;

/** Every word of the search must be in the Machine or its set. A set with no Machine stays if it fits by itself. */
export function select(sets: SetRow[], filters: Filters, { troubled }: Marks): ShownSet[] {
  const words = filters.q.toLowerCase().split(/\s+/).filter(Boolean);
  const allows = (filter: string, value: string) => filter === '' || filter === value;
  const found = (...fields: (string | undefined)[]) => {
    const text = words.length > 0 ? fields.join(' ').toLowerCase() : '';
    return words.every((word) => text.includes(word));
  };
  return sets.flatMap((set) => {
    if (!allows(filters.namespace, set.namespace)) return [];
    const machines = set.machines.filter((machine) => {
      const { name, phase, zone, market, instanceType, node, instanceId } = machine;
      return (
        allows(filters.phase, phase) &&
        allows(filters.zone, zone) &&
        allows(filters.market, market) &&
        (!filters.troubled || troubled.has(keyOf(set, machine))) &&
        found(name, phase, zone, market, instanceType, node, instanceId, set.name, set.provider)
      );
    });
    const fitsEmpty =
      set.machines.length === 0 &&
      !(filters.phase || filters.market || filters.troubled) &&
      allows(filters.zone, set.zone) &&
      found(set.name, set.provider, set.instanceType, set.zone);
    return machines.length > 0 || fitsEmpty ? { set, machines } : [];
  });
}

export function totalsOf(machines: MachineRow[]) {
  const prices = machines.flatMap(({ hourly }) => hourly ?? []);
  return {
    ready: machines.filter(({ ready, phase }) => ready && phase === 'Running').length,
    hourly: prices.length > 0 ? prices.reduce((sum, each) => sum + each, 0) : undefined,
  };
}

/** A Running Machine whose Node is not ready must not look well. */
export const stateOf = ({ phase, ready }: MachineRow) =>
  phase === 'Running' && !ready ? 'Not ready' : phase;

export const distinct = (values: string[]) => [...new Set(values)].filter(Boolean).sort();
