import { expect, it } from 'vitest';
import { azureProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { blueprintKey } from '../shell/blueprint.js';
import { policy, Story, types } from '../shell/story.fixture.js';
import { firstClaims } from './first-claim.js';
import { isCompleteBatch } from './seal.js';

class Creation extends Story {
  override get world() {
    return { ...super.world, policy: { ...policy, fullLaunch: 2 } };
  }

  plan(options) {
    const ref = this.apply(machineSet('pool', options));
    this.commit(ref, decideMachineSet(this.fleet.machineSet(ref), 'seed', this.world).events);
    const set = this.fleet.machineSet(ref);
    const ids = ['L', 'M'];
    const withClaim = firstClaims(set.planned, set, this.world, () => ids.shift());
    return set.planned.map((each) => () => {
      this.commit(each, withClaim(createPlanned(set, each, this.fleet), each, this.world));
      return this.machine(each);
    });
  }
}

it('claims full launches at creation, and leaves the rest to claim later', () => {
  const machines = new Creation().plan({ replicas: 5 }).map((create) => create());
  expect(machines.map(({ claim }) => claim)).toEqual(['L', 'L', 'M', 'M', undefined]);
});

it('claims nothing at creation where each Machine has a launch of its own', () => {
  const [create] = new Creation().plan({ providerSpec: azureProviderSpec() });
  expect(create().claim).toBeUndefined();
});

it('releases a Machine that is created after its launch was sealed without it', () => {
  const story = new Creation();
  const [first, second] = story.plan({ replicas: 2 });
  story.seal([first().ref]);
  const late = second();
  expect(story.launch).toMatchObject({ blueprintKey: blueprintKey(late), members: [{}] });
  expect(types(story.step(late.ref))).toEqual(['claimReleased']);
});

it("waits for no more once a batch is a full launch, or all of its set's plan", () => {
  const story = new Creation();
  const [claimed, , rest] = story.plan({ replicas: 3 }).map((create) => create());
  expect([1, 2].map((count) => isCompleteBatch(claimed, count, story.world))).toEqual([false, true]);
  expect(isCompleteBatch(rest, 1, story.world)).toBe(false);
  const alone = new Creation();
  expect(isCompleteBatch(alone.plan({ replicas: 1 })[0](), 1, alone.world)).toBe(true);
});
