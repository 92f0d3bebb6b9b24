import { expect, it } from 'vitest';
import { SNAPSHOT_DATA } from '../../../../libs/eventlog/snapshots.js';
import { ResizeReason } from '../../../../libs/gen/drover/v1/scaling.js';
import { AUTOSCALER_REF } from '../../../../libs/model/autoscaler/state.js';
import { event } from '../../../../libs/model/common/events.js';
import { writeImage } from '../../../../libs/model/fleet/image.js';
import { MODE } from '../../../../libs/model/oversight/state.js';
import { REMOVALS, removalEvent } from '../../../../libs/model/removal/state.js';
import { bounds } from '../../../../test/support/autoscaling.js';
import {
  awsProviderSpec,
  CLUSTER_ID,
  CLUSTER_LABEL,
  machine,
  machineSet,
  SET_LABEL,
} from '../../../../test/support/manifests.js';
import { decideResize } from '../../commands/resize.js';
import { decideMachine } from '../../machine/decide.js';
import { onStart } from '../../observe-only/mode.js';
import { instance } from '../../shell/story.fixture.js';
import { ExplainStory } from './story.fixture.js';

const TIME = /\d{4}-\S+Z/g;

function running(replicas, options = {}) {
  const story = new ExplainStory();
  story.as({ actor: 'founder', reason: 'apply' }, () =>
    story.apply(machineSet('pool', { replicas, ...options })),
  );
  story.joinAll();
  return story;
}

const scale = (story, actor, replicas) => story.as({ actor, reason: 'scale' }, () => story.scale(replicas));

/** Lets the set act, and gives the Machines that went. */
function follow(story) {
  story.settleSets();
  const gone = story.deleting;
  for (const each of gone) finish(story, each);
  return gone.map(({ ref }) => ref);
}

function finish(story, each) {
  story.commit(each.ref, [event('nodeDeleted', {})]);
  story.finishDeletion(each);
}

const causes = async (story, object) =>
  (await story.explain(object)).removal.map((line) => line.replace(TIME, 'T'));

function compact(story) {
  const horizon = { sequence: story.fleet.position, time: story.now };
  story.commit(SNAPSHOT_DATA, [event('snapshot', { horizon, part: { index: 0, count: 1 } })]);
}

it('follows each victim back to the user whose scale named it, for its Node too', async () => {
  const story = running(4);
  scale(story, 'ann', 3);
  const [first] = follow(story);
  story.as({ actor: 'bob', reason: 'apply' }, () => story.apply(machineSet('pool', { replicas: 2 })));
  const [second] = follow(story);
  scale(story, 'cy', 5);

  const expected = [
    'MachineSet pool deleted the Machine at T, in a scale-down.',
    'User ann scaled the set from 4 to 3 at T.',
  ];
  expect(await causes(story, first)).toEqual(expected);
  expect(await causes(story, { kind: 'Node', name: first.name })).toEqual(expected);
  expect(await story.told({ kind: 'Node', name: first.name })).toContain('was deleted by Drover');
  expect((await causes(story, second))[1]).toBe('User bob scaled the set from 3 to 2 at T (apply).');
});

it('finds a cause that lies thousands of commits back, and a Node whose Machine is on the shelf', async () => {
  const story = running(3);
  const letOthersWrite = () => {
    for (let count = 0; count < 1100; count++) story.commit(MODE, onStart(count % 2 === 0, story.fleet));
  };
  scale(story, 'ann', 4);
  story.joinAll();
  letOthersWrite();
  scale(story, 'bob', 1);
  letOthersWrite();
  const gone = follow(story);
  story.fleet.shelve();
  const told = await Promise.all(gone.map((each) => causes(story, each)));
  expect(told.map(([, cause]) => cause)).toEqual(Array(3).fill('User bob scaled the set from 4 to 1 at T.'));
  expect(await causes(story, { kind: 'Node', name: gone.at(-1).name })).toEqual(told.at(-1));
});

it('finds the user when the victims were named later, as after observe-only mode', async () => {
  const story = running(3);
  story.commit(MODE, onStart(true, story.fleet));
  scale(story, 'ann', 1);
  story.commit(MODE, onStart(false, story.fleet));
  const gone = follow(story);
  expect(gone).toHaveLength(2);
  for (const ref of gone)
    expect((await causes(story, ref))[1]).toBe('User ann scaled the set from 3 to 1 at T.');
});

it('does not blame an old scale-down for the surplus after an adoption', async () => {
  const story = running(2);
  scale(story, 'ann', 1);
  follow(story);
  story.apply(machine('stray', { labels: { [CLUSTER_LABEL]: CLUSTER_ID, [SET_LABEL]: 'pool' } }));
  expect(follow(story)).toEqual([]);
  scale(story, 'bob', 1);
  const [gone] = follow(story);
  expect((await causes(story, gone))[1]).toMatch(/^User bob /);
});

it("gives the autoscaler's reasons, and not those of a later order that repeats the victim", async () => {
  const story = running(3, { annotations: bounds(0, 3) });
  const victims = story.members.slice(0, 2).map(({ ref }) => ref);
  for (const victim of victims) {
    const { generation, spec, ref } = story.set;
    const proposal = { machine: victim, reason: 'REMOVAL_REASON_UNNEEDED', proposer: ref, abortable: true };
    story.commit(REMOVALS, [removalEvent('removalGranted', { proposal, serial: 1, setUid: ref.uid })]);
    story.commit(victim, [
      event('drainProgressed', { stage: 'DRAIN_STAGE_EVACUATED', message: 'Node drained' }),
    ]);
    const order = {
      generation,
      from: spec.replicas,
      to: spec.replicas - 1,
      victims: [victim],
      additions: [],
      reason: ResizeReason.UNNEEDED,
    };
    const origin = {
      actor: 'autoscaler',
      reason: 'unneeded',
      object: AUTOSCALER_REF,
      detail: `${victim.name} is empty`,
    };
    story.as(origin, () => story.commit(ref, decideResize(story.set, order, story.fleet).events));
  }
  follow(story);
  expect((await causes(story, victims[0]))[1]).toBe(
    `The autoscaler scaled the set from 3 to 2 at T, because the Node was unneeded: ${victims[0].name} is empty.`,
  );
});

it('names the health check and what had failed, already while the Machine is being deleted', async () => {
  const story = running(1);
  const [each] = story.members;
  story.fail(each, 'Instance i-1 is terminated');
  const object = { kind: 'MachineHealthCheck', name: 'doctor' };
  story.as({ reason: 'remediation: the Machine has failed', object }, () => story.delete(each.ref));
  expect(await causes(story, each.ref)).toEqual([
    'MachineHealthCheck doctor deleted the Machine at T: the Machine has failed.',
    'Before that, the Machine had failed: Instance i-1 is terminated.',
  ]);
});

it('follows a rollout to whoever changed the template', async () => {
  const annotations = {
    'drover.dev/rollout-strategy': 'RollingUpdate',
    'drover.dev/rollout-max-unavailable': '1',
  };
  const story = running(1, { annotations });
  const changed = machineSet('pool', {
    annotations,
    providerSpec: awsProviderSpec({ instanceType: 'm7i.large' }),
  });
  story.as({ actor: 'ann', reason: 'apply' }, () => story.apply(changed));
  const [gone] = follow(story);
  expect(await causes(story, gone)).toEqual([
    expect.stringContaining('in a rollout'),
    'User ann changed the template at T.',
  ]);
});

it("follows a rollout to whoever changed the Machine's own providerSpec, or to its adoption", async () => {
  const annotations = {
    'drover.dev/rollout-strategy': 'RollingUpdate',
    'drover.dev/rollout-max-unavailable': '1',
  };
  const providerSpec = awsProviderSpec({ instanceType: 'm7i.large' });
  const story = running(1, { annotations });
  const edited = machine(story.members[0].ref.name, { providerSpec });
  story.as({ actor: 'ann', reason: 'apply' }, () => story.apply(edited));
  const [gone] = follow(story);
  expect((await causes(story, gone))[1]).toBe("User ann changed the Machine's providerSpec at T.");

  story.converge();
  const guest = story.apply(machine('guest', { providerSpec, labels: { [SET_LABEL]: 'pool' } }));
  story.scale(2);
  story.stepSet();
  story.as({ reason: 'adopt' }, () => story.stepSet());
  follow(story);
  expect((await causes(story, guest))[1]).toBe('Drover had the set adopt the Machine at T.');
});

it('names a spot interruption', async () => {
  const story = running(1);
  const [{ ref }] = story.members;
  const reclaimed = instance('i-1', 'GONE', { interruptible: true, reclaimed: true, stateReason: 'outbid' });
  story.commit(ref, [event('instanceObserved', { instance: reclaimed })]);
  story.step(ref);
  expect((await causes(story, ref))[0]).toMatch(/spot interruption: .*outbid/);
});

it('names whoever deleted the set, and not the maker of a later one', async () => {
  const story = running(1);
  const [each] = story.members;
  story.as({ actor: 'ann', reason: 'delete' }, () => story.userDeletes(story.set));
  expect(await causes(story, { kind: 'MachineSet', name: 'pool' })).toEqual([
    'User ann deleted the MachineSet at T.',
  ]);
  story.apply(machineSet('pool'));
  story.as({ actor: 'bob', reason: 'delete' }, () => story.userDeletes(story.set));
  const { origin, events } = decideMachine(each, story.world);
  story.as(origin, () => story.commit(each.ref, events));
  expect((await causes(story, each.ref))[1]).toBe('User ann deleted the set at T.');
});

it('explains the last object that had a name, and says that its VM was released', async () => {
  const story = new ExplainStory();
  for (const actor of ['ann', 'bob']) {
    const ref = story.apply(machine('m'));
    story.as({ actor, reason: 'delete' }, () => story.delete(ref));
    story.commit(ref, [event('objectRemoved', { instanceReleased: actor === 'bob' })]);
  }
  expect(await story.told({ kind: 'Machine', name: 'm' })).toMatch(
    /its VM was left running.\nUser bob deleted/,
  );
});

it('says where the trail ends in compacted history', async () => {
  const story = running(3);
  scale(story, 'ann', 2);
  const [early] = follow(story);
  scale(story, 'bob', 1);
  const image = writeImage(story.fleet.image(story.now));
  compact(story);
  story.log = [{ ...story.log.at(-1), image }];
  const [late] = follow(story);

  const expected = [
    expect.stringContaining('in a scale-down'),
    'The cause lies in the history before T, which has been compacted.',
  ];
  expect(await causes(story, late)).toEqual(expected);
  expect(await causes(story, { kind: 'Node', name: late.name })).toEqual(expected);
  for (const object of [early, { kind: 'Node', name: early.name }])
    await expect(story.explain(object)).rejects.toThrow(/not found; .* has been compacted/);
});
