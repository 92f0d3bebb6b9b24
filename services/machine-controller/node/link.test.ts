import { beforeEach, describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { machineView } from '../../../libs/views/machine.js';
import { replicaCounts } from '../../../libs/views/machine-set.js';
import { clusterAutoscaler } from '../../../test/support/autoscaling.js';
import { machine, machineSet, SET_LABEL } from '../../../test/support/manifests.js';
import { isAnotherCluster } from '../cluster/decide.js';
import { ClusterStory } from '../cluster/nodes.fixture.js';
import { decideApply } from '../commands/decide.js';
import { adopt } from '../machine-set/adoption.js';
import { instance, types } from '../shell/story.fixture.js';
import { nodeOf } from './link.js';
import { nodePatch } from './sync.js';

let story: ClusterStory;

beforeEach(() => {
  story = new ClusterStory();
});

const addresses = [{ type: 'InternalIP', address: '10.0.0.7' }];
const observe = (ref, id, lifecycle, rest) =>
  story.commit(ref, [event('instanceObserved', { instance: instance(id, lifecycle, rest) })]);

function provisioned(name, id, rest = { addresses }, options = {}) {
  const ref = story.apply(machine(name, { labels: { [SET_LABEL]: 'pool' }, ...options }));
  story.provision(ref, id);
  observe(ref, id, 'RUNNING', rest);
  return ref;
}

function inSet(ref, spec = {}) {
  const set = story.apply(machineSet('pool', { spec }));
  story.commit(ref, adopt(story.fleet.machineSet(set), story.machine(ref), story.fleet));
  return set;
}

const linkedName = (ref) => nodeOf(story.machine(ref), story.world)?.metadata.name;

describe('linking', () => {
  it.each(['aws:///us-east-2a/i-1', 'aws:///i-1', 'aws:////i-1'])(
    'goes by the canonical form of %s',
    (providerID) => {
      const ref = provisioned('m', 'i-1');
      const { metadata } = story.putNode('any-name', { spec: { providerID } });
      expect(types(story.sync(ref))).toEqual(['nodeLinked', 'nodeReadinessChanged']);
      expect(machineView(story.fleet, story.machine(ref)).status).toMatchObject({
        phase: 'Running',
        nodeRef: { kind: 'Node', name: 'any-name', uid: metadata.uid },
      });
      expect(story.sync(ref)).toEqual([]);
    },
  );

  it('falls back to the address for a Node that names no VM', () => {
    const ref = provisioned('m', 'i-1');
    story.putNode('bare', { status: { addresses } });
    expect(linkedName(ref)).toBe('bare');
  });

  it.each([
    ['names another VM', { spec: { providerID: 'aws:///i-2' } }],
    ['is older than the Machine', { metadata: { creationTimestamp: '1970-01-01T00:00:00Z' } }],
  ])('does not go by a reused address on a Node that %s', (_, node) => {
    const ref = provisioned('m', 'i-1');
    story.putNode('other', { ...node, status: { addresses } });
    expect(linkedName(ref)).toBeUndefined();
  });

  it('links nothing where two Machines share the address, or two Nodes the id', () => {
    const refs = [provisioned('a', 'i-1'), provisioned('b', 'i-2')];
    story.putNode('bare', { status: { addresses } });
    expect(refs.map(linkedName)).toEqual([undefined, undefined]);
    for (const name of ['one', 'two']) story.putNode(name, { spec: { providerID: 'aws:///i-1' } });
    expect(linkedName(refs[0])).toBeUndefined();
  });

  it('keeps the link of a deleted Node, and follows one that registers again', () => {
    const ref = story.run(story.apply(machine('m')));
    const { spec } = story.cluster.node('m');
    story.removeNode('m');
    story.fresh = false;
    expect(story.sync(ref)).toEqual([]);
    story.fresh = true;
    expect(types(story.sync(ref))).toEqual(['nodeLost']);
    expect(machineView(story.fleet, story.machine(ref)).status.phase).toBe('Running');
    const again = story.putNode('m', { spec });
    story.sync(ref);
    expect(story.machine(ref).node).toMatchObject({ uid: again.metadata.uid, exists: true, ready: true });
  });
});

describe('the time at which a Node became ready', () => {
  function sees(ref, time: number) {
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: new Date(time).toISOString() }];
    story.putNode('n', { spec: { providerID: 'aws:///i-1' }, status: { conditions } });
    return types(story.sync(ref));
  }

  it('settles on the later one where two replicas have dated it differently', () => {
    const ref = provisioned('m', 'i-1');
    const [first, second] = [story.now - 5000, story.now];
    sees(ref, first);
    expect(sees(ref, second)).toEqual(['nodeReadinessChanged']);
    expect([sees(ref, first), sees(ref, second)]).toEqual([[], []]);
    expect(story.machine(ref).node.readinessSince).toBe(second);
  });

  it('is left to the timekeeper where a replica whose clock is ahead has dated it', () => {
    const ref = provisioned('m', 'i-1');
    sees(ref, story.now + 3_600_000);
    expect(sees(ref, story.now)).toEqual([]);
  });
});

it('a Machine is available once its Node has been ready for minReadySeconds', () => {
  const ref = provisioned('m', 'i-1');
  const set = inSet(ref, { minReadySeconds: 30 });
  const counts = () => replicaCounts(story.fleet, story.fleet.machineSet(set));
  story.putNode('n', { spec: { providerID: 'aws:///i-1' } });
  story.sync(ref);
  expect(story.settle(ref).wakeAt).toBe(story.now + 30_000);
  expect(counts()).toMatchObject({ readyReplicas: 1, availableReplicas: undefined });
  story.now += 30_000;
  story.settle(ref);
  expect(counts()).toMatchObject({ readyReplicas: 1, availableReplicas: 1 });
  story.putNode('n', { conditions: { Ready: 'Unknown' } });
  story.sync(ref);
  expect(counts()).toMatchObject({ readyReplicas: undefined, availableReplicas: undefined });
});

it.each([
  ['node.cilium.io/agent-not-ready', []],
  ['startup-taint.cluster-autoscaler.kubernetes.io/cni', []],
  ['example.com/warming', ['example.com/warming']],
])('the startup taint %s is put on a new Node once, and is not put back', (key, startupTaints) => {
  const autoscaler = { kind: 'ClusterAutoscaler', namespace: '', name: 'default', uid: 'default' };
  story.commit(
    autoscaler,
    decideApply(clusterAutoscaler({ startupTaints }), autoscaler, true, story.world).events,
  );
  const taints = [
    { key, effect: 'NoSchedule' },
    { key: 'dedicated', effect: 'NoSchedule' },
  ];
  const ref = provisioned('m', 'i-1', {}, { spec: { taints } });
  const given = (age, annotations = {}) => {
    const metadata = { annotations, creationTimestamp: new Date(story.now - age).toISOString() };
    return nodePatch(story.machine(ref), story.putNode('n', { metadata }), story.world).spec.taints;
  };
  expect(given(0)).toEqual(taints);
  expect(given(0, { 'machine.openshift.io/machine': 'openshift-machine-api/m' })).toEqual([taints[1]]);
  expect(given(600_000)).toEqual([taints[1]]);
});

it.each([
  ['a new Node that came with it', true, 0, 0],
  ['a new Node that did not', false, 0, 1],
  ['an old Node', true, 900_000, 5],
])('a taint of unknown name that is taken off %s, five times', (_, registered, wait, putBack) => {
  const taints = [{ key: 'example.com/warming', effect: 'NoSchedule' }];
  const ref = provisioned('m', 'i-1', {}, { spec: { taints } });
  const sync = (on) => {
    const node = story.putNode('n', { spec: { taints: on } });
    const { metadata, spec } = nodePatch(story.machine(ref), node, story.world) ?? {};
    const annotations = { ...node.metadata.annotations, ...metadata?.annotations };
    const patched = story.putNode('n', { metadata: { annotations }, spec });
    expect(nodePatch(story.machine(ref), patched, story.world)).toBeUndefined();
    return patched.spec.taints.length;
  };
  expect(sync(registered ? taints : [])).toBe(1);
  story.now += wait;
  expect([1, 2, 3, 4, 5].filter(() => sync([]))).toHaveLength(putBack);
  story.now += 3_600_000;
  expect(sync([])).toBe(wait ? 1 : 0);
});

it('the taints that a Node has before it is first ready are noted on it, and later ones are not', () => {
  const ref = provisioned('m', 'i-1');
  const noted = 'drover.dev/registered-taints';
  const patchOf = (keys, annotations, status) => {
    const taints = keys.map((key) => ({ key, effect: 'NoSchedule' }));
    const node = story.putNode('n', { metadata: { annotations }, spec: { taints } });
    return nodePatch(
      story.machine(ref),
      { ...node, status: { conditions: [{ type: 'Ready', status }] } },
      story.world,
    );
  };
  const { annotations } = patchOf(['os', 'node.kubernetes.io/not-ready'], {}, 'True').metadata;
  expect(annotations[noted]).toBe('os');
  expect(patchOf(['late'], annotations, 'False').metadata.annotations).toEqual({ [noted]: 'os,late' });
  expect(patchOf(['late'], annotations, 'True')).toBeUndefined();
});

it("a Node gains its Machine's labels, annotations and taints, and loses nothing", () => {
  const taints = [
    { key: 'kept', value: 'new', effect: 'NoSchedule' },
    { key: 'added', effect: 'NoExecute' },
  ];
  const spec = { taints, metadata: { labels: { same: 'x', changed: 'new' }, annotations: { note: 'n' } } };
  const ref = provisioned('m', 'i-1', { interruptible: true }, { spec });
  const present = { key: 'kept', value: 'old', effect: 'NoSchedule' };
  const node = story.putNode('n', {
    metadata: { labels: { same: 'x', changed: 'old', own: 'y' } },
    spec: { taints: [present] },
  });
  expect(nodePatch(story.machine(ref), node, story.world)).toEqual({
    metadata: {
      uid: node.metadata.uid,
      resourceVersion: '7',
      labels: { changed: 'new', 'machine.openshift.io/interruptible-instance': '' },
      annotations: {
        note: 'n',
        'machine.openshift.io/machine': 'openshift-machine-api/m',
        'drover.dev/watched-taints': 'kept',
      },
    },
    spec: { taints: [present, taints[1]] },
  });
  expect(
    nodePatch(
      story.machine(ref),
      story.putNode('n', { metadata: { deletionTimestamp: 'now' } }),
      story.world,
    ),
  ).toBeUndefined();
});

describe('spot', () => {
  it.each([
    [true, true],
    [false, false],
  ])('a Terminating Node deletes a spot Machine (in a set: %s)', (owned, deleted) => {
    const ref = provisioned('m', 'i-1', { interruptible: true });
    if (owned) inSet(ref);
    story.putNode('n', { spec: { providerID: 'aws:///i-1' }, conditions: { Terminating: 'True' } });
    story.sync(ref);
    expect(types(story.step(ref)).includes('deletionRequested')).toBe(deleted);
  });

  it.each([
    [true, ['interruptionNoticed', 'deletionRequested']],
    [false, ['machineFailed']],
  ])('an instance that ended (reclaimed: %s)', (reclaimed, expected) => {
    const ref = provisioned('m', 'i-1', { interruptible: true });
    inSet(ref);
    observe(ref, 'i-1', 'GONE', { interruptible: true, reclaimed });
    expect(types(story.step(ref))).toEqual(expected);
  });
});

it("another cluster is believed only if it has one of the Machines' Nodes", () => {
  expect(isAnotherCluster('theirs', [], story.fleet)).toBe(false);
  story.run(story.apply(machine('m')));
  const stranger = story.putNode('stranger', { spec: { providerID: 'aws:///i-999' } });
  expect(isAnotherCluster('ours', [], story.fleet)).toBe(false);
  expect(isAnotherCluster('theirs', [stranger], story.fleet)).toBe(true);
  expect(isAnotherCluster('rebuilt', story.cluster.nodes(), story.fleet)).toBe(false);
});
