import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import type { RolloutEvent } from '../gen/drover/v1/rollout_log.js';
import type { FamilyEvent } from '../model/common/events.js';
import { describeImage } from '../model/queries/images.js';
import { listOf } from '../util/text.js';
import { describeSizes } from './sizes.js';
import type { Summaries } from './summaries.js';

const names = ({ machines }: { machines: ObjectRef[] }) => listOf(machines.map(({ name }) => name));

export const ROLLOUT_SUMMARIES: Summaries<FamilyEvent<RolloutEvent>> = {
  rolloutStarted: ({ outdated }) => `Outdated Machines: ${outdated}`,
  machinesReplaced: names,
  rolloutStalled: ({ message }) => message,
  rolloutResumed: () => 'Nothing holds the rollout up any more',
  rolloutPaused: () => 'No further Machine is replaced',
  rolloutUnpaused: () => 'The rollout goes on',
  imagesLearned: ({ newest }) =>
    newest ? `The newest image is ${describeImage(newest)}` : 'No image can be launched',
  rolloutEnded: ({ completed }) => (completed ? 'Every Machine is up to date' : 'The strategy was changed'),
  takeOverStarted: ({ awaited, arrived }) =>
    awaited > arrived
      ? `Exported Machines to come: ${awaited - arrived}`
      : 'Machines have come to be adopted',
  machinesArrived: names,
  takeOverEnded: ({ reason }) => reason,
  machinesHandedBack: names,
  sizesChanged: ({ ordered, assigned, released }) =>
    [
      ordered.length > 0 && `Next Machines: ${describeSizes(ordered)}`,
      Object.keys(assigned).length > 0 &&
        `Sizes given to Machines: ${describeSizes(Object.values(assigned))}`,
      released.length > 0 && `Sizes of former Machines forgotten: ${released.length}`,
    ]
      .filter(Boolean)
      .join('. ') || 'The ordered sizes are no longer needed',
};
