import { beforeEach, describe, expect, it } from 'vitest';
import { CLUSTER } from '../../../../libs/model/cluster/state.js';
import { event } from '../../../../libs/model/common/events.js';
import { machine } from '../../../../test/support/manifests.js';
import { ClusterStory } from '../../cluster/nodes.fixture.js';
import { NO_CLUSTER_VIEW } from '../../shell/cluster-view.js';
import { policy, types } from '../../shell/story.fixture.js';
import { decideTurn } from '../turns.js';
import { onNoNode } from './decide.js';
import { gracePeriodOf, planEvictions } from './pods.js';
import { onDrainPass } from './progress.js';

let story: ClusterStory;

beforeEach(() => {
  story = new ClusterStory();
});

const effectsOf = (ref) => (story.settle(ref).effects ?? []).filter((effect) => effect !== 'syncNode');
const pass = (ref, found = {}) =>
  story.commit(
    ref,
    onDrainPass(
      story.machine(ref),
      { node: story.cluster.node(ref.name), leaving: [], refusals: [], volumes: [], ...found },
      story.world,
    ),
  );
const held = { refusals: [{ cause: 'DRAIN_CAUSE_BUDGET', message: 'pod a/b: budget' }] };

function deleting(name = 'm', options = {}, node = {}) {
  const ref = story.run(story.apply(machine(name, options)), node);
  story.delete(ref);
  story.now += 1;
  return ref;
}

it('drains, terminates, deletes the Node, and only then removes the Machine', () => {
  const ref = deleting();
  expect(effectsOf(ref)).toEqual(['drain']);
  expect(types(pass(ref, { leaving: ['a/b'] }))).toEqual(['drainProgressed']);
  expect(effectsOf(ref)).toEqual([]);
  pass(ref);
  expect(effectsOf(ref)).toEqual(['terminate']);
  story.commit(ref, [event('terminationAccepted', { lifecycle: 'LIFECYCLE_GONE', state: 'terminated' })]);
  expect(effectsOf(ref)).toEqual(['deleteNode']);
  story.putNode('m', { metadata: { deletionTimestamp: 'held by a finalizer' } });
  story.commit(ref, [event('nodeDeleted', {})]);
  story.settle(ref);
  expect(story.machine(ref)).toBeUndefined();
});

it.each([
  ['a pre-drain hook holds it', {}, []],
  [
    'the annotation skips it, and its hook',
    { 'machine.openshift.io/exclude-node-draining': '' },
    ['terminate'],
  ],
])('%s', (_, annotations, effects) => {
  const ref = deleting('m', {
    annotations,
    spec: { lifecycleHooks: { preDrain: [{ name: 'hold', owner: 'test' }] } },
  });
  expect(effectsOf(ref)).toEqual(effects);
});

describe('without a view of the cluster (P6)', () => {
  it('even a Machine that was never linked waits', () => {
    const ref = story.apply(machine('m'));
    story.provision(ref);
    story.contact({ type: 'lost', message: 'refused' });
    story.delete(ref);
    expect(effectsOf(ref)).toEqual([]);
    expect(onNoNode(story.machine(ref), story.world)).toEqual([]);
    expect(story.machine(ref).drain.message).toMatch(/cannot be reached/);
    story.contact({ type: 'reached', uid: 'ours' });
    expect(effectsOf(ref)).toEqual(['drain']);
    expect(types(onNoNode(story.machine(ref), story.world))).toEqual(['drainFinished']);
  });

  it("a replica that is cut off does not cut short the wait for another's next pass", () => {
    const ref = deleting();
    pass(ref, held);
    const { retryAt } = story.machine(ref).drain;
    story.fresh = false;
    story.contact({ type: 'lost', message: 'refused' });
    story.settle(ref);
    expect(story.machine(ref).drain.retryAt).toBe(retryAt);
    story.now = retryAt;
    story.settle(ref);
    expect(story.machine(ref).drain.message).toMatch(/cannot be reached/);
  });

  it('a linked Machine waits when Drover is started without its cluster', () => {
    const ref = deleting();
    story.cluster = NO_CLUSTER_VIEW;
    expect(effectsOf(ref)).toEqual([]);
    expect(story.machine(ref).drain.message).toMatch(/No cluster is attached/);
  });
});

describe('a budget', () => {
  it.each([
    ['holds while the instance runs', 'Unknown', 'LIFECYCLE_RUNNING', 'drainBlocked'],
    ['holds while the instance cannot be read', 'Unknown', undefined, 'drainBlocked'],
    ['holds while the Node is ready', 'True', 'LIFECYCLE_STOPPED', 'drainBlocked'],
    ['gives way to a stopped instance', 'Unknown', 'LIFECYCLE_STOPPED', 'drainFinished'],
  ])('%s', (_, Ready, lifecycle, outcome) => {
    const ref = deleting('m', {}, { conditions: { Ready } });
    expect(types(pass(ref, { ...held, lifecycle }))).toEqual(['drainBlocked']);
    story.now += policy.pendingRequeue;
    expect(types(pass(ref, { ...held, lifecycle }))).toEqual([outcome]);
  });

  it('is tried less often the longer it holds', () => {
    const ref = deleting();
    const delays = Array.from({ length: 7 }, () => (pass(ref, held)[0].value.retryAt - story.now) / 1000);
    expect(delays).toEqual([1, 2, 4, 8, 16, 20, 20]);
  });
});

it('waits for volumes for a bounded time', () => {
  const ref = deleting();
  const attached = { volumes: ['vol-1'] };
  pass(ref, attached);
  story.now += policy.volumeDetachTimeout - 1;
  expect(pass(ref, attached)[0].value.message).toBe('Waiting for volumes to detach: vol-1');
  story.now += 1;
  expect(types(pass(ref, attached))).toEqual(['drainFinished']);
});

it('ends at its timeout, which does not run while it is queued', () => {
  const ref = deleting('m', { annotations: { 'drover.dev/drain-timeout': '10m' } });
  story.contact({ type: 'lost', message: 'refused' });
  effectsOf(ref);
  story.now += 3_600_000;
  story.contact({ type: 'reached', uid: 'ours' });
  pass(ref, held);
  story.now += 600_000 - 1;
  expect(effectsOf(ref)).toEqual(['drain']);
  story.now += 1;
  expect(effectsOf(ref)).toEqual(['terminate']);
});

describe('control plane Nodes', () => {
  const node = { metadata: { labels: { 'node-role.kubernetes.io/control-plane': '' } } };
  const master = (name) => {
    const ref = deleting(name, { annotations: { 'drover.dev/allow-quorum-loss': 'true' } }, node);
    story.step(ref);
    return ref;
  };
  const grant = () => story.commit(CLUSTER, decideTurn(story.world).events ?? []);

  it('drain one at a time, until the Machine is gone, and hold up no worker', () => {
    const refs = [master('a'), master('b'), deleting('worker')];
    grant();
    expect(grant()).toEqual([]);
    expect(refs.map(effectsOf)).toEqual([['drain'], [], ['drain']]);
    pass(refs[0]);
    expect(grant()).toEqual([]);
    story.commit(refs[0], [event('objectRemoved', { instanceReleased: false })]);
    grant();
    expect(effectsOf(refs[1])).toEqual(['drain']);
  });

  it('wait while another is cordoned', () => {
    const ref = master('a');
    story.putNode('in-maintenance', { ...node, spec: { unschedulable: true } });
    expect(grant()).toEqual([]);
    story.putNode('in-maintenance', { spec: { unschedulable: false } });
    grant();
    expect(effectsOf(ref)).toEqual(['drain']);
  });
});

it.each([
  ['True', ['ending'], undefined],
  ['Unknown', [], 1],
])('with Ready=%s, evicts all but DaemonSet and mirror pods', (Ready, ending, gracePeriodSeconds) => {
  const pod = (name, metadata = {}) => ({
    metadata: { name, creationTimestamp: '1970-01-01T00:00:05Z', ...metadata },
    spec: {},
    status: {},
  });
  const pods = [
    pod('bare'),
    pod('daemon', { ownerReferences: [{ kind: 'DaemonSet', controller: true }] }),
    pod('mirror', { annotations: { 'kubernetes.io/config.mirror': 'hash' } }),
    pod('ending', { deletionTimestamp: new Date(story.now - 5000).toISOString() }),
  ];
  const node = story.putNode('n', { conditions: { Ready } });
  expect(planEvictions(pods, node, { deletion: {} }, story.now)).toEqual({
    createdUntil: 5000,
    remaining: [pods[0]],
    evict: [pods[0]],
    ending: pods.filter(({ metadata }) => ending.includes(metadata.name)),
    staying: [pods[1], pods[2]],
  });
  expect(gracePeriodOf(pods[0], node, undefined)).toBe(gracePeriodSeconds);
});

it('evicts a pod that is annotated as an agent only once the others have ended', () => {
  const pod = (metadata) => ({
    metadata: { creationTimestamp: '1970-01-01T00:00:05Z', ...metadata },
    status: {},
  });
  const agent = pod({ annotations: { 'cluster-autoscaler.kubernetes.io/daemonset-pod': 'true' } });
  const ending = pod({ deletionTimestamp: new Date(story.now).toISOString() });
  const evicted = (pods) => planEvictions(pods, story.putNode('n'), {}, story.now).evict;
  expect([evicted([agent, ending]), evicted([agent])]).toEqual([[], [agent]]);
});

it('does not chase pods that come after the cordon, unless it has been lifted', () => {
  const ref = deleting();
  pass(ref, { leaving: ['a/first'], podsCreatedUntil: 5000 });
  const replacement = { metadata: { name: 'second', creationTimestamp: '1970-01-01T00:00:06Z' }, status: {} };
  const planOn = (spec) =>
    planEvictions([replacement], { ...story.cluster.node('m'), spec }, story.machine(ref), story.now);
  expect(planOn({ unschedulable: true })).toMatchObject({ evict: [], ending: [] });
  expect(planOn({})).toMatchObject({ evict: [replacement], createdUntil: 6000 });
});
