import { expect, it } from 'vitest';
import { awsProviderSpec, machine, machineSet } from '../../../../test/support/manifests.js';
import { GuardStory, PROTECT, ROLLING } from '../../removal/guards.fixture.js';
import { count } from './count.js';

let ids = 0;
const apply = (manifest) => ({
  $case: 'apply',
  value: { objectJson: JSON.stringify(manifest), strict: true },
});
const scale = ({ ref }, replicas) => ({ $case: 'scale', value: { machineSet: ref, replicas } });
const remove = ({ ref }, cascade = 'CASCADE_BACKGROUND') => ({
  $case: 'delete',
  value: { object: ref, cascade },
});
const larger = (annotations) =>
  machineSet('pool', {
    replicas: 4,
    annotations,
    providerSpec: awsProviderSpec({ instanceType: 'm6i.xlarge' }),
  });

async function countOf(story, changes) {
  const { ended, started } = await count(
    changes.map((change) => ({ change })),
    story.world,
    () => `id-${++ids}`,
  );
  return [ended, started];
}

it.each([
  ['a scale-down', ({ set }) => [scale(set, 1)], [3, 0]],
  ['a scale-up', ({ set }) => [scale(set, 1000)], [0, 996]],
  [
    'all objects of an input',
    () => [machineSet('a', { replicas: 60 }), machineSet('b', { replicas: 60 }), machine('m')].map(apply),
    [0, 121],
  ],
  ['a rollout', () => [apply(larger(ROLLING))], [4, 4]],
  ['a template that starts none', () => [apply(larger())], [0, 0]],
  [
    'a set and its Machines once',
    ({ set, members }) => [set, ...members].map((each) => remove(each)),
    [4, 0],
  ],
  ['an orphaning', ({ set }) => [remove(set, 'CASCADE_ORPHAN')], [0, 0]],
  ['members and their replacements', ({ members }) => members.slice(2).map((each) => remove(each)), [2, 2]],
])('counts %s', async (_, changesOf, expected) => {
  const story = new GuardStory(4);
  expect(await countOf(story, changesOf(story))).toEqual(expected);
});

it('leaves out what is under way already', async () => {
  const story = new GuardStory(4);
  story.apply(larger(ROLLING));
  story.joinAll();
  expect(await countOf(story, [apply(larger(ROLLING))])).toEqual([0, 0]);
});

it('leaves out Machines that are protected, handed back or without a VM', async () => {
  const story = new GuardStory(4);
  story.annotate(story.members[0], PROTECT);
  story.annotate(story.members[1], { 'drover.dev/release': 'true' });
  story.scale(6);
  story.settleSets();
  expect(await countOf(story, [scale(story.set, 0)])).toEqual([2, 0]);
});
