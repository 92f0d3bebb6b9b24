import type { Budget } from '../budget/state.js';
import type { Fleet } from '../fleet/fleet.js';

/** Those in force. One that is being deleted holds nothing. */
export function budgetsOf(fleet: Fleet): Budget[] {
  return fleet
    .all('MachineDisruptionBudget')
    .flatMap((each) => (each.type === 'budget' && !each.state.deletion ? each.state : []));
}
