import { AUTOSCALER_REF, type Autoscaler, UNTOUCHED } from '../autoscaler/state.js';
import type { Fleet } from '../fleet/fleet.js';

export function autoscalerOf(fleet: Fleet): Autoscaler {
  const aggregate = fleet.get(AUTOSCALER_REF);
  return aggregate?.type === 'autoscaler' ? aggregate.state : UNTOUCHED;
}
