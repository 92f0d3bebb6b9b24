import { expect, test } from 'vitest';
import { answerOf } from '../../services/autoscaler/cost/answer.js';
import { solve } from '../../services/autoscaler/solver/solve.js';
import { MovesStory } from '../autoscaler/moves.fixture.js';
import { MINUTE } from '../autoscaler/story.fixture.js';

/** A fixed set whose one large Node holds three small pods, beside a full Node in a set with this maximum. */
function mixed(max) {
  const story = new MovesStory({}, false);
  story.addNodes('fixed', 16, [3], { max: 0 });
  story.addNodes('other', 4, [3], { max });
  return story;
}

async function layoutOf(story, instanceTypes = '') {
  const { clusterState: world } = story.after(2 * MINUTE);
  const question = { withLayout: true, withUse: false, instanceTypes };
  return (await answerOf(question, world, world.cluster, async (problem) => solve(problem))).cluster.layout;
}

test.each([
  [1, 'every fixed set that the types suit'],
  [0, 'every set'],
])('other sizes are tried for a fixed set, beside one with a maximum of %i', async (max, assumed) => {
  expect(await layoutOf(mixed(max), 'c*')).toMatchObject({
    saving: { hourly: expect.closeTo(0.6) },
    moves: [{ remove: [{ instanceType: 'c16g0.large' }], add: [{ instanceType: 'c4g0.large' }] }],
    assumptions: [`${assumed} is autoscaled, with no minimum or maximum`, 'every set may choose among c*'],
  });
});

test('without other sizes, a fixed set beside an autoscaled one stays as it is', async () => {
  expect(await layoutOf(mixed(1))).toMatchObject({
    moves: [{ remove: [{ instanceType: 'c4g0.large' }], add: [] }],
    assumptions: [],
  });
});

test('a set that none of the other sizes suits keeps its own choice', async () => {
  const story = new MovesStory({}, false);
  story.addNodes('big', 16, [3], { annotations: { 'drover.dev/instance-types': 'c*' } });
  story.addNodes('spot', 4, [], { providerSpec: { spotMarketOptions: {} }, spot: 0.05 });
  expect(await layoutOf(story, 'Standard_D*')).toMatchObject({
    moves: [{ add: [{ set: 'big', instanceType: 'c4g0.large' }] }],
  });
});

test('a fixed set that none of the other sizes suits adds no saving', async () => {
  const [plain, other] = [await layoutOf(mixed(1)), await layoutOf(mixed(1), 'Standard_D*')];
  expect(other).toMatchObject({
    saving: plain.saving,
    assumptions: ['every set may choose among Standard_D*'],
  });
});

test('an empty Node that stays for a minimum is said to', async () => {
  const story = new MovesStory({}, false);
  story.addNodes('spare', 4, [0, 0], { min: 2 });
  expect((await layoutOf(story)).staying).toEqual([
    { reason: 'its set needs it for the minimum of 2', nodes: 2 },
  ]);
});
