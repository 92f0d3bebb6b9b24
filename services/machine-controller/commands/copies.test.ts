import { expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { BoundsAnnotation } from '../../../libs/resources/node-group.js';
import { machineSet, NAMESPACE } from '../../../test/support/manifests.js';
import { SetStory } from '../machine-set/story.fixture.js';
import { decideRequest } from '../objects/decide.js';

const pool = (replicas, kb = 200, annotations = {}) =>
  machineSet('pool', {
    replicas,
    annotations,
    machineSpec: { metadata: { annotations: { note: 'x'.repeat(kb * 1000) } } },
  });

const autoscaler = (maxReplicas) => ({
  apiVersion: 'autoscaling.openshift.io/v1beta1',
  kind: 'MachineAutoscaler',
  metadata: { name: 'bounds', namespace: NAMESPACE },
  spec: {
    minReplicas: 0,
    maxReplicas,
    scaleTargetRef: { apiVersion: 'machine.openshift.io/v1beta1', kind: 'MachineSet', name: 'pool' },
  },
});

function patch(story, replicas, scale) {
  const { ref } = story.set;
  const request = { object: ref, method: 'WRITE_METHOD_MERGE_PATCH', scale, fieldManager: 'test' };
  return decideRequest({ ...request, resourceVersion: '1' }, { spec: { replicas } }, ref, story.world);
}

it('lets 100,000 ordinary Machines through, and 3,000 with a template of 200 KB', () => {
  expect(new SetStory().write(machineSet('pool', { replicas: 100_000 })).errors).toBe('');
  expect(new SetStory().write(pool(3000)).errors).toBe('');
});

it('refuses a set whose copies pass the limit, and names the count that fits', () => {
  const story = new SetStory();
  const { errors } = story.write(pool(50_000));
  expect(errors).toMatch(/^replicas: 50000 copies of the 197 KiB template .* limit for a set is 1024 MiB/);
  expect(story.set).toBeUndefined();
  const most = Number(errors.match(/allows (\d+) Machines/)[1]);
  expect(story.write(pool(most + 1)).errors).toMatch(/^replicas:/);
  expect(story.write(pool(most)).errors).toBe('');
  expect(story.write(pool(most, 201)).errors).toMatch(/^replicas:/);
});

it.each([true, false])('refuses a patch of the Kubernetes API (scale: %s)', (scale) => {
  const story = new SetStory();
  story.write(pool(0));
  expect(() => patch(story, 50_000, scale)).toThrow(/spec.replicas: 50000 copies/);
  expect(patch(story, 3000, scale).events).toContainEqual(event('replicasChanged', { replicas: 3000 }));
});

it('judges an autoscaling maximum, whichever object comes first', () => {
  const [setFirst, setLast] = [new SetStory(), new SetStory()];
  setFirst.write(pool(0));
  expect(setFirst.write(autoscaler(50_000)).errors).toMatch(
    /^maxReplicas: for MachineSet pool, 50000 copies/,
  );
  expect(setFirst.write(autoscaler(3000)).errors).toBe('');
  setLast.write(autoscaler(50_000));
  expect(setLast.write(pool(0)).errors).toMatch(
    /^template: with the maxReplicas of MachineAutoscaler bounds/,
  );
  expect(setLast.write(pool(0, 1)).errors).toBe('');
  expect(setLast.write(pool(0)).errors).toMatch(/^template:/);
  expect(new SetStory().write(pool(0, 200, { [BoundsAnnotation.max]: '50000' })).errors).toMatch(
    /max-size: 50000/,
  );
});

it('lets a set that is stored above the limit stay or shrink, but not grow', () => {
  const story = new SetStory();
  story.write(autoscaler(60_000));
  story.write(pool(0, 1));
  const other = new SetStory();
  other.write(pool(0));
  const valueJson = JSON.stringify(other.set.spec.template);
  story.commit(story.set.ref, [
    event('specFieldChanged', { field: 'template', valueJson }),
    event('replicasChanged', { replicas: 50_000 }),
  ]);
  expect(story.write(pool(50_000, 200, { note: 'edited' })).errors).toBe('');
  expect(story.write(pool(40_000)).errors).toBe('');
  expect(patch(story, 30_000, true).events).not.toEqual([]);
  expect(story.write(autoscaler(55_000)).errors).toBe('');
  expect(story.write(pool(40_001)).errors).toMatch(/^replicas:/);
  expect(story.write(autoscaler(55_001)).errors).toMatch(/^maxReplicas:/);
});
