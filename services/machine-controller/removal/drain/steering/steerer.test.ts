import { expect, it } from 'vitest';
import { shunPatch } from '../../../../../libs/kube/steering.js';
import { loadOf } from '../../../../../libs/planner/loads.js';
import { meta, pod, requesting, surroundingsOf } from '../../../../../libs/scheduler/objects.fixture.js';
import { Steerer } from './steerer.js';

it('shuns only the rivals of a wave, though a crash has left the taint on its destination', async () => {
  const status = { allocatable: { cpu: '4', pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] };
  const nodes = ['old', 'home', 'rival'].map((name) => ({ metadata: meta(name), spec: {}, status }));
  const named = (name) => nodes.find(({ metadata }) => metadata.name === name);
  const shunned = () => nodes.flatMap(({ metadata, spec }) => (spec.taints?.length ? metadata.name : []));
  named('home').spec = shunPatch(named('home'), true, 0).spec;
  const pods = [pod({ nodeName: 'old', ...requesting({ cpu: '1' }) })];
  const seen = [];

  const request = async (method, path, { body }) =>
    method === 'PATCH'
      ? Object.assign(named(`${path}`.split('/').at(-1)), { spec: body.spec })
      : { metadata: {}, items: seen.length > 0 ? pods : [] };
  const steerer = new Steerer(
    { api: { request }, reread: async (name) => named(name), take: () => {} },
    { read: async () => ({ nodes: structuredClone(nodes), pods, surroundings: surroundingsOf() }) },
    { now: () => 0, sleep: async () => {} },
  );
  const route = { loads: new Map([['home', loadOf(pods)]]), isLeaving: () => false, priorityThreshold: 0 };
  const evict = async (leaving) => {
    seen.push(shunned());
    return { leaving, refusals: [] };
  };
  await steerer.evict('old', pods, route, evict, () => true);
  expect([seen, shunned()]).toEqual([[['rival']], []]);
});
