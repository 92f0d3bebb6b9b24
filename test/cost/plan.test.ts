import { expect, test } from 'vitest';
import { planLines } from '../../cli/advice/plan-output.js';
import { PlanResponse } from '../../libs/gen/drover/v1/advice.js';
import { catalogCommit, sold } from '../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../libs/model/queries/prices.js';
import { withCosts } from '../../services/machine-controller/advice/plan/cost.js';
import { policy, Story } from '../../services/machine-controller/shell/story.fixture.js';
import { awsProviderSpec, machine, machineSet } from '../support/manifests.js';

/** The cost line of a set of `instanceType`, whose Machines "a", "b" and "chosen" run on m6i.large. */
function costLine(instanceType: string, machines: object, priceRefresh = 1) {
  const story = new Story();
  for (const name of ['a', 'b']) story.provision(story.apply(machine(name)), `i-${name}`);
  const chosen = machine('chosen');
  chosen.metadata.annotations = { 'drover.dev/chosen-instance-type': 'm6i.large' };
  story.provision(story.apply(chosen), 'i-chosen');
  const set = machineSet('web', { providerSpec: awsProviderSpec({ instanceType }) });
  set.metadata.annotations = { 'drover.dev/instance-types': 'm6i.*' };
  const object = story.apply(set);
  const types = { 'm6i.large': sold(2, 8, 0.1), 'm6i.xlarge': sold(4, 16, 0.25) };
  story.commit(...catalogCommit(accountOfSet(story.fleet.machineSet(object)), types));
  const world = { ...story.world, policy: { ...policy, priceRefresh } };
  const [response] = withCosts([PlanResponse.create({ object, machines })], world, story.fleet);
  return planLines(response)
    .find((line) => line.startsWith('  cost: '))
    ?.slice(8);
}

test.each([
  ['m6i.xlarge', { create: 2 }, 'up by 0.5000 USD an hour, 365.00 a month'],
  ['m6i.xlarge', { remove: ['a'] }, 'down by 0.1000 USD an hour, 73.00 a month'],
  ['m6i.xlarge', { replace: ['a', 'b'] }, 'up by 0.3000 USD an hour, 219.00 a month'],
  ['m6i.large', { replace: ['a', 'b'] }, 'the same'],
  ['new.large', { create: 2 }, 'unknown'],
  ['new.large', { replace: ['a', 'b'] }, 'unknown'],
  ['m6i.large', { adopt: ['a'] }, undefined],
])('a set of %s with %j costs: %s', (instanceType, machines, line) => {
  expect(costLine(instanceType, machines)).toBe(line);
});

test("a Machine of a chosen size is replaced at that size, and not at the template's", () => {
  expect(costLine('m6i.xlarge', { replace: ['chosen'] })).toBe('the same');
});

test('where no price is read, a plan says nothing of cost', () => {
  expect(costLine('m6i.large', { create: 1 }, 0)).toBeUndefined();
});
