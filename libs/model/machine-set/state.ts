import type { Capacity } from '../../gen/drover/v1/actuator.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { type ObjectCreated, Step } from '../../gen/drover/v1/log.js';
import { placementOf } from '../../providers/placement.js';
import type { MachineSetSpec } from '../../resources/machine-set.js';
import { jsonEqual } from '../../util/json.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { evolveFailures, type Failures, without } from '../common/failures.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';
import { evolveRollout, NO_ROLLOUT, type RolloutState } from './rollout-state.js';

export interface MachineSet extends Resource<MachineSetSpec>, RolloutState {
  /** The Machines that the set last decided to create. Some may exist already, or have come and gone. */
  planned: ObjectRef[];
  /** The Machines that the last order to shrink named. They go first in a scale-down. */
  victims: ObjectRef[];
  size?: { key: string; capacity?: Capacity };
  failures: Failures;
}

export function createMachineSet(created: ObjectCreated, occasion: Occasion): MachineSet {
  return {
    ...createResource<MachineSetSpec>(created, occasion),
    ...NO_ROLLOUT,
    planned: [],
    victims: [],
    failures: {},
  };
}

export function evolveMachineSet(set: MachineSet, event: DomainEvent, time: number): MachineSet {
  switch (event.$case) {
    case 'replicasChanged':
      return { ...set, spec: { ...set.spec, replicas: event.value.replicas } };
    case 'machinesPlanned':
      return { ...set, planned: event.value.machines };
    case 'machinesRetired':
      return { ...set, victims: event.value.machines };
    case 'rollout': {
      const next = { ...set, ...evolveRollout(set, event.value.kind, time) };
      // A set lists the cloud only to learn whether it is being taken over.
      return next.takeOver?.presumed ? next : { ...next, failures: without(set.failures, Step.LIST) };
    }
    case 'capacityLearned':
      return {
        ...set,
        size: { key: event.value.sizeKey, capacity: event.value.capacity },
        failures: without(set.failures, Step.CAPACITY),
      };
    case 'lookScheduled':
      return { ...set, images: set.images && { ...set.images, lookAt: event.value.dueAt } };
    case 'stepFailed':
    case 'stepRecovered':
      return { ...set, failures: evolveFailures(set.failures, event, time) };
    default: {
      const next = evolveResource(set, event, time);
      // Only a change to providerSpec cuts a delay short (P2).
      const same = jsonEqual(next.spec.template.spec.providerSpec, set.spec.template.spec.providerSpec);
      return same ? next : { ...next, failures: {} };
    }
  }
}

/** Changes when the set's capacity must be read again. */
export function sizeKeyOf({ spec, ref }: MachineSet): string {
  const { provider, region, instanceType } = placementOf(
    spec.template.spec.providerSpec.value,
    ref.namespace,
  );
  return [provider, region, instanceType].join('/');
}
