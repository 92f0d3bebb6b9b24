import { expect, it } from 'vitest';
import { KubeError } from '../../../../libs/kube/api.js';
import { event } from '../../../../libs/model/common/events.js';
import { meta, surroundingsOf } from '../../../../libs/scheduler/objects.fixture.js';
import { machine } from '../../../../test/support/manifests.js';
import { ClusterStory } from '../../cluster/nodes.fixture.js';
import { LayoutReader } from './layout.js';
import { strandedOn } from './room.js';

const pod = (name, nodeName, cpu, { owner = 'ReplicaSet', ...spec } = {}) => ({
  metadata: {
    name,
    namespace: 'shop',
    ownerReferences: owner ? [{ kind: owner, name, controller: true }] : [],
  },
  spec: { nodeName, containers: [{ resources: { requests: { cpu } } }], ...spec },
  status: { phase: nodeName ? 'Running' : 'Pending' },
});

/** `old` and `other` are cordoned, and `new` has two cores. */
function stranded(pods, { otherStage = 'DRAIN_STAGE_CORDONED', forSavings = false, ...given } = {}) {
  const story = new ClusterStory();
  const status = { allocatable: { cpu: '2', memory: '8Gi', pods: '110' } };
  const [, other] = ['old', 'other', 'new'].map((name) => story.run(story.apply(machine(name)), { status }));
  for (const name of ['old', 'other']) story.putNode(name, { spec: { unschedulable: true } });
  story.commit(other, [event('drainProgressed', { stage: otherStage, message: '' })]);
  const layout = { nodes: story.cluster.nodes(), pods, surroundings: surroundingsOf(), ...given };
  return strandedOn('old', layout, { priorityThreshold: 0, forSavings }, story.fleet)?.pod.metadata.name;
}

const web = pod('web', 'old', '1500m');

it.each([
  ['fits on a Node that stays', [], {}, undefined],
  ['does not fit beside a resident', [pod('db', 'new', '1')], {}, 'web'],
  ['displaces a pod that only fills room', [pod('filler', 'new', '1', { priority: -1 })], {}, undefined],
  ['comes after a pod that is about to be scheduled', [pod('next', undefined, '1')], {}, 'web'],
  [
    'comes after a drain that is evicting',
    [pod('db', 'other', '1')],
    { otherStage: 'DRAIN_STAGE_PODS' },
    'web',
  ],
  ['does not come after a drain that is still checking', [pod('db', 'other', '1')], {}, undefined],
  [
    'shares no room with a pod that nothing makes again',
    [pod('bare', 'old', '1', { owner: '' })],
    {},
    undefined,
  ],
  ["shares no room with a DaemonSet's", [pod('logs', 'old', '1', { owner: 'DaemonSet' })], {}, undefined],
])('a pod %s', (_, others, options, expected) => {
  expect(stranded([web, ...others], options)).toBe(expected);
});

it('a pod that tolerates the cordon needs room elsewhere, and keeps a Node that would only save money', () => {
  const limpet = pod('limpet', 'old', '1500m', { tolerations: [{ operator: 'Exists' }] });
  expect(stranded([limpet])).toBeUndefined();
  expect(stranded([limpet], { forSavings: true })).toBe('limpet');
  expect(stranded([limpet, pod('db', 'new', '1'), pod('cache', 'other', '1')])).toBe('limpet');
});

const store = (name, nodeName) =>
  pod(name, nodeName, '100m', { volumes: [{ name: 'data', awsElasticBlockStore: { volumeID: name } }] });

it.each([
  [1, 'db'],
  [2, undefined],
])('a Node that attaches %i volumes, and has one, strands %s', (count, expected) => {
  const drivers = [{ name: 'ebs.csi.aws.com', allocatable: { count } }];
  const surroundings = surroundingsOf({ csiNodes: [{ metadata: meta('new'), spec: { drivers } }] });
  expect(stranded([store('db', 'old'), store('queue', 'new')], { surroundings })).toBe(expected);
});

it('without the right to read storage, only a pod with a volume holds a drain', async () => {
  const request = async (_method, path) => {
    if (/\/(nodes|pods)$/.test(path)) return { metadata: {}, items: [] };
    throw new KubeError(403, { message: `${path} is forbidden` });
  };
  const { surroundings, forbidden } = await new LayoutReader({ request }).read();
  expect(stranded([web, store('queue', 'new')], { surroundings, forbidden })).toBeUndefined();
  expect(() => stranded([store('db', 'old')], { surroundings, forbidden })).toThrow('is forbidden');
});
