import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import { grantOf } from '../../../libs/model/queries/removals.js';
import { beingReplaced, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import { awsProviderSpec, azureProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { DryRun } from '../advice/plan/dry-run.js';
import { start } from '../restore/restore.fixture.js';
import { NO_CLUSTER_VIEW } from '../shell/cluster-view.js';
import { SetStory } from './story.fixture.js';

const DEADLINE = 20 * 60_000;
const options = (limits = {}) =>
  Object.fromEntries(
    Object.entries({ strategy: 'RollingUpdate', ...limits }).map(([key, value]) => [
      `drover.dev/rollout-${key}`,
      String(value),
    ]),
  );
const pool = (instanceType, limits = {}, rest = {}) =>
  machineSet('pool', {
    replicas: undefined,
    annotations: options(limits),
    providerSpec: awsProviderSpec({ instanceType }),
    ...rest,
  });
const sizes = (story) => story.members.map(({ spec }) => spec.providerSpec.value.instanceType).sort();
const uids = (machines) => machines.map(({ ref }) => ref.uid).sort();

/** A set of running Machines, and the first steps after a change to its template. */
function rolling(limits = {}, replicas = 3) {
  const story = new SetStory();
  story.apply(pool('old', limits, { replicas }));
  story.converge();
  const originals = uids(story.members);
  story.apply(pool('new', limits));
  story.settleSets();
  return { story, originals };
}

describe('a rollout', () => {
  it('creates one, waits until it is ready, deletes one, and waits until that has gone', () => {
    const { story } = rolling();
    expect(sizes(story)).toEqual(['new', 'old', 'old', 'old']);
    expect(story.condition('RolledOut')).toMatchObject({ status: 'False', reason: 'InProgress' });
    story.joinAll();
    expect(sizes(story)).toEqual(['new', 'old', 'old']);
    expect(story.deleting).toHaveLength(1);
    story.converge();
    expect(story.status).toMatchObject({ replicas: 3, updatedReplicas: 3 });
    expect(story.condition('RolledOut').status).toBe('True');
    expect(isRollingOut(story.set, story.fleet)).toBe(false);
  });

  it('is opt-in, and opting out in the middle removes only the surge', () => {
    const { story, originals } = rolling();
    story.apply(pool('new', { strategy: 'OnDelete' }));
    story.converge();
    expect(uids(story.members)).toEqual(originals);
    expect(story.status).not.toHaveProperty('conditions');
  });

  it('waits for minReadySeconds', () => {
    const { story } = rolling();
    story.apply(pool('new', {}, { spec: { minReadySeconds: 30 } }));
    story.now += 60_000;
    story.settleAll();
    story.joinAll();
    expect(story.deleting).toEqual([]);
    story.now += 30_000;
    story.settleAll();
    expect(story.deleting).toHaveLength(1);
  });

  it('does not take old Nodes that are not ready for a licence to delete them all', () => {
    const { story } = rolling({}, 4);
    for (const each of story.members.filter(({ node }) => node)) story.setReady(each, false);
    story.settleSets();
    expect(story.deleting).toEqual([]);
    story.joinAll();
    expect(story.deleting).toHaveLength(1);
  });

  it('does nothing on readiness that the cluster has overtaken, or in an outage (P6)', () => {
    const { story } = rolling();
    const [fresh] = story.unlaunched;
    story.run(fresh.ref);
    story.putNode(fresh.ref.name, { conditions: { Ready: 'False' } });
    expect(story.decide().events).toEqual([]);

    story.contact({ type: 'lost', message: 'refused' });
    story.now += 2 * DEADLINE;
    story.settleSets();
    expect(story.condition('RolloutStalled').reason).toBe('ClusterUnavailable');
    story.contact({ type: 'reached', uid: 'ours' });
    story.sync(fresh.ref);
    story.settleSets();
    expect(story.condition('RolloutStalled')).toBeUndefined();
    expect(story.decide().wakeAt).toBe(story.now + DEADLINE);
    expect(story.deleting).toEqual([]);
  });

  it('goes by running VMs with no cluster, but not once Machines have Nodes', () => {
    const detach = (story) => {
      story.contact({ type: 'detached' });
      story.cluster = NO_CLUSTER_VIEW;
    };
    const bare = new SetStory();
    detach(bare);
    for (const size of ['old', 'new']) {
      bare.apply(pool(size));
      bare.settleSets();
      expect(bare.deleting).toEqual([]);
      bare.provision(bare.unlaunched[0].ref, `i-${size}`);
      bare.settleSets();
    }
    expect(sizes(bare)).toEqual(['new']);

    const { story } = rolling();
    detach(story);
    story.provision(story.unlaunched[0].ref, 'i-new');
    story.settleSets();
    expect(story.deleting).toEqual([]);
    expect(story.condition('RolloutStalled').message).toContain('No cluster is attached');
  });
});

describe('a stall', () => {
  it.each([
    ['MachineFailed', 'no such image', (story, each) => story.fail(each)],
    [
      'DeadlineExceeded',
      'has not joined',
      (story, each) => {
        story.provision(each.ref, 'i-mute');
        story.now = story.decide().wakeAt;
      },
    ],
  ])('by %s stops the rollout, and a revert spares the old Machines', (reason, words, spoil) => {
    const { story, originals } = rolling({ 'max-surge': 2 });
    spoil(story, story.unlaunched[0]);
    story.joinAll();
    expect(story.condition('RolloutStalled')).toMatchObject({
      reason,
      message: expect.stringContaining(words),
    });
    expect(story.deleting).toEqual([]);

    story.apply(pool('old', { 'max-surge': 2 }));
    story.converge();
    expect(uids(story.members)).toEqual(originals);
    expect(story.status.conditions).toMatchObject([{ type: 'RolledOut', status: 'True' }]);
  });

  it('outlasts the deletion of the Machine at fault, until another joins', () => {
    const { story } = rolling();
    const [bad] = story.unlaunched;
    story.fail(bad);
    story.settleSets();
    story.userDeletes(bad);
    story.settleSets();
    expect(story.unlaunched).toHaveLength(1);
    expect(story.condition('RolloutStalled').reason).toBe('MachineFailed');
    story.converge();
    expect(sizes(story)).toEqual(['new', 'new', 'new']);
  });

  it('does not come of a launch that observe-only mode withholds', () => {
    const { story } = rolling();
    start(story, true);
    story.now += 2 * DEADLINE;
    expect(story.decide().events).toEqual([]);
    start(story, false);
    expect(story.decide().wakeAt).toBe(story.now + DEADLINE);
  });

  it('leaves the set free to scale', () => {
    const { story } = rolling();
    story.fail(story.unlaunched[0]);
    story.scale(6);
    story.settleSets();
    expect(story.members).toHaveLength(6);
    story.scale(0);
    story.settleSets();
    expect(story.members).toEqual([]);
  });

  it('is reported when the last new Machine fails after the last old one has gone', () => {
    const { story } = rolling({ 'max-surge': 0, 'max-unavailable': 1 }, 1);
    story.finishDeletion(story.deleting[0]);
    story.settleSets();
    story.fail(story.unlaunched[0]);
    story.settleSets();
    expect(story.condition('RolloutStalled').reason).toBe('MachineFailed');
  });

  it('names a deletion that does not end, and the surge does not grow meanwhile', () => {
    const { story } = rolling();
    story.joinAll();
    story.now = story.decide().wakeAt;
    story.joinAll();
    expect(story.condition('RolloutStalled').reason).toBe('DeletionBlocked');
    expect(story.fleet.machines()).toHaveLength(4);
  });
});

it('keeps both limits and finishes, however joins, deletions and scaling interleave', () => {
  const limit = fc.constantFrom('0', '1', '2', '25%', '100%');
  const moves = fc.array(fc.tuple(fc.constantFrom('set', 'set', 'set', 'join', 'gone', 'odd'), fc.nat(7)), {
    minLength: 40,
    maxLength: 120,
  });
  const property = fc.property(fc.integer({ min: 1, max: 7 }), limit, limit, moves, (count, a, b, script) => {
    fc.pre(a !== '0' || b !== '0');
    const limits = { 'max-surge': a, 'max-unavailable': b };
    const { story } = rolling(limits, count);
    const ready = () => story.members.filter(({ node }) => node?.ready).length;
    const held = () => new Set([...story.members, ...beingReplaced(story.set, story.fleet)]).size;
    const pick = (machines, index) => machines.filter((_, at) => at === index % machines.length);
    const check = (move) => {
      const before = { ready: ready(), held: held() };
      move();
      const { replicas } = story.set.spec;
      const { surge, unavailable } = rolloutLimits(options(limits), replicas);
      expect(ready()).toBeGreaterThanOrEqual(Math.min(before.ready, replicas - unavailable));
      expect(held()).toBeLessThanOrEqual(Math.max(before.held, replicas + surge));
    };
    for (const [move, index] of script) {
      if (move === 'set') check(() => story.stepSet());
      if (move === 'join') for (const { ref } of pick(story.unlaunched, index)) story.run(ref);
      if (move === 'gone') for (const each of pick(story.deleting, index)) story.finishDeletion(each);
      if (move !== 'odd') continue;
      // What the set has reserved is carried out under the terms that it was reserved on.
      const isBusy = () =>
        story.decide().effects.some(({ type }) => type !== 'measure') ||
        story.members.some((each) => grantOf(each, story.fleet));
      while (isBusy()) check(() => story.stepSet());
      if (index < 3) story.scale(count + index - 1);
      else if (index < 5) story.apply(pool(index === 3 ? 'old' : 'newer', limits));
      else for (const each of pick(story.members, index)) if (each.node) story.setReady(each, index === 7);
    }
    for (const each of story.members) if (each.node) story.setReady(each, true);
    story.converge();
    const { replicas } = story.set.spec;
    expect(story.status).toMatchObject({
      replicas,
      updatedReplicas: replicas,
      conditions: [{ status: 'True' }],
    });
  });
  fc.assert(property, { seed: 9, numRuns: 100 });
});

it.each([
  ['a new image', true, awsProviderSpec, { ami: { id: 'ami-2' } }],
  ['spot', true, awsProviderSpec, { spotMarketOptions: {} }],
  ['no public address', true, awsProviderSpec, { publicIp: false }],
  ['a NAT rule', true, azureProviderSpec, { natRule: 0 }],
  [
    'tags and credentials',
    false,
    awsProviderSpec,
    { tags: [{ name: 'a' }], credentialsSecret: { name: 'b' } },
  ],
  [
    'a default spelt out',
    false,
    (change = { userDataSecret: undefined }) => awsProviderSpec(change),
    { userDataSecret: { name: 'worker-user-data' } },
  ],
  [
    "an export's blanks",
    false,
    awsProviderSpec,
    {
      apiVersion: 'awsproviderconfig.openshift.io/v1beta1',
      deviceIndex: 0,
      keyName: '',
      metadataServiceOptions: {},
      blockDevices: [
        { ebs: { volumeSize: 100, volumeType: 'gp3', encrypted: true, iops: 0, kmsKey: { arn: '' } } },
      ],
    },
  ],
  ["Azure's letter case", false, azureProviderSpec, { resourceGroup: 'RG-TEST', publicIP: false }],
])('%s makes a Machine outdated: %s', (_, outdated, providerSpec, change) => {
  const story = new SetStory();
  story.apply(machineSet('pool', { providerSpec: providerSpec() }));
  story.settleSets();
  story.apply(machineSet('pool', { providerSpec: providerSpec(change), labels: { tier: 'new' } }));
  expect(isOutdated(story.members[0], story.set)).toBe(outdated);
});

it('replaces every Machine once for a new revision, as its preview says', () => {
  const { story } = rolling();
  story.converge();
  const before = uids(story.members);
  const manifest = pool('new', {}, { replicas: 4 });
  manifest.spec.template.metadata.annotations = { 'drover.dev/rollout-revision': '2' };
  story.apply(manifest);
  const preview = new DryRun(story.world, () => 'new').letAct(story.set.ref);
  expect({ ...preview, replace: uids(preview.replace) }).toEqual({
    create: 1,
    adopt: [],
    remove: [],
    replace: before,
  });
  story.converge();
  expect(uids(story.members).filter((uid) => !before.includes(uid))).toHaveLength(4);

  story.apply({ ...manifest, spec: { ...manifest.spec, replicas: 1 } });
  const { remove } = new DryRun(story.world, () => 'new').letAct(story.set.ref);
  story.settleSets();
  expect(uids(story.deleting)).toEqual(uids(remove));
  expect(remove).toHaveLength(3);
});

it.each([
  [{ strategy: 'rolling' }, 'must be "RollingUpdate" or "OnDelete", not "rolling"'],
  [{ 'max-surge': '-1' }, 'max-surge: must be a whole number'],
  [{ 'max-surge': '1.5' }, 'max-surge: must be a whole number'],
  [{ 'max-unavailable': '101%' }, 'a percentage from 0% to 100%'],
  [{ 'max-surge': '0%' }, 'cannot be 0 while'],
  [{ deadline: '600' }, 'must be a duration'],
  [{ maxSurge: '2' }, 'did you mean drover.dev/rollout-max-surge?'],
])('refuses %j', (limits, message) => {
  const story = new SetStory();
  expect(story.write(pool('old', limits)).errors).toContain(message);
  expect(story.set).toBeUndefined();
});

it.each([
  ['25%', '25%', 10, { surge: 3, unavailable: 2 }],
  ['0', '10%', 3, { surge: 0, unavailable: 1 }],
  ['2', '5', 0, { surge: 0, unavailable: 0 }],
])('reads %s and %s of %i', (surge, unavailable, replicas, expected) => {
  const annotations = options({ 'max-surge': surge, 'max-unavailable': unavailable });
  expect(rolloutLimits(annotations, replicas)).toMatchObject(expected);
});
