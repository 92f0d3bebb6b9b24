import { expect, test } from 'vitest';
import { pod } from './objects.fixture.js';
import { requestsOf, resourcesOf } from './resources.js';

const cores = (cpu, more = {}) => ({ name: 'main', resources: { requests: { cpu } }, ...more });
const sidecar = (cpu) => cores(cpu, { name: 'sidecar', restartPolicy: 'Always' });

test('amounts are whole and rounded up, with CPU in millicores', () => {
  expect(resourcesOf({ cpu: '0.07', memory: '1.5', pods: '0', odd: 'many' })).toEqual({
    cpu: 70,
    memory: 2,
    pods: 0,
  });
  expect(resourcesOf({ cpu: '1n' })).toEqual({ cpu: 1 });
  expect(resourcesOf(undefined)).toEqual({});
});

test.each([
  ['containers add up', { containers: [cores('1'), cores('500m')] }, 1500],
  [
    'the largest init container counts alone',
    { containers: [cores('1')], initContainers: [cores('2'), cores('3')] },
    3000,
  ],
  ['a sidecar adds to the containers', { containers: [cores('2')], initContainers: [sidecar('1')] }, 3000],
  [
    'a sidecar adds to later init containers',
    { containers: [cores('1')], initContainers: [sidecar('1'), cores('3')] },
    4000,
  ],
  ['but not to earlier ones', { containers: [cores('1')], initContainers: [cores('3'), sidecar('1')] }, 3000],
  ['overhead comes on top', { containers: [cores('1')], overhead: { cpu: '250m' } }, 1250],
  [
    'a pod-level request wins',
    { containers: [cores('1')], resources: { requests: { cpu: '2' } }, overhead: { cpu: '1' } },
    3000,
  ],
])('%s', (_, spec, cpu) => {
  expect(requestsOf(pod(spec))).toEqual({ cpu, pods: 1 });
});

test.each([
  ['shrinking', '1', [], 2000],
  ['growing', '3', [], 3000],
  ['refused more', '3', [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }], 2000],
])('a container of two cores that is %s in place', (_, wanted, conditions, cpu) => {
  const resized = {
    ...pod({ containers: [cores(wanted)] }),
    status: { conditions, containerStatuses: [cores('2')] },
  };
  expect(requestsOf(resized).cpu).toBe(cpu);
});
