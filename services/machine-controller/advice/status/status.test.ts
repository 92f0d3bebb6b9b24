import { expect, it } from 'vitest';
import { Obstacle } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { Step } from '../../../../libs/gen/drover/v1/log.js';
import { AUTOSCALER_REF } from '../../../../libs/model/autoscaler/state.js';
import { event } from '../../../../libs/model/common/events.js';
import { accountKey, accountRef } from '../../../../libs/model/machine/account.js';
import { MODE } from '../../../../libs/model/oversight/state.js';
import { catalogCommit, sold } from '../../../../libs/model/queries/prices.fixture.js';
import { accountOfSet } from '../../../../libs/model/queries/prices.js';
import { KINDS } from '../../../../libs/resources/kinds.js';
import {
  awsProviderSpec,
  budget,
  healthCheck,
  infrastructure,
  machine,
  machineSet,
  NAMESPACE,
} from '../../../../test/support/manifests.js';
import { onLaunchError } from '../../launch/claim.js';
import { onStart } from '../../observe-only/mode.js';
import { onDrainPass } from '../../removal/drain/progress.js';
import { cloudError } from '../../shell/story.fixture.js';
import { ExplainStory } from '../explain/story.fixture.js';
import { statusOf } from './status.js';

function withSet(replicas) {
  const story = new ExplainStory();
  story.apply(machineSet('pool', { replicas }));
  story.settleSets();
  return story;
}

const status = (story, request = {}) => statusOf({ namespace: '', mostListed: 0, ...request }, story.world);
const troubles = (story) => status(story).troubles;
const hold = (story, { ref }, error) =>
  story.commit(ref, onLaunchError(story.machine(ref), error, story.world));

const own = (kind, name, spec) => ({
  apiVersion: KINDS[kind].apiVersion,
  kind,
  metadata: { name, namespace: NAMESPACE },
  spec,
});
const bounds = (name, target = 'pool') =>
  own('MachineAutoscaler', name, {
    minReplicas: 1,
    maxReplicas: 2,
    scaleTargetRef: { apiVersion: KINDS.MachineSet.apiVersion, kind: 'MachineSet', name: target },
  });
function applyGlobal(story, manifest) {
  const ref = { kind: manifest.kind, namespace: '', name: manifest.metadata.name, uid: manifest.kind };
  const { spec = {}, status: written } = manifest;
  story.commit(ref, [
    event('objectCreated', { specJson: JSON.stringify(spec), statusJson: JSON.stringify(written) }),
  ]);
  return ref;
}

it('counts a healthy fleet, and prices what has a VM', () => {
  const story = withSet(3);
  story.joinAll();
  expect(status(story).cost).toMatchObject({ priced: 0, unpriced: 3 });
  story.commit(...catalogCommit(accountOfSet(story.set), { 'm6i.large': sold(2, 8, 0.25) }));
  story.scale(4);
  story.settleSets();
  const { phases, ...rest } = status(story);
  expect(phases.filter(({ machines }) => machines)).toEqual([
    { phase: 'Provisioning', machines: 1 },
    { phase: 'Running', machines: 3 },
  ]);
  expect(rest).toMatchObject({
    machines: 4,
    desired: 4,
    ready: 3,
    troubles: [],
    cost: { hourly: 0.75, priced: 3, unpriced: 0 },
  });
  expect(status(story, { namespace: 'other' })).toMatchObject({ machines: 0, machineSets: 0 });
});

it('makes one trouble of a bad credential, whatever steps and codes it shows in', () => {
  const story = withSet(100);
  story.joinAll();
  story.scale(500);
  story.settleSets();
  for (const each of story.unlaunched)
    hold(story, each, cloudError('AUTH', 'AuthFailure', { requestId: each.ref.uid }));
  const failure = {
    step: Step.LIST,
    error: cloudError('AUTH', 'InvalidClientTokenId'),
    retryAt: story.now + 5,
  };
  story.commit(accountRef(accountKey(accountOfSet(story.set))), [event('stepFailed', failure)]);
  const [trouble, ...others] = status(story, { mostListed: 5 }).troubles;
  expect(others).toEqual([]);
  expect(trouble).toMatchObject({
    severity: 'SEVERITY_CRITICAL',
    about: '500 Machines',
    objectCount: 500,
    text: expect.stringContaining('waits for a VM'),
    also: [expect.stringContaining('cannot be read')],
    nextAttemptAt: story.now + 5,
    advice: expect.stringContaining('Renew the secret openshift-machine-api/aws-cloud-credentials'),
  });
  expect(trouble.objects).toHaveLength(5);
});

it('keeps apart what needs remedies of its own, and puts the worst first', () => {
  const story = withSet(4);
  const [slow, slower, full, refused] = story.members;
  for (const each of [slow, slower]) hold(story, each, cloudError('THROTTLED', 'Slow'));
  hold(story, full, cloudError('CAPACITY', 'Full'));
  hold(story, refused, cloudError('AUTH', 'AuthFailure'));
  const providerSpec = awsProviderSpec({ credentialsSecret: { name: 'other' } });
  hold(story, { ref: story.apply(machine('z', { providerSpec })) }, cloudError('AUTH', 'AuthFailure'));
  expect(troubles(story).map(({ error, objectCount }) => [error.code, objectCount])).toEqual([
    ['AuthFailure', 1],
    ['AuthFailure', 1],
    ['Full', 1],
    ['Slow', 2],
  ]);
});

it('lets a VM boot before its lack of a Node is a trouble', () => {
  const story = withSet(3);
  story.apply(healthCheck('doctor', { maxUnhealthy: 1 }));
  for (const [index, { ref }] of story.members.entries()) story.provision(ref, `i-${index}`);
  expect(troubles(story)).toEqual([]);
  story.now += 301_000;
  expect(troubles(story)).toMatchObject([
    { about: '3 Machines', also: [], text: expect.stringContaining('not joined') },
  ]);
});

it('tells of silent Nodes once, and of the health check that they stop', async () => {
  const story = withSet(3);
  story.joinAll();
  const check = story.apply(healthCheck('doctor', { maxUnhealthy: 1 }));
  expect(await story.explain(check)).toMatchObject({
    healthy: true,
    summary: expect.stringContaining('3 healthy'),
  });
  for (const each of story.members) story.setReady(each, false);
  expect(troubles(story)).toMatchObject([
    { about: '3 Machines', text: expect.stringContaining('has not reported'), also: [] },
    { about: 'MachineHealthCheck doctor', advice: expect.stringContaining('maxUnhealthy') },
  ]);
});

it('tells of an outage of the cluster once, and of observe-only mode', () => {
  const story = withSet(3);
  story.joinAll();
  story.apply(healthCheck('doctor'));
  story.contact({ type: 'lost', message: 'connection refused' });
  story.commit(MODE, onStart(true, story.fleet));
  expect(troubles(story)).toMatchObject([
    { severity: 'SEVERITY_CRITICAL', about: '3 Machines and MachineHealthCheck doctor', also: [] },
    { severity: 'SEVERITY_WARNING', about: '', advice: expect.stringContaining('drover withheld') },
  ]);
});

it('lists removals, and only a blocked one is a trouble', () => {
  const story = new ExplainStory();
  const [held, stuck] = ['a', 'b'].map((name) => story.run(story.apply(machine(name, { labels: { name } }))));
  story.apply(budget('freeze', [{ maxDisrupted: 0, reasons: ['Deletion'] }], { matchLabels: { name: 'a' } }));
  for (const ref of [held, stuck]) story.delete(ref);
  story.grant();
  const refusals = [{ cause: 'DRAIN_CAUSE_BUDGET', message: 'pod a/b: The disruption budget web needs 2' }];
  const pass = { node: story.cluster.node('b'), leaving: [], refusals, volumes: [], podsCreatedUntil: 1 };
  story.commit(stuck, onDrainPass(story.machine(stuck), pass, story.world));
  expect(status(story)).toMatchObject({
    removalCount: 2,
    removals: [
      { machine: stuck, state: 'Deleting' },
      { machine: held, state: 'Held' },
    ],
    troubles: [
      {
        objects: [stuck],
        text: expect.stringContaining('budget web'),
        advice: expect.stringContaining('PodDisruptionBudget'),
      },
    ],
  });
});

it('explains the autoscalers, and tells of the pods that no set can grow for', async () => {
  const story = withSet(2);
  const [first, second, lost] = [bounds('a'), bounds('b'), bounds('c', 'gone')].map((each) =>
    story.apply(each),
  );
  expect(await story.told(first)).toContain('there is no ClusterAutoscaler');
  const cluster = applyGlobal(story, own('ClusterAutoscaler', 'default', {}));
  expect(await story.told(first)).toMatch(/between 1 and 2 replicas, and it has 2.\n.*at its maximum/);
  expect(await story.told(second)).toContain('belongs to MachineAutoscaler a');
  expect(await story.told(lost)).toContain('MachineSet gone does not exist');

  const groups = [{ pods: ['web-1'], reasons: 'pool is at its maximum', obstacles: [Obstacle.SET_MAXIMUM] }];
  for (const workload of ['shop/ReplicaSet/web', 'shop/ReplicaSet/api'])
    story.commit(AUTOSCALER_REF, [
      event('autoscaler', { kind: { $case: 'scaleUpRefused', value: { workload, groups } } }),
    ]);
  expect(await story.told(cluster)).toMatch(
    /scales 1 MachineSet.\n.*shop\/ReplicaSet\/web.*\nRaise maxReplicas/,
  );
  expect(troubles(story).map(({ about, also }) => [about, also.length])).toEqual([
    ['MachineAutoscaler b', 0],
    ['MachineAutoscaler c', 0],
    ['ClusterAutoscaler default', 1],
  ]);
});

it('explains an Infrastructure, and what holds its deletion', async () => {
  const story = new ExplainStory();
  const ref = applyGlobal(story, infrastructure());
  expect(await story.explain(ref)).toMatchObject({
    healthy: true,
    summary: expect.stringMatching(/id test.*AWS/),
  });
  story.commit(ref, [event('finalizersChanged', { finalizers: ['drover.dev/used-by-networks'] })]);
  story.delete(ref);
  expect(await story.told(ref)).toContain('Delete the Networks too');
});
