import { describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { awsProviderSpec, healthCheck, machine, machineSet } from '../../../test/support/manifests.js';
import { network } from '../../../test/support/networks.js';
import { withConsequences } from '../advice/plan/consequences.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { outlookOf } from '../advice/plan/outlook.js';
import { GuardStory, namesOf, PROTECT, ROLLING } from '../removal/guards.fixture.js';

const KEY = 'drover.dev/protect';
const VPC = { aws: { region: 'us-east-2', zones: ['us-east-2a'] } };
const larger = (replicas) =>
  machineSet('pool', {
    replicas,
    annotations: ROLLING,
    providerSpec: awsProviderSpec({ instanceType: 'm6i.xlarge' }),
  });

function notesOf(story, manifest) {
  const run = new DryRun(story.world, () => 'new');
  const applied = run.apply(JSON.parse(JSON.stringify(manifest)), true);
  return withConsequences([applied], run, outlookOf(new DryRun(story.world, () => 'earlier')))
    .flatMap(({ notes }) => notes)
    .join('\n');
}

function oneProtected(replicas, options = {}) {
  const story = new GuardStory(replicas, options);
  const [kept] = story.members;
  story.annotate(kept, { ...PROTECT, 'machine.openshift.io/delete-machine': 'true' });
  return { story, kept };
}

describe('protect', () => {
  it.each([
    machine('m', { annotations: PROTECT }),
    machineSet('s', { annotations: PROTECT }),
    network('n', VPC, { annotations: PROTECT }),
  ])('refuses the deletion of a $kind, and explain says so', async (manifest) => {
    const story = new GuardStory(0);
    const ref = story.apply(manifest);
    for (const cascade of ['CASCADE_BACKGROUND', 'CASCADE_ORPHAN'])
      expect(() => story.userDeletes({ ref }, cascade)).toThrow(KEY);
    expect(await story.told(ref)).toMatch('It cannot be deleted: it is protected');
    story.annotate({ ref }, { [KEY]: 'false' });
    expect(() => story.userDeletes({ ref })).not.toThrow();
  });

  it("on a Machine refuses its set's deletion, and on a set leaves its Machines free", () => {
    const { story, kept } = oneProtected(3);
    expect(() => story.userDeletes(story.set, 'CASCADE_FOREGROUND')).toThrow(kept.ref.name);
    story.annotate(story.set, PROTECT);
    story.userDeletes(story.members[1]);
    story.scale(1);
    story.converge();
    expect(namesOf(story.members)).toEqual([kept.ref.name]);
  });

  it.each([
    ...['yes', 'True', '', true].map((value) => machine('m', { annotations: { [KEY]: value } })),
    machine('m', { annotations: { 'drover.dev/protected': 'true' } }),
    machine('m', { annotations: { 'drover.dev/allow-quorum-loss': 'yes' } }),
    machine('m', { labels: PROTECT }),
    machine('m', { spec: { metadata: { annotations: PROTECT } } }),
    network('n', VPC, { annotations: { [KEY]: 'yes' } }),
    healthCheck('h', {}, PROTECT),
  ])('refuses a write where it would not hold: %#', (manifest) => {
    expect(new GuardStory(0).write(manifest).errors).toMatch(/^drover.dev\//);
  });

  it('in a template is checked, and goes onto each new Machine', () => {
    const story = new GuardStory(0);
    const manifest = machineSet('pool');
    manifest.spec.template.metadata.annotations = { [KEY]: 'yes' };
    expect(story.write(manifest).errors).toMatch('must be "true" or "false"');
    manifest.spec.template.metadata.annotations = PROTECT;
    expect(story.write(manifest).warnings).toMatch('protects each new Machine');
    story.joinAll();
    expect(() => story.userDeletes(story.members[0])).toThrow(KEY);
  });

  it('holds with another value that is stored already', () => {
    const story = new GuardStory(1);
    story.annotate(story.members[0], { [KEY]: 'yes' });
    expect(() => story.userDeletes(story.members[0])).toThrow(KEY);
  });

  it('keeps a Machine from a scale-down until it is taken off', async () => {
    const { story, kept } = oneProtected(3);
    expect(notesOf(story, machineSet('pool', { replicas: 0 }))).toMatch(`does not remove ${kept.ref.name}`);
    story.scale(0);
    story.converge();
    expect(namesOf(story.members)).toEqual([kept.ref.name]);
    expect(await story.told(kept.ref)).toMatch('MachineSet pool does not remove it: it is protected');
    story.annotate(kept, {}, [KEY]);
    story.converge();
    expect(story.members).toEqual([]);
  });

  it('keeps a Machine in its place through a rollout', () => {
    const { story, kept } = oneProtected(3);
    expect(notesOf(story, larger(3))).toMatch(`does not replace ${kept.ref.name}`);
    story.apply(larger(3));
    story.converge();
    expect(story.status).toMatchObject({ replicas: 3, updatedReplicas: 2 });
    expect(story.condition('RolledOut')).toMatchObject({ status: 'True', reason: 'Protected' });
    story.annotate(kept, {}, [KEY]);
    story.converge();
    expect(story.status).toMatchObject({ replicas: 3, updatedReplicas: 3 });
  });

  it('lets a rollout finish around a broken Machine', () => {
    const { story, kept } = oneProtected(3);
    story.lose(kept);
    story.apply(larger(3));
    story.converge();
    expect(story.status).toMatchObject({ replicas: 3, updatedReplicas: 2 });
    expect(story.set.rollout).toBeUndefined();
  });

  it('keeps a Machine from a health check, which replaces the others', async () => {
    const { story, kept } = oneProtected(2);
    const other = story.members[1];
    for (const each of story.members) story.setReady(each, false);
    expect(notesOf(story, healthCheck('check'))).toMatch(`${kept.ref.name} is not replaced`);
    story.heal();
    expect(namesOf(story.deleting)).toEqual([other.ref.name]);
    expect(await story.told(kept.ref)).toMatch('check does not replace it');
  });

  it('strikes off a victim that was picked a moment before, for good', () => {
    const story = new GuardStory(2);
    story.scale(1);
    const victim = { ref: story.grant()[0].value.kind.value.proposal.machine };
    story.annotate(victim, PROTECT);
    story.converge();
    story.annotate(victim, {}, [KEY]);
    story.converge();
    expect(namesOf(story.members)).toEqual([victim.ref.name]);
  });

  it("strikes off a health check's target too", () => {
    const story = new GuardStory(1);
    const [target] = story.members;
    story.setReady(target, false);
    story.stepCheck();
    story.annotate(target, PROTECT);
    story.heal();
    story.setReady(target, true);
    story.annotate(target, {}, [KEY]);
    story.heal();
    expect(story.deleting).toEqual([]);
  });

  it('stops a deletion under way while the VM is there, and is refused after that', () => {
    const story = new GuardStory(0);
    const [early, late] = ['early', 'late'].map((name) => story.run(story.apply(machine(name))));
    for (const ref of [early, late]) story.delete(ref);
    story.commit(late, [
      event('terminationAccepted', { lifecycle: 'LIFECYCLE_TERMINATING', state: 'shutting-down' }),
    ]);
    story.apply(machine('early', { annotations: PROTECT }));
    expect(story.leavingService()).not.toContain('early');
    expect(story.write(machine('late', { annotations: PROTECT })).errors).toMatch('too late');
  });
});

describe('a delete that orphans', () => {
  it('is refused for a set whose Machines are going', () => {
    const story = new GuardStory(2);
    story.userDeletes(story.set, 'CASCADE_FOREGROUND');
    expect(() => story.userDeletes(story.set, 'CASCADE_ORPHAN')).toThrow('cannot be orphaned');
  });

  it('keeps the Machines of a set that still waits for a finalizer', () => {
    const story = new GuardStory(2);
    const finalizers = (all) =>
      story.commit(story.set.ref, [event('finalizersChanged', { finalizers: all })]);
    finalizers(['example.com/hold']);
    story.userDeletes(story.set);
    story.userDeletes(story.set, 'CASCADE_ORPHAN');
    finalizers([]);
    story.settleAll();
    expect(story.fleet.machines().map(({ deletion, owners }) => [deletion, owners])).toEqual([
      [undefined, []],
      [undefined, []],
    ]);
  });

  it('is refused for a Machine whose VM would end, and for a Network', () => {
    const story = new GuardStory(3);
    const [running, deleting, released] = story.members;
    story.userDeletes(deleting);
    story.annotate(released, { 'drover.dev/release': 'true' });
    const orphan = (object) => () => story.userDeletes(object, 'CASCADE_ORPHAN');
    expect(orphan(running)).toThrow('drover.dev/release');
    expect(orphan(deleting)).toThrow('drover.dev/release');
    const launching = story.apply(machine('launching'));
    story.seal([launching]);
    expect(orphan({ ref: launching })).toThrow('drover.dev/release');
    expect(orphan(released)).not.toThrow();
    expect(orphan({ ref: story.apply(network('n', VPC)) })).toThrow('abandon');
  });
});
