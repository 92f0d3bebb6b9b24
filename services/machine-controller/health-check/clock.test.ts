import { expect, it } from 'vitest';
import { CLOCK, oversightEvent } from '../../../libs/model/oversight/state.js';
import { healthCheck, machine } from '../../../test/support/manifests.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { judge } from './verdict.js';

const MINUTE = 60_000;

it('time that the clock has skipped counts against no Machine', () => {
  const story = new ClusterStory();
  const [silent, launching] = [story.run(story.apply(machine('silent'))), story.apply(machine('launching'))];
  const unhealthyConditions = [{ type: 'Ready', status: 'Unknown', timeout: '8m' }];
  const check = story.apply(healthCheck('check', { nodeStartupTimeout: '10m', unhealthyConditions }));
  story.putNode(silent.name, { conditions: { Ready: 'Unknown' } });

  story.now += 120 * MINUTE;
  story.commit(CLOCK, [
    oversightEvent({ $case: 'clockCorrected', value: { forwardMs: 120 * MINUTE, moved: [], through: 0 } }),
  ]);
  const waitOf = (ref) =>
    judge(story.machine(ref), story.fleet.get(check).state, story.world).due.at - story.now;
  expect([silent, launching].map(waitOf)).toEqual([8 * MINUTE, 10 * MINUTE]);
});
