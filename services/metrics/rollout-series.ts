import type { Fleet } from '../../libs/model/fleet/fleet.js';
import type { MachineSet } from '../../libs/model/machine-set/state.js';
import { isMoving, rollsOut } from '../../libs/resources/set-options.js';
import { updatedReplicas } from '../../libs/views/rollout.js';
import { type Family, gauge } from './family.js';

export function rolloutSeries(fleet: Fleet): Family[] {
  const perSet = (read: (set: MachineSet) => number | undefined) =>
    fleet.machineSets().flatMap((set) => {
      const value = read(set);
      return value === undefined
        ? []
        : { labels: { name: set.ref.name, namespace: set.ref.namespace }, value };
    });
  return [
    gauge(
      'drover_machineset_updated_replicas',
      "Members that match the set's template",
      perSet((set) => (rollsOut(set.annotations) ? updatedReplicas(fleet, set) : undefined)),
    ),
    gauge(
      'drover_machineset_rollout_stalled',
      "Whether the set's rollout is held up",
      perSet(({ rollout }) => Number(rollout?.stall !== undefined)),
    ),
    gauge(
      'drover_machineset_awaiting_take_over',
      'Whether the set holds still for a take-over',
      perSet(({ takeOver, annotations }) => Number(takeOver !== undefined || isMoving(annotations))),
    ),
  ];
}
