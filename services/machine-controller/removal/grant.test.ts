import { expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { decideResize } from '../commands/resize.js';
import { decideLaunch, onAttempt } from '../launch/decide.js';
import { cloudError } from '../shell/story.fixture.js';
import { GuardStory, namesOf } from './guards.fixture.js';

const MARK = { [Annotation.deleteMachine]: 'true' };
const BOUNDS = {
  'machine.openshift.io/cluster-api-autoscaler-node-group-min-size': '1',
  'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '5',
};
const MAX_AGE = 'drover.dev/max-age';

const grants = (story) => Object.values(removalsOf(story.fleet).grants);

/** Two Machines, of which one has a successor that has not started yet. */
function renewing(options = {}) {
  const story = new GuardStory(2, { annotations: { [MAX_AGE]: '1h' }, ...options });
  story.now += 2 * 3_600_000;
  story.settleSets();
  const [{ machine }] = grants(story);
  const other = story.members.find(({ ref, vm }) => vm && ref.uid !== machine.uid);
  return { story, old: story.machine(machine), other, successor: story.unlaunched[0] };
}

it('a scale-down withdraws a launch that the cloud keeps refusing', () => {
  const story = new GuardStory(0);
  story.scale(1);
  story.settleSets();
  const [{ ref }] = story.unlaunched;
  story.seal([ref]);
  const refusal = { $case: 'refused', value: cloudError('THROTTLED', 'RequestLimitExceeded') };
  story.commit(story.launch.ref, onAttempt(story.launch, 1, refusal, story.world));
  story.scale(0);
  story.grant();
  story.settle(ref);
  expect(namesOf(story.deleting)).toEqual([ref.name]);
  expect(decideLaunch(story.launch, story.world, story.now).events).toMatchObject([
    { $case: 'launchClosed', value: { outcome: 'LAUNCH_OUTCOME_WITHDRAWN' } },
  ]);
});

it('a health check deletes a Machine that its set owns and no longer selects', async () => {
  const story = new GuardStory(1);
  const [each] = story.members;
  const removed = Object.keys(story.set.spec.selector.matchLabels);
  story.commit(each.ref, [event('labelsChanged', { set: {}, removed })]);
  story.joinAll();
  expect(namesOf(story.members)).not.toContain(each.ref.name);
  story.fail(each);
  story.stepCheck();
  for (let step = 0; step < 5; step++) story.stepRemovals();
  expect(namesOf(story.deleting)).toEqual([each.ref.name]);
  expect(await story.told(each.ref)).toMatch(/MachineHealthCheck check deleted .*: the Machine has failed/);
});

it('a scale-down takes a starting successor along, and keeps the Machine that works', () => {
  const { story, old, other, successor } = renewing({ deletePolicy: 'Oldest' });
  story.scale(1);
  story.settleSets();
  expect(namesOf(story.deleting).sort()).toEqual(namesOf([old, successor]).sort());
  expect(namesOf(story.members.filter(({ vm }) => vm))).toEqual([other.ref.name]);
});

it('a failed successor goes, and not a Machine that is marked for the next scale-down', () => {
  const { story, other, successor } = renewing();
  story.annotate(other, MARK);
  story.fail(successor);
  story.settleSets();
  expect(namesOf(story.deleting)).toEqual([successor.ref.name]);
});

it('a victim that a higher count has let off does not go first in a later scale-down', async () => {
  const story = new GuardStory(2, { annotations: BOUNDS });
  const [named, marked] = story.members;
  const order = { generation: story.set.generation, from: 2, to: 1, victims: [named.ref], additions: [] };
  story.commit(story.set.ref, decideResize(story.set, order, story.fleet).events);
  expect(story.proposed).toEqual([named.ref.name]);
  story.scale(2);
  story.settleSets();
  story.annotate(marked, MARK);
  story.scale(1);
  story.settleSets();
  expect(namesOf(story.deleting)).toEqual([marked.ref.name]);
  story.scale(0);
  story.settleSets();
  expect(await story.told(named.ref)).toContain('from 1 to 0');
});

it('a victim with no Node goes even if the count has been raised again', () => {
  const story = new GuardStory(1, { annotations: BOUNDS });
  story.scale(2);
  story.settleSets();
  const [{ ref }] = story.unlaunched;
  const order = { generation: story.set.generation, from: 2, to: 1, victims: [ref], additions: [] };
  story.commit(story.set.ref, decideResize(story.set, order, story.fleet).events);
  story.scale(2);
  story.settleSets();
  expect([namesOf(story.deleting), story.members.length]).toEqual([[ref.name], 2]);
});
