// Makes up the room that Headrooms lack, with what real pods have left of the limits.

import type { Pod } from '../../../libs/kube/scheduling.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import type { DecisionBuilder } from '../decision.js';
import type { Forecast } from '../forecast.js';
import { discarding, fillRoom } from '../headroom/room.js';
import { reportHeadroom } from '../headroom/status.js';
import type { Wanted } from '../headroom/wanted.js';
import { growFor } from './grow.js';
import type { Plan } from './growth.js';
import { whyNoGrowth } from './refusals.js';

export function growForHeadroom(
  all: Wanted[],
  forecast: Forecast,
  plan: Plan,
  decision: DecisionBuilder,
): void {
  discarding(plan.simulation, () => {
    for (const { wanted, ready, upcoming, missing } of fillRoom(all, plan.clusterState, forecast)) {
      const { pod } = wanted;
      // Nodes that were added for an earlier Headroom may have some room left.
      const pods = Array.from({ length: missing }, (): Pod => ({ ...pod }));
      const { left, exhausted } = growFor(placeAll(plan.simulation, pods, forecast.isComing), plan);
      const [why] = exhausted ? whyNoGrowth([pod], plan) : [];
      const ordered = plan.clusterState.observeOnly ? 0 : missing - left.length;
      const finding = { ready: ready.length, upcoming: upcoming + ordered };
      reportHeadroom(wanted, { ...finding, hindrance: why?.reasons, obstacles: why?.obstacles }, decision);
    }
  });
}
