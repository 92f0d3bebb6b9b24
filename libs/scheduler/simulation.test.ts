import { describe, expect, test } from 'vitest';
import {
  awayFrom,
  HOSTNAME,
  host,
  meta,
  near,
  pod,
  requesting,
  required,
  spread,
  surroundingsOf,
  ZONE,
} from './objects.fixture.js';
import { Simulation } from './simulation.js';

const web = (spec = {}, metadata = {}) => pod(spec, { labels: { app: 'web' }, ...metadata });
const namespaces = [{ metadata: { name: 'other', labels: { team: 'blue' } } }];

function simulate(places, stock = {}) {
  const simulation = new Simulation(surroundingsOf({ namespaces, ...stock }));
  for (const [each, pods = []] of places) simulation.addHost(each, pods);
  return simulation;
}

/** The hosts that the pod fits. */
function fitting(places, candidate, stock = {}) {
  const simulation = simulate(places, stock);
  return places
    .map(([{ name }]) => name)
    .filter((name) => !simulation.whyNot(candidate, name))
    .join(' ');
}

describe('one host', () => {
  const taint = { key: 'gpu', value: 'yes', effect: 'NoSchedule' };
  const port = (more) => ({ containers: [{ name: 'main', ports: [{ hostPort: 80, ...more }] }] });
  const done = { ...pod(requesting({ cpu: '4' })), status: { phase: 'Succeeded' } };
  const PORTS = "node(s) didn't have free ports for the requested pod ports";

  test.each([
    ['an exact fit', {}, [pod(requesting({ cpu: '3' }))], requesting({ cpu: '1' }), undefined],
    [
      'a millicore more',
      {},
      [pod(requesting({ cpu: '3' }))],
      requesting({ cpu: '1001m' }),
      'Insufficient cpu',
    ],
    ['no request where there is too little', {}, [pod(requesting({ cpu: '5' }))], {}, undefined],
    ['the room of a finished pod', {}, [done], requesting({ cpu: '4' }), undefined],
    ['a missing GPU', {}, [], requesting({ 'nvidia.com/gpu': '1' }), 'Insufficient nvidia.com/gpu'],
    ['the pod limit', { allocatable: { pods: 1 } }, [pod()], {}, 'Too many pods'],
    ['a cordon', { unschedulable: true }, [], {}, 'node(s) were unschedulable'],
    ['a tolerated cordon', { unschedulable: true }, [], { tolerations: [{ operator: 'Exists' }] }, undefined],
    [
      'a tolerated taint',
      { taints: [taint] },
      [],
      { tolerations: [{ key: 'gpu', value: 'yes' }] },
      undefined,
    ],
    [
      'another value',
      { taints: [taint] },
      [],
      { tolerations: [{ key: 'gpu' }] },
      'node(s) had untolerated taint {gpu: yes}',
    ],
    ['a soft taint', { taints: [{ ...taint, effect: 'PreferNoSchedule' }] }, [], {}, undefined],
    ['a port taken on all addresses', {}, [pod(port({}))], port({ hostIP: '127.0.0.1' }), PORTS],
    [
      'a port taken on another address',
      {},
      [pod(port({ hostIP: '127.0.0.2' }))],
      port({ hostIP: '127.0.0.1' }),
      undefined,
    ],
    ['a port taken for another protocol', {}, [pod(port({ protocol: 'UDP' }))], port({}), undefined],
    ['the name of a removed node', {}, [], { nodeName: 'gone' }, undefined],
  ])('%s', (_, traits, residents, spec, reason) => {
    expect(simulate([[host('a', {}, traits), residents]]).whyNot(pod(spec), 'a')).toBe(reason);
  });
});

test.each([
  [[{ matchExpressions: [{ key: 'size', operator: 'In', values: ['9'] }] }], 'nine'],
  [[{ matchExpressions: [{ key: 'size', operator: 'NotIn', values: ['9'] }] }], 'ten text none'],
  [[{ matchExpressions: [{ key: 'size', operator: 'Gt', values: ['9'] }] }], 'ten'],
  [[{ matchExpressions: [{ key: 'size', operator: 'Lt', values: ['10'] }] }], 'nine'],
  [[{ matchExpressions: [{ key: 'size', operator: 'DoesNotExist' }] }], 'none'],
  [[{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }], ''],
  [[{}, { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['ten'] }] }], 'ten'],
])('node affinity %j', (nodeSelectorTerms, expected) => {
  const places = [
    [host('nine', { size: '9' })],
    [host('ten', { size: '10' })],
    [host('text', { size: '' })],
    [host('none')],
  ];
  expect(fitting(places, pod({ affinity: { nodeAffinity: required({ nodeSelectorTerms }) } }))).toBe(
    expected,
  );
});

describe('with a resident on a1', () => {
  const zoned = (resident) => [
    [host('a1', { [ZONE]: 'a' }), [resident]],
    [host('a2', { [ZONE]: 'a' })],
    [host('b', { [ZONE]: 'b' }, { taints: [{ key: 'soft', effect: 'PreferNoSchedule' }] })],
    [host('bare')],
  ];
  const foreign = web({}, { namespace: 'other' });
  const versioned = (version, spec = {}) => web(spec, { labels: { app: 'web', version } });
  const onlyA = { nodeSelector: { [ZONE]: 'a' } };

  test.each([
    ['affinity', web(), pod(near('web', ZONE)), 'a1 a2'],
    ['affinity to nobody', pod(), pod(near('web', ZONE)), ''],
    ['the first of its kind', pod(), web(near('web', ZONE)), 'a1 a2 b'],
    ['affinity stays in its namespace', foreign, pod(near('web', ZONE)), ''],
    ['listed namespaces', foreign, pod(near('web', ZONE, { namespaces: ['other'] })), 'a1 a2'],
    [
      'selected namespaces',
      foreign,
      pod(near('web', HOSTNAME, { namespaceSelector: { matchLabels: { team: 'blue' } } })),
      'a1',
    ],
    ['anti-affinity', web(), pod(awayFrom('web', ZONE)), 'b bare'],
    ["the resident's anti-affinity", pod(awayFrom('web', ZONE)), web(), 'b bare'],
    ['spread', web(), web(spread('web', ZONE)), 'b'],
    ['spread with more skew', web(), web(spread('web', ZONE, { maxSkew: 2 })), 'a1 a2 b'],
    [
      'spread passes over a terminating pod',
      web({}, { deletionTimestamp: 'now' }),
      web(spread('web', ZONE)),
      'a1 a2 b',
    ],
    ['spread within the chosen nodes', web(), web({ ...onlyA, ...spread('web', ZONE) }), 'a1 a2'],
    [
      'spread over all nodes',
      web(),
      web({ ...onlyA, ...spread('web', ZONE, { nodeAffinityPolicy: 'Ignore' }) }),
      '',
    ],
    ['spread over too few domains', web(), web({ ...onlyA, ...spread('web', ZONE, { minDomains: 2 }) }), ''],
    [
      'spread by version',
      versioned('1'),
      versioned('2', spread('web', ZONE, { matchLabelKeys: ['version'] })),
      'a1 a2 b',
    ],
  ])('%s', (_, resident, candidate, expected) => {
    expect(fitting(zoned(resident), candidate)).toBe(expected);
  });
});

test.each([
  ['Ignore', ''],
  ['Honor', 'a'],
])('a spread whose nodeTaintsPolicy is %s', (nodeTaintsPolicy, expected) => {
  const places = [[host('a'), [web()]], [host('b', {}, { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })]];
  expect(fitting(places, web(spread('web', HOSTNAME, { nodeTaintsPolicy })))).toBe(expected);
});

describe('volumes', () => {
  const places = [[host('a', { [ZONE]: 'a' })], [host('b', { [ZONE]: 'b' })], [host('bare')]];
  const inB = { key: ZONE, operator: 'In', values: ['b'] };
  const volumes = [
    {
      metadata: meta('pinned'),
      spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [inB] }] } } },
    },
    {
      metadata: { ...meta('labelled'), labels: { 'failure-domain.beta.kubernetes.io/zone': 'a__c' } },
      spec: {},
    },
  ];
  const classes = [
    {
      metadata: meta('late'),
      volumeBindingMode: 'WaitForFirstConsumer',
      allowedTopologies: [{ matchLabelExpressions: [inB] }],
    },
    { metadata: meta('now'), volumeBindingMode: 'Immediate' },
  ];
  const bound = { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } };
  const named = { persistentVolumeClaim: { claimName: 'db-data' } };
  const ownedBy = (uid) => ({ ...bound, ownerReferences: [{ uid }] });

  test.each([
    ['node affinity', named, bound, { volumeName: 'pinned' }, 'b'],
    ['zone labels', named, bound, { volumeName: 'labelled' }, 'a bare'],
    ['an ephemeral volume', { ephemeral: {} }, ownedBy('uid-db'), { volumeName: 'pinned' }, 'b'],
    [
      "an earlier namesake's ephemeral volume",
      { ephemeral: {} },
      ownedBy('old'),
      { volumeName: 'pinned' },
      '',
    ],
    ['allowed topologies', named, {}, { storageClassName: 'late' }, 'b'],
    [
      'a node already selected',
      named,
      { annotations: { 'volume.kubernetes.io/selected-node': 'a' } },
      { storageClassName: 'late' },
      '',
    ],
    ['an unbound immediate claim', named, {}, { storageClassName: 'now' }, ''],
    [
      'a claim that is being deleted',
      named,
      { ...bound, deletionTimestamp: 'now' },
      { volumeName: 'pinned' },
      '',
    ],
    ['a missing claim', named, { name: 'another' }, {}, ''],
  ])('%s', (_, source, metadata, spec, expected) => {
    const claims = [{ metadata: { ...meta('db-data', 'shop'), ...metadata }, spec }];
    const db = pod({ volumes: [{ name: 'data', ...source }] }, { name: 'db' });
    expect(fitting(places, db, { claims, volumes, classes })).toBe(expected);
  });
});

test('an attempt that throws is undone, with the attempts that it kept', () => {
  const simulation = simulate([[host('a'), [web()]]]);
  const work = () => {
    simulation.attempt(
      () => simulation.removeHost('a'),
      () => true,
    );
    simulation.addHost(host('b'), []);
    simulation.place(web(), 'a');
  };
  expect(() => simulation.attempt(work, () => true)).toThrow('the simulation has no host "a"');
  expect([simulation.podsOn('a').length, simulation.hasHost('b')]).toEqual([1, false]);
});

test('a name serves one host', () => {
  expect(() => simulate([[host('a')], [host('a')]])).toThrow('already has a host "a"');
});
