// Attach limits, and the constraints that keep a Node because they cannot be judged.
import { describe, expect, test } from 'vitest';
import { meta, surroundingsOf } from '../../libs/scheduler/objects.fixture.js';
import { MINUTE, ScalingStory } from './story.fixture.js';

const DRIVER = 'ebs.csi.aws.com';
const BOUND = { 'pv.kubernetes.io/bind-completed': 'yes' };

class VolumeStory extends ScalingStory {
  stock = {
    claims: [],
    volumes: [],
    csiNodes: [],
    classes: [{ metadata: meta('disks'), provisioner: DRIVER, volumeBindingMode: 'WaitForFirstConsumer' }],
  };

  joinAllowing(set, count) {
    const names = this.join(set);
    for (const name of names)
      this.stock.csiNodes.push({
        metadata: meta(name),
        spec: { drivers: [{ name: DRIVER, allocatable: { count } }] },
      });
    this.surroundings = surroundingsOf(this.stock);
    return names;
  }

  addClaim(name, bound, ownerReferences = undefined) {
    const metadata = { ...meta(name, 'shop'), annotations: bound ? BOUND : {}, ownerReferences };
    this.stock.claims.push({
      metadata,
      spec: { storageClassName: 'disks', volumeName: bound ? name : undefined },
    });
    this.stock.volumes.push({ metadata: meta(name), spec: { csi: { driver: DRIVER, volumeHandle: name } } });
    this.surroundings = surroundingsOf(this.stock);
  }

  /** Each with a volume of its own, unless `claim` names one. */
  addUsers(count, { on = undefined, claim = undefined } = {}) {
    for (let index = 0; index < count; index++) {
      const claimName = claim ?? `data-${this.stock.claims.length}`;
      this.addClaim(claimName, on !== undefined);
      this.addPods(1, 0.1, {
        on,
        spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] },
      });
    }
  }
}

test.each([
  ['their own', undefined, 2],
  ['one shared', 'shared', 1],
])('two Nodes that allow two volumes, with four pods that have %s', (_, claim, a) => {
  const story = new VolumeStory();
  story.addSet('a', { replicas: 2 });
  for (const on of story.joinAllowing('a', 2)) story.addUsers(2, { on, claim });
  for (const minutes of [0, 10, 1]) story.after(minutes * MINUTE);
  expect(story.replicas()).toEqual({ a });
});

describe('five pods with a volume each get three Nodes that allow two', () => {
  const resizes = (story) => story.recorded('resizeOrdered').map(({ to }) => to);

  test('in two steps, if nothing tells the limit before the first Node', () => {
    const story = new VolumeStory();
    story.addSet('a');
    story.addUsers(5);
    story.after();
    story.joinAllowing('a', 2);
    story.after();
    expect(resizes(story)).toEqual([1, 3]);
  });

  test('at once, from the annotation', () => {
    const story = new VolumeStory();
    story.addSet('a', {
      annotations: { 'capacity.cluster-autoscaler.kubernetes.io/csi-driver': `x=y, ${DRIVER}=2` },
    });
    story.addUsers(5);
    story.after();
    expect(resizes(story)).toEqual([3]);
  });

  test("at once, from another set's Node of the same instance type", () => {
    const story = new VolumeStory();
    story.addSet('a');
    story.addSet('other', { replicas: 1, max: 1, zone: 'b' });
    story.addUsers(2, { on: story.joinAllowing('other', 2)[0] });
    story.addUsers(5);
    story.after();
    expect(resizes(story)).toEqual([3]);
  });

  test('at once, from the log, and a Node whose driver is late does not make it forget', () => {
    const story = new VolumeStory();
    story.addSet('a', { replicas: 1 });
    story.joinAllowing('a', 2);
    for (const minutes of [0, 10, 1]) story.after(minutes * MINUTE);
    story.addUsers(5);
    story.after();
    story.join('a');
    story.after();
    expect(resizes(story)).toEqual([0, 3]);
    expect(story.recorded('nodeShapeLearned')).toMatchObject([{ volumeLimits: { [DRIVER]: 2 } }]);
  });
});

test('without the right to read attach limits, only Nodes whose pods have volumes stay', () => {
  const story = new VolumeStory();
  story.blindToDrivers = true;
  story.addSet('a', { replicas: 3 });
  const [first, second, third] = story.join('a');
  for (const on of [first, second]) story.addUsers(1, { on });
  story.addPods(1, 0.1, { on: third });
  for (const minutes of [0, 10, 1, 20, 1]) story.after(minutes * MINUTE);
  expect(story.nodeNames('a').sort()).toEqual([first, second].sort());
  expect(story.verdictOn(first).detail).toContain('may not list CSINodes');
});

test("a pod waits for the disk driver's label on the Node that was bought for its volume", () => {
  const story = new VolumeStory();
  const key = 'topology.ebs.csi.aws.com/zone';
  story.addSet('a');
  story.addSet('b', { cpus: 8 });
  story.addClaim('data', true);
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'Exists' }] }];
  story.stock.volumes[0].spec.nodeAffinity = { required: { nodeSelectorTerms } };
  story.addPods(1, 1, {
    spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
  });
  story.after();
  const [name] = story.join('a');
  const { [key]: _, ...labels } = story.node(name).metadata.labels;
  story.patchNode(name, { metadata: { labels } });
  for (const minutes of [0, 2, 2]) story.after(minutes * MINUTE);
  expect(story.replicas()).toEqual({ a: 1, b: 0 });
  story.after(MINUTE);
  expect(story.replicas()).toEqual({ a: 1, b: 1 });
});

const ephemeral = { volumes: [{ name: 'data', ephemeral: {} }] };

test.each([
  [{ schedulerName: 'volcano' }, true, 'is placed by another scheduler, volcano'],
  [{ resourceClaims: [{ name: 'gpu' }] }, true, 'has the resource claim gpu'],
  [ephemeral, true, `needs storage capacity from ${DRIVER} for a new volume`],
  [ephemeral, false, undefined],
  [{ schedulerName: 'default-scheduler' }, true, undefined],
  [{ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'odd-data' } }] }, true, undefined],
])('a pod with %j, where capacity is tracked: %s, keeps its Node because it %s', (spec, tracked, reason) => {
  const story = new VolumeStory();
  story.tracksCapacity = () => tracked;
  story.addSet('a', { replicas: 2 });
  const [idle, busy] = story.join('a');
  story.addPods(1, 2, { on: busy });
  const metadata = { name: 'odd', annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' } };
  const [pod] = story.addPods(1, 0.1, { on: idle, spec, metadata });
  story.addClaim('odd-data', true, [{ uid: pod.metadata.uid }]);
  for (const minutes of [0, 10, 1]) story.after(minutes * MINUTE);
  expect([story.replicas(), story.verdictOn(idle)?.detail]).toEqual(
    reason
      ? [{ a: 2 }, `pod shop/odd ${reason}, so Drover cannot tell whether it would run elsewhere`]
      : [{ a: 1 }, undefined],
  );
});
