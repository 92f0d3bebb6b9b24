import { describe, expect, it } from 'vitest';
import { NodeVerdict, Obstacle } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { ErrorCause, ErrorClass } from '../../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../../libs/gen/drover/v1/log.js';
import { ResizeReason } from '../../../../libs/gen/drover/v1/scaling.js';
import { AUTOSCALER_REF } from '../../../../libs/model/autoscaler/state.js';
import { event } from '../../../../libs/model/common/events.js';
import { templateKeyOf } from '../../../../libs/model/machine-set/autoscaler-template.js';
import { MODE } from '../../../../libs/model/oversight/state.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  CLUSTER_ID,
  healthCheck,
  machine,
  machineSet,
  REGION,
} from '../../../../test/support/manifests.js';
import { onLaunchError } from '../../launch/claim.js';
import { onAttempt } from '../../launch/decide.js';
import { NetworkStory, planned, sighting } from '../../network/network.fixture.js';
import { onStart } from '../../observe-only/mode.js';
import { onDrainPass } from '../../removal/drain/progress.js';
import { cloudError, instance } from '../../shell/story.fixture.js';
import { explainMachine } from './machine.js';
import { explainNetwork } from './network.js';
import { ExplainStory } from './story.fixture.js';

function withMachine(options = {}) {
  const story = new ExplainStory();
  return { story, ref: story.apply(machine('m', options)) };
}

function withSet(replicas) {
  const story = new ExplainStory();
  story.apply(machineSet('pool', { replicas }));
  story.settleSets();
  return story;
}

const hold = (story, ref, error) => story.commit(ref, onLaunchError(story.machine(ref), error, story.world));
const scaler = (story, $case, value) =>
  story.commit(AUTOSCALER_REF, [event('autoscaler', { kind: { $case, value } })]);

describe('a Machine with no VM', () => {
  it.each([
    ['AUTH', 'AuthFailure', 'Renew the secret openshift-machine-api/aws-cloud-credentials'],
    ['AUTH', 'UnauthorizedOperation', 'Allow RunInstances for the secret', 'NOT_PERMITTED'],
    ['AUTH', 'CredentialsUnavailable', 'in place'],
    ['TRANSIENT', 'CredentialsUnavailable', 'Bring the Kubernetes API back'],
    ['AUTH', 'AccountChanged', 'back at the account'],
    ['CAPACITY', 'InsufficientInstanceCapacity', 'another zone or size'],
    ['CAPACITY', 'SubnetIsFull', 'no free address', 'SUBNET_FULL'],
    ['QUOTA', 'VcpuLimitExceeded', `quota raised in ${REGION}`],
    ['THROTTLED', 'RequestLimitExceeded', 'throttling'],
    ['TRANSIENT', 'ActuatorUnavailable', 'Start the aws actuator'],
  ])(
    'gives the error, the time of the retry and the remedy for %s %s',
    async (errorClass, code, remedy, cause) => {
      const diagnosis = cause && { cause: ErrorCause[cause] };
      const { story, ref } = withMachine();
      const error = cloudError(errorClass, code, { action: 'RunInstances', requestId: 'r-1', diagnosis });
      story.seal([ref]);
      story.commit(
        story.launch.ref,
        onAttempt(story.launch, 1, { $case: 'refused', value: error }, story.world),
      );
      story.settle(ref);
      expect(await story.explain(ref)).toMatchObject({
        healthy: false,
        points: [{ error, nextAttemptAt: story.now + 1000, advice: expect.stringContaining(remedy) }],
      });
    },
  );

  it('keeps the last error while the next launch is under way', async () => {
    const { story, ref } = withMachine();
    hold(story, ref, cloudError('CAPACITY', 'Full'));
    story.now += 1000;
    story.seal([ref]);
    expect((await story.explain(ref)).points).toMatchObject([
      { error: { code: 'Full' }, nextAttemptAt: story.now },
    ]);
  });

  it('tells an unclear attempt from a refusal', async () => {
    const { story, ref } = withMachine();
    story.seal([ref]);
    story.commit(
      story.launch.ref,
      onAttempt(story.launch, 1, { $case: 'unclear', value: cloudError('TRANSIENT') }, story.world),
    );
    expect(await story.told(ref)).toContain('whether an earlier attempt made its VM');
  });

  it.each([
    [
      awsProviderSpec(),
      { action: 'DescribeImages', requestId: 'r-1', diagnosis: { fields: ['ami'] } },
      'InvalidAMIID.NotFound',
      "providerSpec's ami,",
    ],
    [
      azureProviderSpec(),
      { action: 'VirtualMachines.CreateOrUpdate', requestId: 'r-2', diagnosis: { fields: ['image'] } },
      'PlatformImageNotFound',
      "providerSpec's image,",
    ],
    [
      awsProviderSpec(),
      { message: 'providerSpec: ami: a: b' },
      'InvalidProviderSpec',
      'Mend the providerSpec,',
    ],
  ])('names the field that failed it, with no next attempt', async (providerSpec, rest, code, remedy) => {
    const { story, ref } = withMachine({ providerSpec });
    const error = cloudError('INVALID', code, rest);
    hold(story, ref, error);
    expect((await story.explain(ref)).points).toMatchObject([
      { error, nextAttemptAt: 0, advice: expect.stringContaining(remedy) },
    ]);
  });

  it('quotes a failure that was stored as text alone', async () => {
    const { story, ref } = withMachine();
    const message = 'DescribeImages: InvalidAMIID.NotFound: no such image (request id r-1)';
    story.commit(ref, [event('machineFailed', { reason: 'InvalidConfiguration', message })]);
    expect(await story.told(ref)).toContain(
      `It is not tried again: ${message}.\nMend that cause, then delete the Machine and apply it again.`,
    );
  });

  it('does not ask to mend a template that has been changed since', async () => {
    const story = withSet(1);
    const [{ ref }] = story.members;
    hold(story, ref, cloudError('INVALID', 'ImageNotFound'));
    story.apply(
      machineSet('pool', { providerSpec: awsProviderSpec({ ami: { id: 'ami-00000000000000002' } }) }),
    );
    expect(await story.told(ref)).toContain('has changed since, so delete the Machine');
  });

  it('says first that Drover only observes', async () => {
    const { story, ref } = withMachine();
    story.commit(MODE, onStart(true, story.fleet));
    expect((await story.explain(ref)).points[0].text).toContain('--observe-only');
  });
});

describe('a Machine with a VM', () => {
  it('is one line when healthy, as are its Node and its set', async () => {
    const story = withSet(2);
    story.joinAll();
    const [{ ref }] = story.members;
    for (const object of [ref, { kind: 'Node', name: ref.name }, story.set.ref])
      expect(await story.explain(object)).toEqual({
        summary: expect.stringContaining('healthy'),
        healthy: true,
        points: [],
        removal: [],
      });
  });

  it('that never joins says when its health check will replace it', async () => {
    const story = withSet(1);
    const [{ ref }] = story.members;
    story.provision(ref);
    story.apply(healthCheck('doctor', { nodeStartupTimeout: '10m' }));
    const told = await story.told(ref);
    expect(told).toMatch(/i-1 .* has not joined the cluster.*\n.*user data/);
    expect(told).toContain('MachineHealthCheck doctor replaces it at 1970-01-01T01:26:40Z');
  });

  it('is not healthy while a health check counts a condition against its ready Node', async () => {
    const story = withSet(1);
    story.joinAll();
    const [{ ref }] = story.members;
    story.putNode(ref.name, { conditions: { DiskPressure: 'True' } });
    expect((await story.explain(ref)).healthy).toBe(true);

    const unhealthyConditions = [{ type: 'DiskPressure', status: 'True', timeout: '5m' }];
    story.apply(healthCheck('doctor', { unhealthyConditions }));
    expect(await story.told(ref)).toMatch(
      /has DiskPressure=True.*doctor replaces it at 1970-01-01T01:21:41Z/s,
    );
    for (const object of [ref, { kind: 'Node', name: ref.name }, story.set.ref])
      expect((await story.explain(object)).healthy).toBe(false);
  });

  it('that died for lack of capacity says so, and that the VM is still there', async () => {
    const { story, ref } = withMachine();
    const dead = instance('vm', 'STOPPED', {
      faulted: true,
      stateReason: 'ZonalAllocationFailed: No room.',
      shortage: ErrorClass.CAPACITY,
    });
    story.commit(ref, [event('instanceLaunched', { instance: dead })]);
    story.step(ref);
    expect(await story.told(ref)).toMatch(
      /Failed, and its VM vm still exists.\n.*No room\.\nThe cloud had no capacity/,
    );
  });

  it('blames an outage of the API, and not the VM', async () => {
    const { story, ref } = withMachine();
    story.provision(ref);
    story.contact({ type: 'lost', message: 'connection refused' });
    expect((await story.explain(ref)).points).toMatchObject([
      { text: expect.stringMatching(/out of reach.*connection refused/) },
    ]);
  });

  it('tells a silent Node, a deleted Node and a stopped VM apart', async () => {
    const { story, ref } = withMachine();
    story.run(ref);
    story.setReady({ ref }, false);
    expect(await story.told(ref)).toContain('has not reported since');
    story.removeNode('m');
    story.sync(ref);
    expect(await story.told({ kind: 'Node', name: 'm' })).toMatch(
      /^Node m was found deleted at .*, and not by Drover/,
    );
    story.commit(ref, [
      event('instanceObserved', { instance: instance('i-1', 'STOPPED', { stateReason: 'by hand' }) }),
    ]);
    expect(await story.told(ref)).toContain('is stopped (by hand)');
  });

  it('stays healthy while saying why the autoscaler keeps its Node', async () => {
    const { story, ref } = withMachine();
    story.run(ref);
    scaler(story, 'nodeAssessed', {
      machine: ref,
      node: 'm',
      verdict: NodeVerdict.BLOCKED_BY_POD,
      detail: 'pod a/b has no controller',
    });
    expect(await story.explain(ref)).toMatchObject({
      healthy: true,
      points: [{ text: expect.stringContaining('keeps it: pod a/b') }],
    });
  });

  it('names what holds its deletion, one step after another', async () => {
    const hooks = {
      preDrain: [{ name: 'Quorum', owner: 'etcd' }],
      preTerminate: [{ name: 'Backup', owner: 'vault' }],
    };
    const { story, ref } = withMachine({ spec: { lifecycleHooks: hooks } });
    const setHooks = (lifecycleHooks) => story.apply(machine('m', { spec: { lifecycleHooks } }));
    story.run(ref);
    story.delete(ref);
    expect(await story.told(ref)).toContain('preDrain hook: Quorum (owner etcd)');

    setHooks({ preTerminate: hooks.preTerminate });
    const pass = {
      node: story.cluster.node('m'),
      leaving: [],
      refusals: [{ cause: 'DRAIN_CAUSE_BUDGET', message: 'pod a/b: The disruption budget web needs 2' }],
      podsCreatedUntil: 1,
    };
    story.commit(ref, onDrainPass(story.machine(ref), pass, story.world));
    expect((await story.explain(ref)).points).toMatchObject([
      {
        text: expect.stringContaining('budget web'),
        nextAttemptAt: story.now + 1000,
        advice: expect.stringContaining('PodDisruptionBudget'),
      },
    ]);

    story.commit(ref, [event('drainFinished', { message: '' })]);
    expect(await story.told(ref)).toContain('preTerminate hook: Backup (owner vault)');

    setHooks({});
    story.commit(ref, [
      event('stepFailed', { step: Step.TERMINATE, error: cloudError('TRANSIENT', 'Protected'), retryAt: 7 }),
    ]);
    expect((await story.explain(ref)).points).toMatchObject([
      { error: { code: 'Protected' }, nextAttemptAt: 7 },
    ]);
  });
});

it('a set gives each kind of trouble once, however many Machines have it', async () => {
  const story = withSet(40);
  for (const [index, { ref }] of story.members.entries()) {
    if (index < 20) hold(story, ref, cloudError('CAPACITY', 'Full', { requestId: `r-${index}` }));
    else if (index < 30) story.provision(ref, `i-new-${index}`);
    else story.run(ref);
    story.now += 1000;
  }
  const { summary, points } = await story.explain(story.set.ref);
  expect(summary).toContain('10 of 40 Machines are in service');
  expect(points.map(({ about, error }) => [error?.code, /and (\d+) more/.exec(about)?.[1]]).sort()).toEqual([
    [undefined, '4'],
    ['Full', '14'],
  ]);
});

it('a Node that no Machine holds says so, even under a name that was once linked', async () => {
  const { story, ref } = withMachine();
  story.run(ref);
  story.removeNode('m');
  story.putNode('m', { spec: { providerID: 'aws:///i-other' } });
  expect(await story.told({ kind: 'Node', name: 'm' })).toContain('No Machine holds aws:///i-other');
});

it('a Node is not called missing while the cluster cannot be read', async () => {
  const story = new ExplainStory();
  story.putNode('known');
  story.contact({ type: 'lost', message: 'connection refused' });
  for (const name of ['known', 'unknown'])
    await expect(story.explain({ kind: 'Node', name })).rejects.toThrow("cluster's Nodes cannot be read");
});

describe('a Network', () => {
  const subnet = `${CLUSTER_ID}-private-${REGION}a`;
  const begin = () =>
    new NetworkStory().begin([
      planned('nat', [], { kind: 'NatGateway' }),
      planned('subnet', ['nat'], { name: subnet }),
    ]);
  const explained = (story) => explainNetwork(story.network, story.fleet);

  it('shows its progress, and then that it is healthy', () => {
    const story = begin();
    expect(explained(story).points).toMatchObject([
      { text: '0 of 2 resources are ready, and it waits for NatGateway test-nat.' },
    ]);
    expect(explained(story.build())).toMatchObject({ healthy: true, points: [] });
  });

  it("names another's finalizer once its own work is done", () => {
    const story = begin();
    story.delete(story.network.ref);
    story.commit(story.network.ref, [event('finalizersChanged', { finalizers: ['example.com/audit'] })]);
    expect(explained(story).points).toMatchObject([{ text: 'It waits for finalizers: example.com/audit.' }]);
  });

  it.each([
    [true, 'is being replaced', 'Wait'],
    [false, 'is not tried again', 'drover.dev/retry'],
  ])("gives a failed gateway's own error, to its Machines too", (replaceable, fate, advice) => {
    const story = begin();
    const failure = cloudError('TRANSIENT', 'Gateway.NotAttached');
    story.next();
    story.answerCreate('nat', 'created', sighting('nat-1', 'PENDING'));
    story.answerRead('nat', sighting('nat-1', 'FAILED', { failure, replaceable }));
    story.next();
    const cause = {
      text: `NatGateway test-nat has failed, and ${fate}.`,
      error: failure,
      advice: expect.stringContaining(advice),
    };
    expect(explained(story).points).toMatchObject([cause]);

    const ref = story.apply(
      machine('m', {
        providerSpec: awsProviderSpec({ subnet: { filters: [{ name: 'tag:Name', values: [subnet] }] } }),
      }),
    );
    story.settle(ref);
    expect(explainMachine(story.machine(ref), story.world).points).toMatchObject([
      { text: expect.stringContaining('waits for Network test') },
      { ...cause, about: 'Network test' },
    ]);
  });
});

describe('a Pod', () => {
  const POD = { kind: 'Pod', name: 'web-1' };
  const WORKLOAD = 'default/ReplicaSet/web';

  function pending({ autoscaling = true, spec = {} } = {}) {
    const story = withSet(1);
    const conditions = [
      { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3 nodes are available.' },
    ];
    const ownerReferences = [{ kind: 'ReplicaSet', name: 'web', controller: true }];
    story.pods.push({
      metadata: { name: 'web-1', namespace: 'default', ownerReferences },
      spec,
      status: { phase: 'Pending', conditions },
    });
    const settings = event('objectCreated', { specJson: '{}' });
    if (autoscaling)
      story.commit({ kind: 'ClusterAutoscaler', namespace: '', name: 'default', uid: 'ca' }, [settings]);
    return story;
  }

  it.each([
    [{ autoscaling: false }, 'there is no ClusterAutoscaler'],
    [{ spec: { priority: -11 } }, 'priority is below -10'],
    [{ spec: { nodeName: 'n' } }, 'Its Node n does not exist'],
  ])('with %j is not blamed on a set', async (options, words) => {
    expect(await pending(options).told(POD)).toContain(words);
  });

  it.each([
    ['True', [], 'waits for its kubelet'],
    ['Unknown', [{ operator: 'Exists', tolerationSeconds: 300 }], 'has stopped reporting.*lasted 300s'],
    ['False', [{ operator: 'Exists' }], 'is not ready.*does not evict it'],
  ])('on a Node with Ready=%s is told what follows', async (status, tolerations, words) => {
    const story = pending({ spec: { nodeName: 'n', tolerations } });
    const node = { metadata: { name: 'n' }, spec: {}, status: { conditions: [{ type: 'Ready', status }] } };
    story.cluster = { ...story.cluster, node: () => node };
    expect(await story.told(POD)).toMatch(new RegExp(words));
  });

  it('waits for the Nodes of a set that a user scaled, unless their Machines have failed', async () => {
    const story = pending();
    hold(story, story.members[0].ref, cloudError('AUTH', 'AuthFailure'));
    expect(await story.told(POD)).toMatch(/pool has Nodes on their way.*AuthFailure/s);
    story.fail(story.members[0]);
    expect(await story.told(POD)).toContain('no decision for it yet');
  });

  it('gets the reasons of its own group, and the remedy for them', async () => {
    const story = pending();
    const groups = [
      { pods: ['web-2'], reasons: 'pool: Insufficient cpu' },
      { pods: ['web-1'], reasons: 'pool: at its maximum', obstacles: [Obstacle.SET_MAXIMUM] },
    ];
    scaler(story, 'scaleUpRefused', { workload: WORKLOAD, groups });
    const told = await story.told(POD);
    expect(told).toMatch(
      /0\/3 nodes.*\nNo MachineSet can grow for it: pool: at its maximum.\nRaise maxReplicas/,
    );
    expect(told).not.toContain('Insufficient');
  });

  it("follows a back-off, or a scale-up, to the cloud's error", async () => {
    const story = pending();
    const machineSetRef = story.set.ref;
    scaler(story, 'resizeOrdered', {
      machineSet: machineSetRef,
      from: 0,
      to: 1,
      reason: ResizeReason.PENDING_PODS,
      workloads: [WORKLOAD],
    });
    hold(story, story.members[0].ref, cloudError('AUTH', 'AuthFailure'));
    expect(await story.told(POD)).toMatch(/grew MachineSet pool for its workload.*AuthFailure/s);

    scaler(story, 'setBackedOff', {
      machineSet: machineSetRef,
      message: 'no capacity',
      templateKey: templateKeyOf(story.set),
      until: story.now + 5,
    });
    scaler(story, 'scaleUpRefused', {
      workload: WORKLOAD,
      groups: [{ pods: [], reasons: 'pool: backed off until then', obstacles: [Obstacle.BACKED_OFF] }],
    });
    expect((await story.explain(POD)).points.at(-1)).toMatchObject({
      text: expect.stringContaining('no capacity'),
      nextAttemptAt: story.now + 5,
    });
    story.apply(machineSet('pool', { providerSpec: awsProviderSpec({ instanceType: 'm7i.large' }) }));
    expect(await story.told(machineSetRef)).not.toContain('backed off');
  });
});

it.each([
  [{ kind: 'Pod', name: 'a,spec.nodeName=b' }, "a Pod's name is"],
  [{ kind: 'Pod', name: 'a', namespace: '..' }, 'a namespace is'],
  [{ kind: 'Pod', name: 'a' }, 'not found in namespace default'],
  [{ kind: 'Node', name: 'a' }, 'nodes "a" not found'],
  [{ kind: 'Machine', name: 'a' }, '"a" not found'],
  [{ kind: 'Launch', name: 'a' }, 'not the kind Launch'],
])('refuses %j', async (object, words) => {
  await expect(new ExplainStory().explain(object)).rejects.toThrow(words);
});
