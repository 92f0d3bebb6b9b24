import { expect, it } from 'vitest';
import { event } from '../../../../libs/model/common/events.js';
import { readImage, writeImage } from '../../../../libs/model/fleet/image.js';
import { holdOn } from '../../../../libs/model/queries/holds.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import { REMOVALS, removalEvent } from '../../../../libs/model/removal/state.js';
import { healthCheckView } from '../../../../libs/views/health-check.js';
import { budget, healthCheck, machine, machineSet } from '../../../../test/support/manifests.js';
import { explainMachine } from '../../advice/explain/machine.js';
import { listRemovals } from '../../advice/removals.js';
import { decideRemovals } from '../grant.js';
import { GuardStory, MASTER, namesOf, PROTECT } from '../guards.fixture.js';
import { machinesAffectedByRemovals } from '../kind.js';
import { nextStepOf, requested } from './decide.js';
import { isLeftBehind, requestFor } from './request.js';

const TEMPLATE = { apiVersion: 'example.com/v1', kind: 'RebootTemplate', name: 'gentle' };
const REQUEST = { apiVersion: 'example.com/v1', kind: 'Reboot', resource: 'reboots' };
const BY_ANNOTATION = { 'machine.openshift.io/remediation-strategy': 'external-baremetal' };
const ANNOTATION = 'host.metal3.io/external-remediation';

class RemediationStory extends GuardStory {
  constructor(replicas, spec = {}, options = {}) {
    super(replicas, options);
    this.checkWith(spec);
    this.pool = this.fleet.machines();
  }

  checkWith(spec, annotations) {
    this.check = this.apply(healthCheck('check', { remediationTemplate: TEMPLATE, ...spec }, annotations));
  }

  silence(...machines) {
    for (const each of machines) {
      this.putNode(each.ref.name, { conditions: { Ready: 'Unknown' } });
      this.sync(each.ref);
    }
    this.heal();
  }

  recover({ ref }) {
    this.putNode(ref.name);
    this.sync(ref);
  }

  get remediations() {
    return Object.values(removalsOf(this.fleet).remediations);
  }

  /** What the remediator would be set to do now, by the Machine's name. */
  get work() {
    const { effects = [] } = decideRemovals('seed', true, this.world);
    return effects.map(({ remediation }) => [
      remediation.machine.name,
      nextStepOf(remediation, this.world).type,
    ]);
  }

  /** Each step succeeds. */
  attend() {
    for (const { remediation } of decideRemovals('seed', true, this.world).effects ?? []) {
      const { machine } = remediation;
      const { type, outcome } = nextStepOf(remediation, this.world);
      const made = [
        removalEvent('externalRemediationPrepared', { machine, request: REQUEST }),
        requested(remediation),
      ];
      this.commit(
        REMOVALS,
        type === 'end' ? [removalEvent('externalRemediationEnded', { machine, outcome })] : made,
      );
    }
    while (this.stepRemovals());
  }
}

function remediating(replicas = 3, spec = {}) {
  const story = new RemediationStory(replicas, spec);
  story.silence(story.pool[0]);
  story.attend();
  return [story, story.pool[0]];
}

it('asks once, never deletes, and withdraws when the Machine is healthy again', () => {
  const story = new RemediationStory(3);
  const [ill] = story.pool;
  story.silence(ill);
  expect(story.work).toEqual([[ill.ref.name, 'request']]);
  story.attend();
  story.now += 24 * 3_600_000;
  story.heal();
  expect([story.work, story.deleting]).toEqual([[], []]);
  expect(listRemovals('', story.world)).toMatchObject([
    { state: 'Remediating', waitsFor: `Reboot ${ill.ref.name}` },
  ]);
  expect(JSON.stringify(explainMachine(story.machine(ill.ref), story.world))).toMatch(
    /asked a remediator to mend it/,
  );
  story.recover(ill);
  expect(story.work).toEqual([[ill.ref.name, 'end']]);
  story.attend();
  expect(story.remediations).toEqual([]);
});

it('takes a Failed Machine, and one without an owner, but not a protected one', () => {
  const story = new RemediationStory(2);
  const [failed, guarded] = story.pool;
  const lone = story.machine(story.run(story.apply(machine('lone'))));
  story.commit(failed.ref, [event('machineFailed', { reason: '', message: 'gone' })]);
  story.annotate(guarded, PROTECT);
  story.silence(lone, guarded);
  story.attend();
  story.now += 3_600_000;
  story.heal();
  expect(story.remediations.map(({ machine }) => machine.name).sort()).toEqual(['lone', failed.ref.name]);
  expect(story.deleting).toEqual([]);
});

it('frees a place when its Machine is healthy, or has had the time of a start since its request', () => {
  const story = new RemediationStory(5);
  story.silence(...story.pool.slice(0, 3));
  story.now += 3_600_000;
  story.heal();
  expect(story.remediations).toHaveLength(1);
  story.attend();
  expect(decideRemovals('seed', true, story.world).wakeAt).toBe(story.now + 600_000);
  story.now += 600_000;
  story.heal();
  story.attend();
  expect(story.remediations).toHaveLength(2);
  story.recover(story.machine(story.remediations[1].machine));
  story.attend();
  expect(story.work).toEqual([[expect.any(String), 'request']]);
});

it('keeps its place in a budget until it is over', () => {
  const [story, ill] = remediating(10);
  story.apply(budget('limits', [{ maxDisrupted: 1 }]));
  story.now += 3_600_000;
  story.silence(story.pool[1]);
  expect(Object.values(removalsOf(story.fleet).held)).toMatchObject([{ external: true }]);
  const image = story.fleet.image(0);
  expect(readImage(writeImage(image)).aggregates).toEqual(image.aggregates);
  story.recover(ill);
  story.attend();
  expect(story.work).toEqual([[story.pool[1].ref.name, 'request']]);
});

it("hands its place to another check's deletion, which keeps it for the replacement", () => {
  const [story, ill] = remediating(10);
  const limits = story.apply(budget('limits', [{ maxDisrupted: 1 }]));
  story.apply(healthCheck('deleting'));
  story.heal();
  expect(removalsOf(story.fleet).grants[ill.ref.uid].chargedTo).toContain(limits.uid);
});

it('keeps no place for a Machine whose VM is gone', () => {
  const story = new RemediationStory(10);
  story.apply(budget('limits', [{ maxDisrupted: 1 }]));
  story.lose(story.pool[0]);
  story.heal();
  story.attend();
  expect(story.remediations).toHaveLength(1);
  story.silence(story.pool[1]);
  expect(story.work).toEqual([[story.pool[1].ref.name, 'request']]);
});

it('holds a deleted control plane Machine while the majority rests on one that may be restarted', () => {
  const unhealthyConditions = [{ type: 'Stuck', status: 'True', timeout: '1s' }];
  const story = new RemediationStory(3, { unhealthyConditions }, { labels: MASTER });
  const [stuck, { ref }] = story.pool;
  story.putNode(stuck.ref.name, { conditions: { Stuck: 'True' } });
  story.heal();
  story.attend();
  story.delete(ref);
  expect(story.leavingService()).toEqual([]);
  const before = story.fleet.get(REMOVALS);
  story.recover(stuck);
  story.attend();
  const change = { object: REMOVALS, before, after: story.fleet.get(REMOVALS) };
  expect(machinesAffectedByRemovals(change, story.fleet)).toContainEqual(ref);
  expect(story.leavingService()).toEqual([ref.name]);
});

it('does not count on a control plane Machine that a remediator may restart', () => {
  const story = new RemediationStory(
    3,
    { unhealthyConditions: [{ type: 'Stuck', status: 'True', timeout: '1s' }] },
    { labels: MASTER },
  );
  const [first, second] = story.pool;
  expect(holdOn(second, story.fleet)).toBeUndefined();
  for (const { ref } of [first, second]) story.putNode(ref.name, { conditions: { Stuck: 'True' } });
  story.heal();
  story.attend();
  story.now += 3_600_000;
  story.heal();
  expect(story.remediations).toHaveLength(1);
  expect(holdOn(story.machine(second.ref), story.fleet)).toMatchObject({ reason: 'NoMajority' });
});

it.each([
  ['too many are unhealthy', (story) => story.silence(...story.pool.slice(1))],
  ['the check is paused', (story) => story.checkWith({ maxUnhealthy: 1 }, { 'cluster.x-k8s.io/paused': '' })],
  ['the cluster is out of reach', (story) => story.contact({ type: 'lost', message: 'refused' })],
])('neither makes nor deletes a request while %s', (_, befall) => {
  const [story, ill] = remediating(3, { maxUnhealthy: 1 });
  befall(story);
  story.recover(ill);
  story.heal();
  expect([story.work, story.remediations.length]).toEqual([[], 1]);
});

it.each([
  [
    'the Machine',
    (story, { ref }) => story.commit(ref, [event('objectRemoved', { instanceReleased: false })]),
  ],
  ['the check', (story) => story.commit(story.check, [event('objectRemoved', { instanceReleased: false })])],
  ['the template', (story) => story.checkWith({ remediationTemplate: undefined })],
])('deletes the request once %s is gone', (_, remove) => {
  const [story, ill] = remediating();
  remove(story, ill);
  expect(decideRemovals('seed', false, story.world).effects).toContainEqual({
    remediation: story.remediations[0],
  });
  expect(nextStepOf(story.remediations[0], story.world).type).toBe('end');
});

it('gives up a granted deletion when the check gets a template', () => {
  const story = new RemediationStory(3, { remediationTemplate: undefined });
  story.putNode(story.pool[0].ref.name, { conditions: { Ready: 'Unknown' } });
  story.stepCheck();
  expect(Object.keys(removalsOf(story.fleet).grants)).toHaveLength(1);
  story.checkWith({});
  story.heal();
  expect([story.deleting, story.remediations.length]).toEqual([[], 1]);
});

it('lets a scale-down take a Machine that is with a remediator', () => {
  const [story, ill] = remediating(1);
  story.apply(machineSet('pool', { replicas: 0 }));
  story.heal();
  expect(namesOf(story.deleting)).toEqual([ill.ref.name]);
});

it('shows a failure on the check, and honours its delay', () => {
  const story = new RemediationStory(3);
  const [ill] = story.pool;
  story.silence(ill);
  const failure = {
    machine: ill.ref,
    fault: 'REMEDIATION_FAULT_TEMPLATE',
    message: 'not found',
    retryAt: story.now + 5000,
  };
  story.commit(REMOVALS, [removalEvent('externalRemediationFailed', failure)]);
  const conditions = () => healthCheckView(story.fleet, story.fleet.get(story.check).state).status.conditions;
  expect(conditions()[0]).toMatchObject({ status: 'False', reason: 'ExternalRemediationTemplateNotFound' });
  expect(story.work).toEqual([]);
  story.now += 5000;
  story.attend();
  expect(conditions().map(({ type }) => type)).toEqual(['RemediationAllowed']);
});

it('waits before it tries again to delete a request of a kind that the template no longer gives', () => {
  const story = new RemediationStory(3);
  const [ill] = story.pool;
  story.silence(ill);
  const failure = { machine: ill.ref, fault: 'REMEDIATION_FAULT_DELETION', retryAt: story.now + 5000 };
  story.commit(REMOVALS, [
    removalEvent('externalRemediationPrepared', { machine: ill.ref, request: REQUEST }),
    removalEvent('externalRemediationFailed', failure),
  ]);
  expect(story.work).toEqual([]);
  story.now += 5000;
  expect(story.work).toEqual([[ill.ref.name, 'request']]);
});

it('by the older strategy, waits for the annotation to go, and deletes a Failed Machine', () => {
  const story = new RemediationStory(3);
  story.checkWith({ remediationTemplate: undefined }, BY_ANNOTATION);
  const [ill, failed] = story.pool;
  story.silence(ill);
  expect(story.work).toEqual([[ill.ref.name, 'request']]);
  story.annotate(ill, { [ANNOTATION]: '' });
  story.recover(ill);
  story.heal();
  expect(story.remediations).toMatchObject([{ requestedAt: expect.any(Number) }]);
  story.annotate(ill, {}, [ANNOTATION]);
  story.commit(failed.ref, [event('machineFailed', { reason: '', message: 'gone' })]);
  story.heal();
  expect([story.remediations, namesOf(story.deleting)]).toEqual([[], [failed.ref.name]]);
});

it("a request keeps the body's own kind and labels, and none of its identity", () => {
  const [{ ref }] = new RemediationStory(1).pool;
  const metadata = { name: 'x', namespace: 'kube-system', uid: 'u', finalizers: ['f'], labels: { a: 'b' } };
  const request = requestFor({ ref, node: { name: 'n' } }, TEMPLATE, { kind: 'Fence', metadata }, false);
  expect(request).toEqual({
    apiVersion: 'example.com/v1',
    kind: 'Fence',
    metadata: {
      name: ref.name,
      namespace: ref.namespace,
      labels: { a: 'b' },
      annotations: {
        'machine.openshift.io/cloned-from-name': 'gentle',
        'machine.openshift.io/cloned-from-groupkind': 'RebootTemplate.example.com',
        'remediation.medik8s.io/node-name': 'n',
        'drover.dev/machine-uid': ref.uid,
      },
    },
  });
});

it('a request is left behind only once its own Machine is removed, and nothing else will delete it', () => {
  const [story, ill] = remediating();
  const { annotations } = requestFor(story.machine(ill.ref), TEMPLATE, {}, false).metadata;
  expect(isLeftBehind(story.fleet, annotations)).toBe(false);
  story.commit(ill.ref, [event('objectRemoved', { instanceReleased: false })]);
  expect(isLeftBehind(story.fleet, annotations)).toBe(false);
  story.commit(REMOVALS, [removalEvent('externalRemediationEnded', { machine: ill.ref, outcome: '' })]);
  expect(isLeftBehind(story.fleet, annotations)).toBe(true);
  expect(isLeftBehind(story.fleet, { 'drover.dev/machine-uid': 'unknown' })).toBe(false);
  expect(isLeftBehind(story.fleet, {})).toBe(false);
});
