import { expect, it } from 'vitest';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { awsProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { ExplainStory } from '../advice/explain/story.fixture.js';
import { revisionsOf } from './revisions.js';

it('numbers the templates alike before and after any compaction', async () => {
  const story = new ExplainStory();
  const apply = (instanceType) =>
    story.apply(machineSet('pool', { replicas: undefined, providerSpec: awsProviderSpec({ instanceType }) }));
  apply('a');
  apply('b');
  story.scale(3);
  apply('c');
  apply('a');

  const after = async (changes) => {
    const compacted = story.log.length - 5 + changes;
    const past = new Fleet();
    for (const stored of story.log.slice(0, compacted)) past.apply(stored);
    const revisions = await revisionsOf(story.set.ref, story.log.slice(compacted), {
      time: 1,
      fleet: async () => past,
    });
    return revisions.map((each) => {
      const { instanceType } = JSON.parse(each.templateJson).spec.providerSpec.value;
      return `${each.number}${instanceType}${each.compacted ? '?' : ''}`;
    });
  };
  expect(await after(0)).toEqual(['1a', '2b', '4c', '5a']);
  expect(await after(2)).toEqual(['2b?', '4c', '5a']);
  expect(await after(3)).toEqual(['3b?', '4c', '5a']);
  expect(await after(5)).toEqual(['5a?']);
});
