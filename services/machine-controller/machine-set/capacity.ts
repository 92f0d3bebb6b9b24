import type { DescribeCapacityResponse } from '../../../libs/gen/drover/v1/actuator.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { type MachineSet, sizeKeyOf } from '../../../libs/model/machine-set/state.js';
import { stepFailed, type World } from '../shell/decision.js';

export function onCapacity(
  set: MachineSet,
  sizeKey: string,
  result: NonNullable<DescribeCapacityResponse['result']>,
  world: World,
): DomainEvent[] {
  if (sizeKeyOf(set) !== sizeKey || set.size?.key === sizeKey) return [];
  if (result.$case === 'error') return [stepFailed(set, Step.CAPACITY, result.value, world)];
  return [event('capacityLearned', { sizeKey, capacity: result.value })];
}
