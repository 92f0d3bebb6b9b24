import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { WriteMethod, WriteRequest } from '../../../libs/gen/drover/v1/objects.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { awaitsTakeOver } from '../../../libs/model/queries/rollout.js';
import { healthCheck, machineSet } from '../../../test/support/manifests.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { affectedBy } from '../kinds.js';
import { decideMachine } from '../machine/decide.js';
import { decideRequest } from '../objects/decide.js';
import { proposeAll } from '../removal/proposers.js';
import { cloudError, instance } from '../shell/story.fixture.js';
import { onExportProbe } from './export-probe.js';
import { SetStory } from './story.fixture.js';

const RELEASE = { 'drover.dev/release': 'true' };
const SET_LABEL = 'machine.openshift.io/cluster-api-machineset';
const DAY = 24 * 3_600_000;

/** A running set elsewhere, and its export. */
function elsewhere(replicas = 3) {
  const origin = new SetStory();
  origin.write(machineSet('pool', { replicas }));
  origin.converge();
  const [set, ...machines] = origin.export();
  return { origin, set, machines };
}

const edited = (object, part, fields) => ({ ...object, [part]: { ...object[part], ...fields } });
const annotated = (object, annotations) => edited(object, 'metadata', { annotations });
const names = (objects) => objects.map((each) => (each.ref ?? each.metadata).name).sort();

/** Applies each with a long pause after it. */
function applySlowly(story, objects) {
  for (const object of objects) {
    expect(story.write(object).errors).toBe('');
    story.settleAll();
    story.now += DAY;
    story.settleAll();
  }
  return story;
}

function expectUntouched(story, machines) {
  expect(names(story.fleet.machines())).toEqual(names(machines));
  expect([...story.deleting, ...story.unlaunched]).toEqual([]);
}

function remediates(story) {
  story.write(healthCheck('check'));
  const reasons = [
    ...proposeAll(story.world).proposals.map(({ reason }) => reason),
    ...story.deleting.map(({ removalReason }) => removalReason),
  ];
  return reasons.includes(RemovalReason.UNHEALTHY);
}

describe('a take-over', () => {
  it('creates and deletes nothing in any order, with any pause, and with repeats', () => {
    const { set, machines } = elsewhere();
    const twice = [set, set, ...machines, ...machines];
    const property = fc.property(fc.shuffledSubarray(twice, { minLength: twice.length }), (objects) => {
      const story = applySlowly(new SetStory(), objects);
      expectUntouched(story, machines);
      expect(story.members).toHaveLength(3);
      expect(awaitsTakeOver(story.set)).toBe(false);
      expect(objects.flatMap((each) => story.write(each).events)).toEqual([]);
    });
    fc.assert(property, { seed: 9, numRuns: 20 });
  });

  it.each(['CREATE', 'APPLY'])(
    'waits for a set that comes first through the Kubernetes API, by %s',
    (verb) => {
      const { set, machines } = elsewhere();
      const story = new SetStory();
      for (const body of [set, ...machines]) {
        const { name, namespace } = body.metadata;
        const fresh = { kind: body.kind, namespace, name, uid: `here-${name}` };
        const request = WriteRequest.create({
          object: fresh,
          method: WriteMethod[verb],
          fieldManager: 'kubectl',
        });
        story.commit(fresh, decideRequest(request, body, fresh, story.world).events);
        story.now += DAY;
        story.settleAll();
      }
      expectUntouched(story, machines);
      expect(story.members).toHaveLength(3);
    },
  );

  it('says what it waits for', () => {
    const { set, machines } = elsewhere();
    const story = new SetStory();
    expect(story.write(set).warnings).toMatch(/waits for its 3 Machines.*take-over=skip/);
    applySlowly(story, machines.slice(0, 1));
    expect(story.condition('TakenOver').message).toContain('1 of 3');
    expect(new DryRun(story.world, () => 'new').letAct(story.set.ref)).toMatchObject({
      create: 0,
      hold: { reason: 'AwaitingMachines', missing: 2 },
    });
  });

  it.each([
    ['a scale to the same count', (story) => story.scale(3), 3],
    [
      'an edit of the count',
      (story) => story.write(edited(story.served(story.set.ref), 'spec', { replicas: 2 })),
      2,
    ],
    ['the annotation', (story, set) => story.write(annotated(set, { 'drover.dev/take-over': 'skip' })), 3],
  ])('is given up by %s, and the same export does not start it again', (_, giveUp, count) => {
    const { set } = elsewhere();
    const story = applySlowly(new SetStory(), [set]);
    giveUp(story, set);
    story.settleSets();
    expect(story.unlaunched).toHaveLength(count);
    expect(story.set.annotations).not.toHaveProperty(['drover.dev/take-over']);
    applySlowly(story, [set]);
    expect(story.unlaunched).toHaveLength(3);
  });

  it('is not given up by an edit of something else', () => {
    const story = applySlowly(new SetStory(), [elsewhere().set]);
    applySlowly(story, [annotated(story.served(story.set.ref), { note: 'soon' })]);
    expectUntouched(story, []);
  });

  it.each([0, 3])('deletes no surplus until the set is scaled, with the set in place %i', (place) => {
    const { set, machines } = elsewhere();
    const small = edited(edited(set, 'spec', { replicas: 2 }), 'status', { replicas: 2 });
    const story = applySlowly(new SetStory(), machines.toSpliced(place, 0, small));
    expectUntouched(story, machines);
    expect(story.condition('TakenOver').reason).toBe('SurplusMachines');
    story.scale(2);
    story.settleSets();
    expect(story.deleting).toHaveLength(1);
  });

  it('creates nothing for an export that has lost its status', () => {
    const { set, machines } = elsewhere();
    const story = applySlowly(new SetStory(), [{ ...set, status: undefined }, ...machines]);
    expectUntouched(story, machines);
    expect(awaitsTakeOver(story.set)).toBe(false);
  });

  it('creates nothing for a later export of a set that has grown meanwhile', () => {
    const { origin } = elsewhere();
    const story = applySlowly(new SetStory(), origin.export());
    origin.scale(5);
    origin.converge();
    const [set, ...machines] = origin.export();
    expectUntouched(applySlowly(story, [set, ...machines]), machines);
    expect(awaitsTakeOver(story.set)).toBe(false);
  });

  it('deletes nothing to make room for a VM whose Machine has no owner', () => {
    const { origin: story, machines } = elsewhere(1);
    const stray = edited(machines[0], 'metadata', { name: 'stray', uid: undefined, ownerReferences: [] });
    applySlowly(story, [edited(stray, 'spec', { providerID: 'aws:///us-east-2a/i-0123456789abcdef0' })]);
    expectUntouched(story, [...machines, stray]);
    expect(story.condition('TakenOver').reason).toBe('SurplusMachines');
  });

  it('keeps a health check off until all the Machines count towards maxUnhealthy', () => {
    const { set, machines } = elsewhere(2);
    const story = applySlowly(new SetStory(), [set, machines[0]]);
    story.fail(story.members[0]);
    expect(remediates(story)).toBe(false);
    expect(remediates(applySlowly(story, [machines[1]]))).toBe(true);
  });

  it('counts a Machine that came and was deleted', () => {
    const { set, machines } = elsewhere(2);
    const story = applySlowly(new SetStory(), [set, machines[0]]);
    story.userDeletes(story.members[0]);
    applySlowly(story, [machines[1]]);
    expect(story.unlaunched).toHaveLength(1);
  });

  it('launches nothing for a Machine with no providerID, and keeps a deleting one outside the set', () => {
    const origin = new SetStory();
    origin.write(machineSet('pool', { replicas: 2 }));
    origin.converge();
    origin.userDeletes(origin.members[0]);
    origin.scale(3);
    origin.settleSets();
    origin.fail(origin.unlaunched[0], 'InvalidAMIID.NotFound');
    const [set, ...machines] = origin.export();

    const story = applySlowly(new SetStory(), [set, ...machines, ...machines]);
    expectUntouched(story, machines);
    expect(story.status).not.toHaveProperty('conditions');
    expect(names(story.members)).toEqual(names(origin.members));
    expect(story.members.flatMap(({ failed }) => failed?.message ?? []).sort()).toEqual([
      expect.stringMatching(/no providerID.*delete the Machine$/),
      expect.stringContaining('InvalidAMIID.NotFound'),
    ]);
  });

  it('launches a running Machine that was stripped of its providerID to make a new one', () => {
    const story = new SetStory();
    const { object } = story.write(edited(elsewhere(1).machines[0], 'spec', { providerID: undefined }));
    expect(story.settle(object).effects).toEqual(['launch']);
  });
});

describe('a copy of an export', () => {
  const probes = (story) => story.decide().effects.some(({ type }) => type === 'probeExport');
  const renamed = (set) => JSON.parse(JSON.stringify(set).replaceAll('"pool"', '"other"'));

  it('launches at once under a new selector', () => {
    const story = new SetStory();
    expect(story.write(renamed(elsewhere().set)).warnings).not.toContain('export');
    story.settleSets();
    expect(story.unlaunched).toHaveLength(3);
  });

  it('launches at once beside its original, even if the name was replaced throughout', () => {
    const { origin, set, machines } = elsewhere();
    for (const story of [origin, applySlowly(new SetStory(), [set, ...machines])]) {
      story.write(JSON.parse(JSON.stringify(set).replaceAll('pool', 'other')));
      story.settleSets();
      expect(story.unlaunched).toHaveLength(3);
    }
  });

  it('with no status.labelSelector waits only while exported objects keep coming', () => {
    const { set, machines } = elsewhere();
    const old = edited(set, 'status', { labelSelector: undefined });
    const story = new SetStory();
    expect(story.write(old).warnings).toContain('a few seconds');
    story.now += 9000;
    story.write(renamed(machines[0]));
    story.now += 9000;
    story.settleSets();
    expect(probes(story)).toBe(false);
    story.now = story.decide().wakeAt;
    expect(probes(story)).toBe(true);
  });

  it.each([
    ['a VM of the set', 'pool-abc12', 'RUNNING', 0],
    ['a VM that has ended', 'pool-abc12', 'GONE', 3],
    ["another set's VM", 'pool-b-abc12', 'RUNNING', 3],
  ])(
    'with no status.labelSelector asks the cloud, which fails and then shows %s',
    (_, name, state, launched) => {
      const story = applySlowly(new SetStory(), [
        edited(elsewhere().set, 'status', { labelSelector: undefined }),
      ]);
      const answer = ($case, value) =>
        story.commit(story.set.ref, onExportProbe(story.set, { $case, value }, story.world));
      answer('error', cloudError('THROTTLED'));
      expect(probes(story)).toBe(false);
      expect(story.condition('TakenOver').message).toContain('the cloud says no');

      answer('seen', { sightings: [{ name, instance: instance('i-9', state) }] });
      story.now += DAY;
      story.settleSets();
      expect(story.unlaunched).toHaveLength(launched);
      expect(probes(story)).toBe(false);
      expect(story.set.failures).toEqual({});
    },
  );

  it('with no status.labelSelector waits for good after a first Machine, or when told to', () => {
    const { set, machines } = elsewhere();
    const old = edited(set, 'status', { labelSelector: undefined });
    const wait = { 'drover.dev/take-over': 'wait' };
    for (const objects of [[machines[0], old], [annotated(old, wait)]]) {
      const story = applySlowly(new SetStory(), objects);
      expect([story.unlaunched, probes(story)]).toEqual([[], false]);
    }
    const later = new SetStory();
    later.write(old);
    expectUntouched(applySlowly(later, [annotated(later.served(later.set.ref), wait)]), []);
    expect(probes(later)).toBe(false);
  });
});

describe('a hand-back', () => {
  const expectReleased = (story, machines) => {
    for (const { spec, metadata } of machines) {
      expect(story.fleet.wasReleased(spec.providerID)).toBe(true);
      expect(names(story.fleet.machines())).not.toContain(metadata.name);
    }
  };

  it.each(['set', 'Machines'])('of a set, deleting the %s first, can be taken over again', (first) => {
    const { origin: story, set, machines } = elsewhere();
    expect(story.write(annotated(set, RELEASE)).warnings).toContain('left running');
    for (const each of first === 'set' ? [] : story.members.slice(1)) story.userDeletes(each);
    story.settleAll();
    expect(story.unlaunched).toEqual([]);
    story.userDeletes(story.set);
    story.settleAll();
    expectReleased(story, machines);
    expect(story.set).toBeUndefined();

    applySlowly(story, [machines[0], machines[0], set, ...machines]);
    expectUntouched(story, machines);
    expect(story.members).toHaveLength(3);
  });

  it.each([0, 1])('of one Machine skips its hooks, lowers the count once, and is undone (%i)', (place) => {
    const { origin: story, set, machines } = elsewhere();
    const lifecycleHooks = { preDrain: [{ name: 'hold', owner: 'someone' }] };
    const { object } = story.write(edited(annotated(machines[0], RELEASE), 'spec', { lifecycleHooks }));
    story.userDeletes({ ref: object });
    expect(decideMachine(story.machine(object), story.world)).toEqual({});
    story.settleAll();
    expectReleased(story, [machines[0]]);
    expectUntouched(story, machines.slice(1));
    expect(story.set.spec.replicas).toBe(2);

    applySlowly(story, [machines[0]].toSpliced(place, 0, set));
    expectUntouched(story, machines);
    expect(story.status).not.toHaveProperty('conditions');
  });

  it.each(['set', 'Machine'])('keeps a health check off a %s that is annotated', (kind) => {
    const { origin: story, set, machines } = elsewhere(1);
    story.fail(story.members[0]);
    expect(remediates(story)).toBe(true);
    story.write(annotated(kind === 'set' ? set : machines[0], RELEASE));
    expect(remediates(story)).toBe(false);
  });

  it('of a set covers a Machine that names it and was never adopted', () => {
    const { set, machines } = elsewhere(1);
    const labels = { ...machines[0].metadata.labels, [SET_LABEL]: 'quarantine' };
    const story = applySlowly(new SetStory(), [set, edited(machines[0], 'metadata', { labels })]);
    story.write(annotated(set, RELEASE));
    story.userDeletes(story.set);
    const [outsider] = story.fleet.machines();
    const after = { type: 'machineSet', state: story.set };
    const change = { object: story.set?.ref, commit: { events: [] }, after };
    expect(story.set).toBeDefined();
    expect(affectedBy(change, story.fleet)).toContainEqual(outsider.ref);
    story.settleAll();
    expectReleased(story, machines);
    expect(story.set).toBeUndefined();
  });

  it('of more Machines than a commit names replaces none', () => {
    const { origin: story } = elsewhere(501);
    for (const { ref } of story.members) {
      story.commit(ref, [{ $case: 'annotationsChanged', value: { set: RELEASE, removed: [] } }]);
      story.userDeletes({ ref });
    }
    story.settleAll();
    expect(story.fleet.machines()).toEqual([]);
  });

  it('cannot be turned into a termination by applying the export too soon', () => {
    const { origin: story, set, machines } = elsewhere(1);
    story.write(annotated(set, RELEASE));
    story.userDeletes(story.set);
    expect(story.write(set).errors).toContain('cannot be taken back');
    story.settleAll();
    expectReleased(story, machines);
  });

  it('leaves a deletion that began before it to end the VM', () => {
    const { origin: story, set } = elsewhere();
    story.userDeletes(story.members[0]);
    story.write(annotated(set, RELEASE));
    expect(story.settle(story.deleting[0].ref).effects).toContain('drain');
  });

  it.each([
    [{ 'drover.dev/release': 'yes' }, 'must be "true" or "false"'],
    [{ 'drover.dev/relaese': 'true' }, 'did you mean drover.dev/release?'],
  ])('refuses %j, which would not save the VMs', (annotations, message) => {
    const { origin, set, machines } = elsewhere(1);
    for (const each of [set, ...machines])
      expect(origin.write(annotated(each, annotations)).errors).toContain(message);
  });
});
