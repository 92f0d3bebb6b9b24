import { expect, it } from 'vitest';
import { holdAnnotation, shunPatch } from '../../../../../libs/kube/steering.js';
import { Fleet } from '../../../../../libs/model/fleet/fleet.js';
import { meta } from '../../../../../libs/scheduler/objects.fixture.js';
import { decideSteeringExpiry } from './expiry.js';

const OWN = { key: 'dedicated', effect: 'NoSchedule' };
const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

const decide = (node, now) =>
  decideSteeringExpiry({ fleet: new Fleet(), now, cluster: { fresh: true, nodes: () => [node] } });
const held = (conditions, taints = [OWN, CORDON]) => ({
  metadata: { ...meta('new'), annotations: holdAnnotation(0) },
  spec: { unschedulable: true, taints },
  status: { conditions },
});

it('opens a held Node 30 s after it turned ready, or after three minutes', () => {
  const ready = held([{ type: 'Ready', status: 'True', lastTransitionTime: new Date(10_000).toISOString() }]);
  expect(decide(ready, 39_000)).toEqual({ wakeAt: 40_000 });
  expect(decide(ready, 40_000).effects[0].patch).toMatchObject({
    metadata: { annotations: { 'drover.dev/held-until': null } },
    spec: { unschedulable: false, taints: [OWN] },
  });
  expect(decide(held([]), 40_000)).toEqual({ wakeAt: 180_000 });
});

it('forgets the hold of a Node that someone has uncordoned, so that their next cordon stays', () => {
  const opened = { ...held([]), spec: { taints: [OWN] } };
  expect(decide(opened, 1000).effects.map(({ patch }) => patch)).toEqual([
    { metadata: { uid: opened.metadata.uid, annotations: { 'drover.dev/held-until': null } } },
  ]);
  expect(decide({ ...held([]), metadata: meta('new') }, 1e9)).toEqual({});
});

it('leaves the cordon on a held Node that is being emptied', () => {
  expect(decide(held([], [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }]), 1e9)).toEqual(
    {},
  );
});

it('takes off a steering taint that was left on, and no other', () => {
  const plain = { metadata: meta('rival'), spec: { taints: [OWN] }, status: {} };
  const node = { ...plain, spec: shunPatch(plain, true, 0).spec };
  expect(decide(node, 1000)).toEqual({ wakeAt: 120_000 });
  expect(decide(node, 120_000).effects[0].patch.spec).toEqual({ taints: [OWN] });
});
