// The periodic look-up for a newer image.

import type { DescribeImagesResponse } from '../../../libs/gen/drover/v1/actuator.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import {
  findImage,
  imageKeyOf,
  imageLookUpDueAt,
  knownImagesOf,
} from '../../../libs/model/queries/images.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { gate, ONLY_READS } from '../../../libs/runtime/gate.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { stepFailed, stepRecovered, type World } from '../shell/decision.js';

/** Images are published seldom, so they are looked up once in this many resyncs. */
const RESYNCS_PER_LOOK_UP = 10;

export function decideImages(set: MachineSet, world: World): Decision<{ type: 'images' }> {
  const dueAt = imageLookUpDueAt(set, world.fleet);
  return dueAt === undefined ? {} : gate({ effects: [{ type: 'images' }], dueAt, writes: ONLY_READS }, world);
}

export function isImageLookUpDue(set: MachineSet, { fleet, now }: World): boolean {
  return (imageLookUpDueAt(set, fleet) ?? Number.POSITIVE_INFINITY) <= now;
}

/** `key` is what was asked for. Another replica may have answered first. */
export function onImages(
  set: MachineSet,
  key: string | undefined,
  result: NonNullable<DescribeImagesResponse['result']>,
  world: World,
): DomainEvent[] {
  if (!key || imageKeyOf(set) !== key || !isImageLookUpDue(set, world)) return [];
  const period = world.policy.resync * RESYNCS_PER_LOOK_UP;
  if (result.$case === 'error') return [stepFailed(set, Step.IMAGE, result.value, world)];

  const known = knownImagesOf(set);
  const earlier = [...(known?.running ?? []), ...(known?.newest ? [known.newest] : [])];
  // The cloud tells neither the name nor the date of an image that has been withdrawn.
  const running = result.value.running
    .map((image) => (image.name ? image : { ...(findImage(earlier, image.id) ?? image), id: image.id }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const { newest } = result.value;
  const same = known && jsonEqual(known.newest, newest) && jsonEqual(known.running, running);
  return [
    ...stepRecovered(set, Step.IMAGE),
    ...(same ? [] : [setEvent('imagesLearned', { key, newest, running })]),
    event('lookScheduled', { dueAt: world.now + period }),
  ];
}
