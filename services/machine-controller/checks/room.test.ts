import { expect, it } from 'vitest';
import { CheckStatus } from '../../../libs/gen/drover/v1/check.js';
import { machineSet } from '../../../test/support/manifests.js';
import { Story } from '../shell/story.fixture.js';
import { checkRoom, demandOf } from './room.js';

const allowance = { aspect: 'quota', key: 'a', name: 'vCPUs', free: 20, perMachine: 4 };

it.each([
  ['fits exactly', [5, 5], [0, 0], 'a', CheckStatus.OK],
  ['shares the supply with another', [3, 3], [3, 3], 'a', CheckStatus.FAILED],
  ['has a supply of its own', [3, 3], [3, 3], 'b', CheckStatus.OK],
  ['cannot reach its maximum', [0, 6], [0, 0], 'a', CheckStatus.FAILED],
  ['can reach it, but not together with another', [0, 4], [0, 4], 'a', CheckStatus.WARNING],
  ['needs nothing, while another is short', [0, 0], [9, 9], 'a', CheckStatus.OK],
])('a set that %s', (_, own, other, key, status) => {
  const claimOf = ([now, atMost], each) => ({ now, atMost, allowances: [each] });
  const claims = [claimOf(own, allowance), claimOf(other, { ...allowance, key })];
  expect(checkRoom(allowance, claims[0], claims).status).toBe(status);
});

it("a MachineAutoscaler's bounds count before the set shows them", () => {
  const story = new Story();
  const ref = story.apply(machineSet('pool', { replicas: 1 }));
  const scaleTargetRef = { apiVersion: 'machine.openshift.io/v1beta1', kind: 'MachineSet', name: 'pool' };
  story.apply({
    apiVersion: 'autoscaling.openshift.io/v1beta1',
    kind: 'MachineAutoscaler',
    metadata: { name: 'pool' },
    spec: { minReplicas: 2, maxReplicas: 7, scaleTargetRef },
  });
  expect(demandOf(story.fleet.get(ref), story.fleet)).toEqual({ now: 2, atMost: 7 });
});
