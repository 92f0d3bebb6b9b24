// What a launch made for an instance that the Machine never got. The Machine stays until that is gone.
import type { ClearResponse, Unfinished } from '../../../libs/gen/drover/v1/actuator.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { type Launch, mayHaveLeftParts, slotOf } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { stepFailed, stepRecovered, type World } from '../shell/decision.js';

type ClearResult = NonNullable<ClearResponse['result']>;

/** Launches that share a name share their resources, so one stands for all. An instance takes them with it. */
export function leftoversAfter(machine: Machine, launch: Launch, fleet: Fleet): DomainEvent[] {
  const noted = machine.leftovers?.launchIds ?? [];
  const ofOtherNames = noted.filter((id) => fleet.launch(id)?.nameSalt !== launch.nameSalt);
  const isNoted = ofOtherNames.length < noted.length;
  if (launch.slots[slotOf(launch, machine.ref)]) return isNoted ? [leftoversAre(ofOtherNames)] : [];
  if (isNoted || !mayHaveLeftParts(launch)) return [];
  return [leftoversAre([...noted, launch.ref.name])];
}

export function onClear(
  machine: Machine,
  launchId: string,
  result: ClearResult,
  world: World,
): DomainEvent[] {
  const launchIds = machine.leftovers?.launchIds ?? [];
  if (!launchIds.includes(launchId)) return [];
  if (result.$case === 'error') return [stepFailed(machine, Step.TERMINATE, result.value, world)];
  const change =
    result.$case === 'cleared'
      ? leftoversAre(launchIds.filter((id) => id !== launchId))
      : leftoversAre(
          launchIds,
          result.value,
          world.now + (result.value.atOnce ? 0 : world.policy.pendingRequeue),
        );
  return [...stepRecovered(machine, Step.TERMINATE), change];
}

export function leftoversAre(launchIds: string[], progress?: Unfinished, retryAt = 0): DomainEvent {
  const { waitingFor = '', memo } = progress ?? {};
  return event('leftoversChanged', { launchIds, waitingFor, retryAt, memo: memo || undefined });
}
