import { AUTOSCALER_REF, type Autoscaler, UNTOUCHED } from '../autoscaler/state.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Headroom } from '../headroom/state.js';

export function autoscalerOf(fleet: Fleet): Autoscaler {
  const aggregate = fleet.get(AUTOSCALER_REF);
  return aggregate?.type === 'autoscaler' ? aggregate.state : UNTOUCHED;
}

/** By name, so that every replica fills them in one order. One that is being deleted keeps no room. */
export function headroomsOf(fleet: Fleet): Headroom[] {
  const nameOf = ({ ref }: Headroom) => `${ref.namespace}/${ref.name}`;
  return fleet
    .all('Headroom')
    .flatMap((each) => (each.type === 'headroom' && !each.state.deletion ? each.state : []))
    .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
}
