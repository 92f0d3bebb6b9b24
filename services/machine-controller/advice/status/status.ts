import type {
  FleetCost,
  ListedRemoval,
  StatusRequest,
  StatusResponse,
} from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { currencyOf } from '../../../../libs/model/queries/prices.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import { billsOf, hourlyOf } from '../../../../libs/model/queries/spend.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { amountOf } from '../../../../libs/views/cost.js';
import { PHASES, phaseOf } from '../../../../libs/views/machine.js';
import { reasonToObserve } from '../../observe-only/mode.js';
import type { World } from '../../shell/decision.js';
import type { WorldWithRequests } from '../explain/certificates.js';
import { listRemovals } from '../removals.js';
import { symptomsIn } from './symptoms.js';
import { troublesIn } from './troubles.js';

export function statusOf({ namespace, mostListed }: StatusRequest, world: WorldWithRequests): StatusResponse {
  const { fleet, now } = world;
  const inScope = ({ ref }: { ref: ObjectRef }) =>
    !namespace || !ref.namespace || ref.namespace === namespace;
  const first = <T>(items: T[]) => (mostListed > 0 ? items.slice(0, mostListed) : items);
  const machines = fleet.machines().filter(inScope);
  const sets = fleet.machineSets().filter(inScope);
  const observing = reasonToObserve(fleet);
  const byPhase = groupBy(machines, phaseOf);
  // While Drover acts, a proposal is on record within a moment, and asking the proposers is slow.
  const proposals = observing ? undefined : Object.values(removalsOf(fleet).held);
  const removals = listRemovals(namespace, world, proposals).sort(
    (a, b) => Number(isQueued(a)) - Number(isQueued(b)),
  );
  return {
    time: now,
    machineSets: sets.length,
    desired: sets.reduce((sum, { spec, deletion }) => sum + (deletion ? 0 : spec.replicas), 0),
    machines: machines.length,
    ready: fleet.cluster().attached ? machines.filter(({ node }) => node?.ready).length : undefined,
    phases: PHASES.map((phase) => ({ phase, machines: byPhase.get(phase)?.length ?? 0 })),
    cost: costOf(machines, fleet),
    removals: first(removals),
    removalCount: removals.length,
    troubles: troublesIn(symptomsIn(world, inScope)).map((each) => ({
      ...each,
      objects: first(each.objects),
    })),
    observing,
  };
}

/** Whether a pending certificate request could be what a Machine waits for. */
export function awaitsNodes({ fleet }: World): boolean {
  return (
    (fleet.cluster().certificates?.pending ?? 0) > 0 || fleet.machines().some(({ vm, node }) => vm && !node)
  );
}

const isQueued = ({ state }: ListedRemoval) => ['Planned', 'Proposed', 'Held'].includes(state);

function costOf(machines: Machine[], fleet: Fleet): FleetCost {
  const bills = billsOf(fleet, machines);
  const priced = bills.filter(({ price }) => price).length;
  return {
    ...amountOf(hourlyOf(bills)),
    priced,
    unpriced: bills.length - priced,
    currency: currencyOf(fleet),
  };
}
