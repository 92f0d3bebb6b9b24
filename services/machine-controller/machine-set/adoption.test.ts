import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ResizeOrder } from '../../../libs/gen/drover/v1/scaling.js';
import { Label } from '../../../libs/schema/well-known.js';
import { awsProviderSpec, machine, machineSet, SET_LABEL } from '../../../test/support/manifests.js';
import { explainMachineSet } from '../advice/explain/machine-set.js';
import { withConsequences } from '../advice/plan/consequences.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { outlookOf } from '../advice/plan/outlook.js';
import { decideResize } from '../commands/resize.js';
import { SetStory } from './story.fixture.js';

const DAY = 24 * 3_600_000;
const inPool = { [SET_LABEL]: 'pool' };
const extra = (name = 'extra', labels = {}) => machine(name, { labels: { ...inPool, ...labels } });
const names = (machines) => machines.map(({ ref }) => ref.name).sort();

function running(replicas, options = {}) {
  const story = new SetStory();
  story.write(machineSet('pool', { replicas, ...options }));
  story.converge();
  return story;
}

/** Applies each, with time for its Machines to join and for every wait to run out. */
function applySlowly(story, ...objects) {
  for (const object of objects) {
    expect(story.write(object).errors).toBe('');
    story.joinAll();
    story.now += DAY;
    story.joinAll();
  }
  return story;
}

function relabelled(story, { ref }, value) {
  const served = story.served(ref);
  const labels = { ...served.metadata.labels, [SET_LABEL]: value };
  return { ...served, metadata: { ...served.metadata, labels } };
}

function expectWaiting(story, members) {
  expect(story.deleting).toEqual([]);
  expect(story.members).toHaveLength(members);
  expect(story.condition('TakenOver').reason).toBe('SurplusMachines');
}

function plan(story, ...objects) {
  let ids = 0;
  const run = new DryRun(story.world, () => `dry-run-${++ids}`);
  const applied = objects.map((each) => run.apply(JSON.parse(JSON.stringify(each)), true));
  return withConsequences(applied, run, outlookOf(new DryRun(story.world, () => 'earlier'))).find(
    ({ object }) => object.kind === 'MachineSet',
  );
}

describe('a set adopts no Machine of another role', () => {
  it.each([
    ['worker', { [Label.role]: 'master' }],
    ['worker', { [Label.type]: 'master' }],
    ['worker', { [Label.role]: 'infra' }],
    [undefined, { [Label.role]: 'master' }],
    [undefined, { [Label.role]: 'infra' }],
    ['master', { [Label.role]: 'worker' }],
    ['master', {}],
  ])('role %s, and a Machine with %j', (role, labels) => {
    const story = applySlowly(new SetStory(), extra('other', labels));
    const set = machineSet('pool', { replicas: 0, labels: role && { [Label.role]: role } });
    expect(plan(story, set).machines.adopt).toEqual([]);
    expect(story.write(set).warnings).toMatch(/another role.*other/);
    applySlowly(story, set);
    expect(story.fleet.machines()).toMatchObject([{ owners: [] }]);
    expect(story.deleting).toEqual([]);
  });

  it('nor one of which only its Node says that it is of the control plane', () => {
    const story = new SetStory();
    const labels = { 'node-role.kubernetes.io/control-plane': '' };
    story.run(story.write(extra()).object, { metadata: { labels } });
    story.settleAll();
    applySlowly(story, machineSet('pool', { replicas: 0 }));
    expect(story.members).toEqual([]);
  });

  it('nor a control plane Machine that names it as its owner', () => {
    const story = running(1);
    const master = extra('master', { [Label.role]: 'master' });
    const { ownerReferences } = story.served(story.members[0].ref).metadata;
    applySlowly(story, { ...master, metadata: { ...master.metadata, ownerReferences } });
    expect(story.members).toHaveLength(1);
    expect(story.deleting).toEqual([]);
  });

  it("but takes back its own, which was made before the template's role changed", () => {
    const story = running(1, { labels: { [Label.role]: 'worker' } });
    const [own] = story.members;
    applySlowly(story, machineSet('pool', { labels: { [Label.role]: 'infra' } }));
    applySlowly(story, relabelled(story, own, 'aside'));
    applySlowly(story, relabelled(story, own, 'pool'));
    expect(names(story.members)).toContain(own.ref.name);
  });
});

describe('a surplus that comes from adoption waits for a person', () => {
  it('after a selector label is taken off and put back', () => {
    const story = running(2);
    const [first] = story.members;
    applySlowly(story, relabelled(story, first, 'aside'));
    expect(plan(story, relabelled(story, first, 'pool')).machines).toMatchObject({
      adopt: [first.ref.name],
      remove: [],
    });
    applySlowly(story, relabelled(story, first, 'pool'));
    expectWaiting(story, 3);
  });

  it('after an owner is written by hand', () => {
    const story = running(1);
    const { ownerReferences } = story.served(story.members[0].ref).metadata;
    applySlowly(story, { ...extra(), metadata: { ...extra().metadata, ownerReferences } });
    expectWaiting(story, 2);
  });

  it.each(['Machine', 'set'])('in a file that adds a Machine and raises replicas, the %s first', (first) => {
    const story = running(2, { spec: { deletePolicy: 'Oldest' } });
    const file = [extra(), machineSet('pool', { replicas: 3, spec: { deletePolicy: 'Oldest' } })];
    if (first === 'set') file.reverse();
    expect(plan(story, ...file).machines.remove).toEqual([]);
    applySlowly(story, ...file);
    if (first === 'set') return expectWaiting(story, 4);
    expect([story.deleting, story.members.length, story.condition('TakenOver')]).toEqual([[], 3, undefined]);
  });

  it('in a set that is made again, with fewer replicas, over its orphans', () => {
    const story = running(3);
    story.userDeletes(story.set, 'CASCADE_ORPHAN');
    applySlowly(story, machineSet('pool', { replicas: 1 }));
    expectWaiting(story, 3);
  });

  it('in a set that is rolling out', () => {
    const annotations = { 'drover.dev/rollout-strategy': 'RollingUpdate' };
    const story = running(2, { annotations });
    story.write(
      machineSet('pool', {
        replicas: 2,
        annotations,
        providerSpec: awsProviderSpec({ instanceType: 'c5.large' }),
      }),
    );
    story.settleSets();
    applySlowly(story, extra());
    expectWaiting(story, 4);
  });

  it.each([
    ['the same file', { replicas: 2 }],
    ['too few more replicas', { replicas: 3 }],
    ['a count put back by a tool', { replicas: 1 }],
    ['an annotation kept in the file', { replicas: 2, annotations: { 'drover.dev/take-over': 'skip' } }],
  ])('through an apply of %s', (_, options) => {
    const story = applySlowly(running(2), extra('a'), extra('b'));
    expect(story.write(machineSet('pool', options)).warnings).toContain('drover scale machineset pool');
    story.settleSets();
    expectWaiting(story, 4);
  });

  it('and not for the autoscaler', () => {
    const annotations = {
      'machine.openshift.io/cluster-api-autoscaler-node-group-min-size': '0',
      'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '9',
    };
    const story = running(1, { annotations });
    const order = ResizeOrder.create({ generation: 1, from: 1, to: 2 });
    expect(decideResize(story.set, order, story.fleet)).toHaveProperty('events');
    applySlowly(story, extra('a'), extra('b'));
    expect(decideResize(story.set, order, story.fleet)).toHaveProperty('refusal');
  });

  it('whatever the order of the writes, and of the steps between them', () => {
    const writes = {
      add: (story, n) => story.write(extra(`extra-${n}`)),
      aside: (story) => story.write(relabelled(story, story.fleet.machines()[0], 'aside')),
      back: (story) => story.write(relabelled(story, story.fleet.machines()[0], 'pool')),
      raise: (story) => story.write(machineSet('pool', { replicas: story.set.spec.replicas + 1 })),
      step: (story) => story.stepSet(),
      pause: (story) => Object.assign(story, { now: story.now + DAY }),
    };
    const steps = fc.array(fc.constantFrom('step', 'step', ...Object.keys(writes)), {
      minLength: 12,
      maxLength: 30,
    });
    const property = fc.property(steps, (chosen) => {
      const story = running(2);
      for (const [index, name] of chosen.entries()) writes[name](story, index);
      story.settleSets();
      expect(story.deleting).toEqual([]);
    });
    fc.assert(property, { seed: 15, numRuns: 60 });
  });

  it.each([
    ['scales the set', (story) => story.scale(2), 1],
    ['raises replicas to fit', (story) => story.write(machineSet('pool', { replicas: 3 })), 0],
    ['deletes a Machine', (story) => story.userDeletes(story.members[0]), 1],
  ])('who %s', (_, act, deleted) => {
    const story = applySlowly(running(2), extra());
    const { points } = explainMachineSet(story.set, story.world);
    expect(points[0].text).toMatch(/more Machines \(3\) than replicas \(2\).*drover scale machineset pool/);
    expect(plan(story, machineSet('pool', { replicas: 2 })).notes.join()).toContain(
      'drover scale machineset pool',
    );
    act(story);
    story.settleSets();
    expect(story.deleting).toHaveLength(deleted);
    expect([story.unlaunched, story.condition('TakenOver')]).toEqual([[], undefined]);
  });
});

it('a set that is being deleted takes no Machine with it that it did not have', () => {
  const story = applySlowly(running(1), machine('loner'));
  const own = story.members;
  const { ownerReferences } = story.served(own[0].ref).metadata;
  story.userDeletes(story.set, 'CASCADE_FOREGROUND');
  story.write(extra());
  story.write({ ...extra('loner'), metadata: { ...extra('loner').metadata, ownerReferences } });
  story.settleAll();
  expect(names(story.deleting)).toEqual(names(own));
});
