import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { type LogPorts, type Origin, Store as RuntimeStore } from '../../../libs/runtime/store.js';
import type { ClusterView } from './cluster-view.js';
import type { Policy, World } from './decision.js';

export const CONTROLLER = 'machine-controller';

export interface StorePorts extends LogPorts {
  cluster: ClusterView;
  policy: Policy;
  now(): number;
  latestNow?(): number;
}

/** The store that commits in the controller's name. */
export class Store extends RuntimeStore<World> {
  constructor(ports: StorePorts) {
    const { fleet, cluster, policy, now, latestNow } = ports;
    const startedAt = now();
    super(ports, CONTROLLER, () => ({
      fleet,
      cluster,
      policy,
      startedAt,
      now: now(),
      latestNow: latestNow?.(),
    }));
  }

  /** Does nothing if the Machine is gone, even where another has taken its name. */
  async changeMachine(
    ref: ObjectRef,
    origin: Origin,
    decide: (machine: Machine, world: World) => DomainEvent[],
  ): Promise<void> {
    await this.change(ref, origin, (world) => {
      const machine = world.fleet.machine(ref);
      return { events: machine && decide(machine, world) };
    });
  }
}
