import { expect, test } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { infrastructure, machine, machineSet } from '../../../test/support/manifests.js';
import { createPlanned, decideMachineSet } from '../machine-set/decide.js';
import { APPLY_GRACE_MS } from '../network/machines.js';
import { NetworkStory } from '../network/network.fixture.js';
import { decideInfrastructure, infrastructureAffectedBy } from './decide.js';

/** The Infrastructure gets a pass only when the controller would give it one. */
function begin() {
  const story = new NetworkStory();
  const ref = story.apply(infrastructure());
  let [poked, wakeAt] = [true, undefined];
  const apply = story.fleet.apply.bind(story.fleet);
  story.fleet.apply = (commit) => {
    const change = apply(commit);
    poked ||= change.object.uid === ref.uid || infrastructureAffectedBy(change, story.fleet).length > 0;
    return change;
  };
  function finalizers() {
    while (story.fleet.get(ref) && (poked || wakeAt <= story.now)) {
      const decision = decideInfrastructure(story.fleet.get(ref).state, story.world);
      [poked, wakeAt] = [false, decision.wakeAt];
      story.commit(ref, decision.events);
    }
    return story.fleet.get(ref)?.state.finalizers;
  }
  finalizers();
  const remove = (object) => story.commit(object, [event('objectRemoved', { instanceReleased: false })]);
  return { story, ref, finalizers, remove };
}

test('a deleted Infrastructure stays until the last Network has gone', () => {
  const { story, ref, finalizers } = begin();
  story.begin([]);
  finalizers();
  story.delete(ref);
  expect(finalizers()).toEqual(['drover.dev/used-by-networks']);
  story.delete(story.ref);
  story.next();
  expect(finalizers()).toBeUndefined();
});

test.each(['before', 'after'])('deleted %s a set, it stays until the Machines have gone', (order) => {
  const { story, ref, finalizers, remove } = begin();
  story.apply(machine('lives-on'));
  const set = story.apply(machineSet('pool', { replicas: 1 }));
  const { events } = decideMachineSet(story.fleet.machineSet(set), 'id', story.world);
  const [member] = story.commit(set, events)[0].value.machines;
  story.commit(member, createPlanned(story.fleet.machineSet(set), member, story.fleet));
  story.provision(member);

  const steps = [
    ...(order === 'before' ? [ref, set] : [set, ref]).map((each) => () => story.delete(each)),
    () => {
      story.now += APPLY_GRACE_MS;
    },
    () => remove(set),
    () => story.step(member),
  ];
  finalizers();
  for (const step of steps) {
    step();
    expect(finalizers()).toEqual(['drover.dev/used-by-machines']);
  }
  remove(member);
  expect(finalizers()).toBeUndefined();
});

test('Machines that live on hold it only for the grace', () => {
  const { story, ref, finalizers } = begin();
  story.apply(machine('lives-on'));
  finalizers();
  story.delete(ref);
  story.now += APPLY_GRACE_MS - 1;
  expect(finalizers()).toEqual(['drover.dev/used-by-machines']);
  story.now += 1;
  expect(finalizers()).toBeUndefined();
});
