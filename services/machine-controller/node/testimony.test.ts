import { describe, expect, it } from 'vitest';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import { event } from '../../../libs/model/common/events.js';
import { isGone } from '../../../libs/model/machine/state.js';
import {
  awsProviderSpec,
  azureProviderSpec,
  healthCheck,
  machine,
  machineSet,
  NAMESPACE,
} from '../../../test/support/manifests.js';
import { explainMachine } from '../advice/explain/machine.js';
import { decideResize } from '../commands/resize.js';
import { onTermination } from '../machine/deletion.js';
import { onLook } from '../machine/observation.js';
import { onExportProbe } from '../machine-set/export-probe.js';
import { SetStory } from '../machine-set/story.fixture.js';
import { proposeAll } from '../removal/proposers.js';
import { reviewRestore } from '../restore/review.js';
import { NO_CLUSTER_VIEW } from '../shell/cluster-view.js';
import { instance, policy } from '../shell/story.fixture.js';
import { Witness } from './witness.js';

const LONG = 2 * policy.missingTimeout;
const NOT_FOUND = { $case: 'notFound', value: { mayHaveLeftParts: false } };

/** What a read by id gives for a VM that the cloud does not show. */
const CLOUDS = [
  { name: 'AWS', spec: awsProviderSpec, absent: () => undefined },
  { name: 'Azure', spec: azureProviderSpec, absent: (id) => instance(id, 'GONE', { state: 'Deleted' }) },
];

class Denial extends SetStory {
  constructor(cloud) {
    super();
    this.cloud = cloud;
    this.write(machineSet('pool', { providerSpec: cloud.spec() }));
    this.converge();
    this.ref = this.members[0].ref;
  }

  get it() {
    return this.machine(this.ref);
  }

  look(seen = this.cloud.absent(this.it.vm.instance.id), world = this.world) {
    this.commit(this.ref, onLook(this.it, { instance: seen }, this.now, world));
    this.step(this.ref);
  }

  denyForLong() {
    this.look();
    this.now += LONG;
    this.look();
  }

  node(Ready) {
    this.putNode(this.ref.name, { conditions: { Ready } });
    this.sync(this.ref);
  }

  /** As a Drover that did not ask the Node has left it. */
  failByAbsence() {
    const seen = this.cloud.absent(this.it.vm.instance.id);
    const gone = seen ? event('instanceObserved', { instance: seen }) : event('instanceLost', {});
    this.commit(this.ref, [gone, event('machineFailed', { reason: '', message: 'cannot be found' })]);
  }

  get explained() {
    return JSON.stringify(explainMachine(this.it, this.world));
  }

  get isRemediated() {
    this.write(healthCheck('check'));
    return proposeAll(this.world).proposals.some(({ reason }) => reason === RemovalReason.UNHEALTHY);
  }
}

describe.each(CLOUDS)('a VM that $name does not show', (cloud) => {
  it.each(['True', 'False'])('is not lost while its Node reports Ready=%s', (ready) => {
    const story = new Denial(cloud);
    story.node(ready);
    story.denyForLong();
    const { phase, conditions } = story.served(story.ref).status;
    expect(phase).toBe('Running');
    expect(conditions).toContainEqual(
      expect.objectContaining({ status: 'Unknown', reason: 'NodeReportsIn' }),
    );
    expect(story.explained).toContain('reports in');
    expect(story.explained).not.toMatch(/delete/i);
    expect(story.isRemediated).toBe(false);
  });

  it('is lost once its Node has gone silent, but not for a short pause after a long denial', () => {
    const story = new Denial(cloud);
    story.denyForLong();
    story.node('Unknown');
    story.now += policy.missingTimeout - 1;
    story.look();
    expect(story.it.failed).toBeUndefined();
    story.now += 1;
    story.look();
    expect(story.it.failed).toBeDefined();
    expect(story.isRemediated).toBe(true);
  });

  it('is not lost while the cluster cannot be read, nor until kubelets have had time to report', () => {
    const story = new Denial(cloud);
    story.node('Unknown');
    story.contact({ type: 'lost', message: 'refused' });
    story.denyForLong();
    expect(story.explained).not.toMatch(/delete/i);
    story.contact({ type: 'reached', uid: 'ours' });
    story.look();
    expect(story.it.failed).toBeUndefined();
    story.now += 60_000;
    story.look();
    expect(story.it.failed).toBeDefined();
  });

  it('is not lost when Drover is started without the cluster in which its Node was ready', () => {
    const story = new Denial(cloud);
    story.cluster = NO_CLUSTER_VIEW;
    story.contact({ type: 'detached' });
    story.denyForLong();
    expect(story.it.failed).toBeUndefined();
    expect(story.explained).toContain('--kubeconfig');
  });

  it.each(['shows that it reports in', 'fails'])(
    'is not lost on a stale watch, if a direct read of its Node %s',
    async (read) => {
      const story = new Denial(cloud);
      story.node('Unknown');
      story.commit(story.ref, [event('instanceMissed', { liveNode: '' })]);
      story.now += LONG;
      const reread = async (name) =>
        read === 'fails' ? Promise.reject(new Error('timeout')) : story.putNode(name);
      const witness = new Witness({ log: { warn() {} } }, { view: story.cluster, reread });
      story.look(undefined, (await witness.hear([story.it]))(story.world));
      expect(story.it.failed).toBeUndefined();
    },
  );

  it('has ended if the cloud says so, whatever its Node', () => {
    const story = new Denial(cloud);
    story.look(
      instance(story.it.vm.instance.id, 'GONE', { state: cloud.name === 'AWS' ? 'terminated' : 'Replaced' }),
    );
    story.sync(story.ref);
    expect(story.it.failed).toBeDefined();
    expect(story.isRemediated).toBe(true);
  });

  it('is not called gone by the review of a restore', () => {
    const story = new Denial(cloud);
    const evidence = { reads: [], failures: [], vmless: [story.it], withheld: [] };
    const review = () => reviewRestore({ at: 0 }, evidence, story.world).differences;
    expect(review()).toMatchObject([{ type: 'vm-denied' }]);
    story.node('Unknown');
    expect(review()).toMatchObject([{ type: 'vm-gone' }]);
  });

  it('keeps its deleting Machine until its Node is silent', () => {
    const story = new Denial(cloud);
    story.delete(story.ref);
    story.commit(story.ref, [event('drainFinished', { message: 'drained' })]);
    const terminate = () => {
      story.now += LONG;
      story.commit(story.ref, onTermination(story.it, NOT_FOUND, story.now, story.world));
      return story.it.vm.terminationAccepted && isGone(story.it.vm);
    };
    expect([terminate(), terminate()]).toEqual([false, false]);
    expect(story.explained).toContain('reports in');
    story.node('Unknown');
    expect(terminate()).toBe(true);
  });

  it('is taken back from a failure that an earlier Drover recorded', () => {
    const story = new Denial(cloud);
    story.failByAbsence();
    expect(story.isRemediated).toBe(false);
    expect(story.explained).not.toMatch(/delete/i);
    expect(story.settle(story.ref).effects).toContain('syncNode');
    story.sync(story.ref);
    expect(story.settle(story.ref).effects).toContain('look');
    expect(story.served(story.ref).status.phase).toBe('Running');
    story.look(instance(story.it.vm.instance.id, 'RUNNING'));
    expect(explainMachine(story.it, story.world).healthy).toBe(true);
  });

  it('is not given up in a deletion for such a failure while the cluster cannot be read', () => {
    const story = new Denial(cloud);
    story.failByAbsence();
    story.contact({ type: 'lost', message: 'refused' });
    expect(story.explained).not.toMatch(/delete/i);
    story.delete(story.ref);
    story.commit(story.ref, onTermination(story.it, NOT_FOUND, story.now, story.world));
    expect(story.it.vm.terminationAccepted).toBe(false);
  });
});

it('a Machine that is taken over does not fail for a VM whose Node reports in, linked or not', () => {
  const story = new SetStory();
  const providerID = 'aws:///us-east-2a/i-0123456789abcdef0';
  story.putNode('node', { spec: { providerID } });
  const ref = story.apply(machine('imported', { spec: { providerID } }));
  for (let read = 0; read < 4; read++)
    story.commit(ref, onLook(story.machine(ref), {}, story.now, story.world));
  story.step(ref);
  expect(story.machine(ref).failed).toBeUndefined();
});

it("a set that may be an export waits if a Node of it reports in, though the cloud's list is empty", () => {
  const story = new SetStory();
  story.putNode('node', {
    metadata: { annotations: { 'machine.openshift.io/machine': `${NAMESPACE}/pool-abc12` } },
  });
  const set = machineSet('pool');
  story.write({ ...set, metadata: { ...set.metadata, uid: 'elsewhere' } });
  story.commit(
    story.set.ref,
    onExportProbe(story.set, { $case: 'seen', value: { sightings: [] } }, story.world),
  );
  story.now += LONG;
  story.settleSets();
  expect(story.unlaunched).toEqual([]);
});

it("the autoscaler's order to withdraw a failed replica is refused once its Node has vouched for it", () => {
  const story = new SetStory();
  const annotations = {
    'machine.openshift.io/cluster-api-autoscaler-node-group-min-size': '0',
    'machine.openshift.io/cluster-api-autoscaler-node-group-max-size': '9',
  };
  story.write(machineSet('pool', { annotations }));
  story.settleSets();
  const [{ ref }] = story.members;
  story.provision(ref);
  story.commit(ref, [event('instanceLost', {})]);
  story.step(ref);
  story.putNode('late', { spec: { providerID: 'aws:///i-1' } });
  story.sync(ref);
  const order = {
    generation: 1,
    from: 1,
    to: 0,
    victims: [ref],
    additions: [],
    reason: ResizeReason.UNFILLED,
  };
  expect(decideResize(story.set, order, story.fleet)).toHaveProperty('refusal');
  expect(story.machine(ref).failed).toBeUndefined();
});
