import { beforeEach, expect, it } from 'vitest';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { accountsWithStrays } from '../../../libs/model/fleet/mode.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { straysRef } from '../../../libs/model/oversight/state.js';
import { machine } from '../../../test/support/manifests.js';
import { Departures } from '../account/departures.js';
import { listingsDue } from '../account/listings.js';
import { classify } from '../launch/sweep.js';
import { ACCOUNT, confirm, listOf, restore, sighting } from '../restore/restore.fixture.js';
import { policy, Story, types } from '../shell/story.fixture.js';
import { onStrays, straysIn } from './decide.js';

let story: Story;
let departures: Departures;

beforeEach(() => {
  story = new Story();
  departures = new Departures();
  const apply = story.fleet.apply.bind(story.fleet);
  story.fleet.apply = (stored) => departures.committed(apply(stored), story.fleet);
});

const straysOf = (seen) => straysIn(seen, ACCOUNT, departures.recent(story.world), story.world);
const idsOf = (seen) => straysOf(seen).map(({ id }) => id);
const abandon = () =>
  story.commit(launchRef('L'), [event('launchClosed', { outcome: LaunchOutcome.ABANDONED })]);

function depart(instanceReleased: boolean) {
  const ref = story.apply(machine('a'));
  story.provision(ref);
  story.commit(ref, [event('objectRemoved', { instanceReleased })]);
}

it('leaves out what is held, ending, or from a launch in flight', () => {
  story.provision(story.apply(machine('held')), 'i-held');
  story.seal([story.apply(machine('coming'))]);
  const seen = listOf(
    [
      sighting('i-held'),
      sighting('i-coming'),
      sighting('i-ending', { launchId: '', lifecycle: Lifecycle.TERMINATING }),
      sighting('i-other', { launchId: 'unknown' }),
    ],
    { partialSightings: [sighting('i-partial', { launchId: '' })] },
  );
  expect(idsOf(seen)).toEqual(['i-other', 'i-partial']);
});

it('does not take the instance of a Machine that has just gone for a stray', () => {
  depart(false);
  expect(idsOf(listOf([sighting('i-1')]))).toEqual([]);
  story.now += policy.missingTimeout;
  expect(idsOf(listOf([sighting('i-1')]))).toEqual(['i-1']);
});

it('shows a released instance at once, and goes on listing its account', () => {
  depart(true);
  expect(straysOf(listOf([sighting('i-1')]))).toMatchObject([{ id: 'i-1', released: true }]);
  expect(listingsDue(story.world, departures.recent(story.world)).size).toBe(1);
});

it('finds another VM under the name of a held one', () => {
  const ref = story.apply(machine('a'));
  const { instance } = sighting('i-1', { incarnation: 'first' });
  story.commit(ref, [event('instanceLaunched', { region: '', instance })]);
  expect(idsOf(listOf([sighting('i-1', { incarnation: 'second', launchId: 'M' })]))).toEqual(['i-1']);
});

it("leaves out the parts of a Machine's launch, and of a VM that is being removed", () => {
  const [waiting, leaving] = [story.apply(machine('waiting')), story.apply(machine('leaving'))];
  story.provision(leaving, 'i-old');
  story.delete(leaving);
  const looseParts = [
    { id: 'in-flight', name: 'waiting-nic', machineUid: waiting.uid },
    { id: 'its-nic', name: 'i-old-nic' },
    { id: 'its-ip', name: 'test-i-old' },
    { id: 'lost', name: 'i-older-nic', machineUid: 'unknown' },
  ];
  expect(idsOf(listOf([], { looseParts }))).toEqual(['lost']);
});

it('never sweeps for a launch from before a restore, and does for a later one', () => {
  story.seal([story.apply(machine('a'))]);
  abandon();
  const late = sighting('i-late');
  expect(classify(late.instance, story.fleet)).toBe('surplus');
  restore(story);
  confirm(story);
  expect(idsOf(listOf([late]))).toEqual(['i-late']);

  story.now++;
  story.seal([story.apply(machine('b'))], 'M');
  story.commit(launchRef('M'), [event('launchClosed', { outcome: LaunchOutcome.ABANDONED })]);
  expect(classify(sighting('i-later', { launchId: 'M' }).instance, story.fleet)).toBe('surplus');
});

it('records only changes, names at most 500, and drops the subject with the last stray', () => {
  const record = (strays) => story.commit(straysRef('key'), onStrays('key', strays, story.fleet));
  const many = straysOf(listOf(Array.from({ length: 502 }, (_, n) => sighting(`i-${n}`, { launchId: '' }))));
  expect(record([])).toEqual([]);
  expect(record(many)[0].value.kind.value).toMatchObject({ strays: { length: 500 }, moreUnclaimed: 2 });
  expect(record(many)).toEqual([]);
  expect(accountsWithStrays(story.fleet)).toEqual(['key']);
  expect(types(record([]))).toEqual(['oversight', 'objectRemoved']);
  expect(accountsWithStrays(story.fleet)).toEqual([]);
});
