// The Machine API's Event reasons, from the controller's own decisions.
import { expect, test } from 'vitest';
import { event } from '../../libs/model/common/events.js';
import { machineApiNoticesOf } from '../../services/api/events/machine-api.js';
import { noticesOf } from '../../services/api/events/notices.js';
import { GuardStory, PROTECT } from '../../services/machine-controller/removal/guards.fixture.js';
import { cloudError } from '../../services/machine-controller/shell/story.fixture.js';
import { azureProviderSpec, healthCheck, machine } from '../support/manifests.js';

class ToldStory extends GuardStory {
  notices = [];

  constructor(replicas, tell = machineApiNoticesOf) {
    super(replicas);
    this.pool = this.fleet.machines();
    const apply = this.fleet.apply.bind(this.fleet);
    this.fleet.apply = (stored) => {
      const change = apply(stored);
      this.notices.push(...tell(change, this.fleet));
      return change;
    };
  }

  reasons({ uid }) {
    return this.notices
      .filter(({ about }) => about.uid === uid)
      .map(({ type, reason }) => `${type} ${reason}`);
  }

  silence({ name }) {
    this.putNode(name, { conditions: { Ready: 'Unknown' } });
    while (this.stepRemovals());
  }
}

const PODS = { stage: 'DRAIN_STAGE_PODS', cause: 'DRAIN_CAUSE_BUDGET', message: 'Cannot evict web' };
const finished = [event('drainFinished', { message: 'Node drained' })];

test('a health check detects, deletes, and skips a Machine that has no owner', () => {
  const story = new ToldStory(2);
  const [{ ref }, well] = story.pool;
  const lone = story.run(story.apply(machine('lone')));
  story.check = story.apply(healthCheck('check'));
  for (const each of [ref, lone]) story.silence(each);
  expect(story.reasons(ref)).toEqual(['Normal DetectedUnhealthy']);
  story.heal();
  expect(story.reasons(ref)).toEqual(['Normal DetectedUnhealthy', 'Normal MachineDeleted']);
  expect(story.reasons(lone)).toEqual([
    'Normal Create',
    'Normal Update',
    'Normal DetectedUnhealthy',
    'Normal SkippedNoController',
  ]);
  expect([story.reasons(well.ref), story.reasons(story.check)]).toEqual([[], []]);

  story.putNode('lone');
  story.heal();
  story.silence(lone);
  expect(story.reasons(lone).slice(4)).toEqual(['Normal DetectedUnhealthy']);
});

test('a check says when it is restricted, and when it cannot delete after all', () => {
  const story = new ToldStory(2);
  const [ill] = story.pool;
  story.check = story.apply(healthCheck('check', { maxUnhealthy: 0 }));
  story.silence(ill.ref);
  story.heal();
  expect(story.reasons(story.check)).toEqual(['Warning RemediationRestricted']);

  story.apply(healthCheck('check'));
  story.stepCheck();
  story.annotate(ill, PROTECT);
  story.heal();
  expect(story.reasons(ill.ref)).toEqual(['Normal DetectedUnhealthy', 'Warning MachineDeletionFailed']);
});

test('a drain is blocked by a hook, proceeds, is requeued and succeeds', () => {
  const story = new ToldStory(1, noticesOf);
  const [{ ref }] = story.pool;
  const setHooks = (hooks) =>
    story.commit(ref, [
      event('specFieldChanged', { field: 'lifecycleHooks', valueJson: JSON.stringify(hooks) }),
    ]);
  setHooks({ preDrain: [{ name: 'backup', owner: 'ops' }] });
  story.delete(ref);
  setHooks({});
  story.commit(ref, [event('drainProgressed', PODS)]);
  story.commit(ref, [event('drainBlocked', PODS)]);
  story.commit(ref, finished);
  expect(
    story.reasons(ref).filter((each) => /Drain(?!Progressed|Finished)|MachineDeleted/.test(each)),
  ).toEqual([
    'Normal DrainBlocked',
    'Normal DrainProceeds',
    'Warning DrainRequeued',
    'Normal DrainSucceeded',
  ]);
});

test("the provider's reasons follow its cloud, and a Machine without a Node skips the drain", () => {
  const story = new ToldStory(1);
  const ref = story.apply(machine('azure', { providerSpec: azureProviderSpec() }));
  const fail = (object, step) =>
    story.commit(object, [event('stepFailed', { step, error: cloudError('AUTH') })]);
  fail(ref, 'STEP_LAUNCH');
  story.provision(ref);
  fail(ref, 'STEP_CONFIGURE');
  story.delete(ref);
  story.commit(ref, finished);
  fail(ref, 'STEP_TERMINATE');
  story.commit(ref, [event('terminationAccepted', {})]);
  expect(story.reasons(ref)).toEqual([
    'Warning FailedCreate',
    'Normal Created',
    'Normal Updated',
    'Warning FailedUpdate',
    'Normal DrainSkipped',
    'Warning FailedDelete',
    'Normal Deleted',
  ]);
  expect(story.notices[0].message).toContain('the cloud says no');

  const [set] = story.fleet.machineSets();
  for (const step of ['STEP_CAPACITY', 'STEP_IMAGE']) fail(set.ref, step);
  expect(story.reasons(set.ref)).toEqual(['Warning FailedUpdate', 'Warning ReconcileError']);
});
