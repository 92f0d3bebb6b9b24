import { Sightings } from '../../../libs/gen/drover/v1/actuator.js';
import { modeOf } from '../../../libs/model/fleet/mode.js';
import { MODE, oversightEvent } from '../../../libs/model/oversight/state.js';
import { NAMESPACE, REGION } from '../../../test/support/manifests.js';
import { onStart } from '../observe-only/mode.js';
import { instance, type Story } from '../shell/story.fixture.js';

export const ACCOUNT = {
  provider: 'aws',
  region: REGION,
  credentials: { namespace: NAMESPACE, name: 'aws-cloud-credentials' },
};

export const start = (story: Story, observeOnly: boolean) =>
  story.commit(MODE, onStart(observeOnly, story.fleet));

export function restore(story: Story) {
  story.now += 1000;
  story.commit(MODE, [oversightEvent({ $case: 'logRestored', value: { backupTakenAt: 1, epoch: 2 } })]);
  return modeOf(story.fleet).restore;
}

export const confirm = (story: Story) =>
  story.commit(MODE, [oversightEvent({ $case: 'restoreConfirmed', value: {} })]);

/** A running instance as a list shows it. */
export const sighting = (id: string, { name = undefined, machineUid = undefined, ...rest } = {}) => ({
  instance: instance(id, 'RUNNING', rest),
  name,
  machineUid,
});

export const listOf = (sightings, rest = {}) => Sightings.fromPartial({ sightings, ...rest });
