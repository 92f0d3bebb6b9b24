// What a set's status says of newer images.

import { Step } from '../gen/drover/v1/log.js';
import { describeError } from '../model/common/failures.js';
import type { Fleet } from '../model/fleet/fleet.js';
import type { KnownImages } from '../model/machine-set/rollout-state.js';
import type { MachineSet } from '../model/machine-set/state.js';
import {
  describeImage,
  driftSetback,
  imageLookUpDueAt,
  knownImagesOf,
  onOlderImages,
} from '../model/queries/images.js';
import { followsImage, isPaused, SetOption } from '../resources/set-options.js';
import { counted } from '../util/text.js';
import { type Condition, condition, timestamp } from './metadata.js';

const TYPE = 'ImageUpToDate';

export function imageConditions(fleet: Fleet, set: MachineSet): Condition[] {
  if (imageLookUpDueAt(set, fleet) === undefined) return [];
  const failure = set.failures[Step.IMAGE];
  if (failure)
    return [
      condition(TYPE, 'Unknown', failure.since, {
        reason: 'ImageLookupFailed',
        message: describeError(failure.error),
      }),
    ];
  const known = knownImagesOf(set);
  if (!known) return [];
  if (!known.newest) {
    const message = 'None of the images that the template matches can be launched';
    return [condition(TYPE, 'Unknown', known.at, { reason: 'NoImage', message })];
  }
  const { length } = onOlderImages(set, fleet);
  if (length === 0) return [condition(TYPE, 'True', known.at)];
  const message = `The image ${describeImage(known.newest)} is newer than that of ${counted(length, 'Machine')}. ${outlookOf(fleet, set, known)}`;
  return [{ ...condition(TYPE, 'False', known.at, { reason: 'NewerImage', message }), severity: undefined }];
}

function outlookOf(fleet: Fleet, set: MachineSet, known: KnownImages): string {
  if (!followsImage(set.annotations))
    return `To replace them, run "drover rollout restart machineset/${set.ref.name} -n ${set.ref.namespace}", or annotate the set with ${SetOption.followImage}=true`;
  if (isPaused(set.annotations)) return `Their replacement is paused by ${SetOption.paused}`;
  const setback = driftSetback(set, fleet);
  return setback && setback.retryAt > known.at
    ? `A replacement was given up at ${timestamp(setback.at)}, and none starts before ${timestamp(setback.retryAt)}: ${setback.cause}`
    : 'The set replaces them, as far as its budgets and guards allow';
}
