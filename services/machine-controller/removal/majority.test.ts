import { describe, expect, it } from 'vitest';
import { event } from '../../../libs/model/common/events.js';
import { Label } from '../../../libs/schema/well-known.js';
import { awsProviderSpec, CLUSTER_LABEL, machine, machineSet } from '../../../test/support/manifests.js';
import { refusalsOf } from '../commands/refusals.js';
import { decideResize } from '../commands/resize.js';
import { Story } from '../shell/story.fixture.js';
import { GuardStory, MASTER, namesOf, ROLLING, TEARDOWN } from './guards.fixture.js';

const masters = (replicas, options = {}) => new GuardStory(replicas, { labels: MASTER, ...options });
const refused = ({ fleet }, ...selection) =>
  refusalsOf(
    selection.map(({ ref }) => fleet.get(ref)),
    'CASCADE_BACKGROUND',
    fleet,
  )
    .map(({ message }) => message)
    .join('\n');

describe('a delete of control plane Machines', () => {
  it.each([
    [1, 0],
    [2, 0],
    [3, 1],
    [4, 1],
    [5, 2],
  ])('of %i takes at most %i', (total, most) => {
    const story = masters(total);
    const all = story.members;
    expect(refused(story, ...all.slice(0, most))).toBe('');
    expect(refused(story, ...all.slice(0, most + 1))).toMatch(`${total - most - 1} of ${total} Machines`);
    for (const each of all.slice(0, most)) story.userDeletes(each);
    expect(() => story.userDeletes(all[most])).toThrow('allow-quorum-loss');
  });

  it('counts only ready Nodes, and lets the one go that is not', () => {
    const story = masters(3);
    const [silent, ready] = story.members;
    story.setReady(silent, false);
    expect([refused(story, ready), refused(story, silent)]).toEqual([expect.stringMatching('1 of 3'), '']);
  });

  it('takes those that have no vote even where the majority is lost, but not one that may come back', () => {
    const story = masters(3);
    const [dead, silent] = story.members;
    story.lose(dead);
    story.setReady(silent, false);
    story.scale(4);
    story.settleSets();
    expect(refused(story, silent)).toMatch('1 of 4');
    expect(refused(story, dead, ...story.unlaunched)).toBe('');
    story.userDeletes(dead);
    expect(story.leavingService()).toEqual([dead.ref.name]);
  });

  it.each([
    [{ type: 'lost', message: 'timeout' }, 'cannot be reached'],
    [{ type: 'detached' }, 'no cluster is attached'],
  ])('trusts no readiness from before %j', (contact, text) => {
    const story = masters(3);
    story.contact(contact);
    expect(refused(story, story.members[0])).toMatch(text);
  });

  it('goes by running VMs with no cluster, and counts each cluster id by itself', () => {
    const story = new Story();
    const [a, b] = ['a', 'b', 'c', 'x', 'y', 'z'].map((name, index) => {
      const ref = story.apply(
        machine(name, { labels: { ...MASTER, [CLUSTER_LABEL]: index < 3 ? 'one' : 'two' } }),
      );
      story.provision(ref, `i-${index}`);
      return { ref };
    });
    expect([refused(story, a), refused(story, a, b)]).toEqual(['', expect.stringMatching('1 of 3')]);
  });

  it('is refused through their set, unless each is annotated or they are orphaned', () => {
    const story = masters(3);
    expect(() => story.userDeletes(story.set)).toThrow('would go with it');
    expect(refusalsOf([story.fleet.get(story.set.ref)], 'CASCADE_ORPHAN', story.fleet)).toEqual([]);
    const [last, ...others] = story.members;
    for (const each of others) story.annotate(each, TEARDOWN);
    expect(refused(story, story.set)).toMatch(last.ref.name);
    story.annotate(last, TEARDOWN);
    story.userDeletes(story.set);
    story.settleAll();
    expect(story.deleting).toHaveLength(3);
  });

  it('may hand them all back', () => {
    const story = masters(3);
    story.annotate(story.set, { 'drover.dev/release': 'true' });
    story.userDeletes(story.set);
    story.settleAll();
    expect(story.fleet.machines()).toEqual([]);
  });
});

describe('a Machine stays of the control plane', () => {
  it('when its role label is removed, until the mark says otherwise', () => {
    const story = new GuardStory(0);
    const ref = story.run(story.apply(machine('m', { labels: MASTER })));
    expect(story.write(machine('m')).warnings).toMatch('still counts');
    expect(story.machine(ref).labels[Label.role]).toBeUndefined();
    expect(refused(story, { ref })).toMatch('0 of 1');
    story.write(machine('m', { annotations: { 'drover.dev/control-plane': 'false' } }));
    expect(refused(story, { ref })).toBe('');
  });

  it('when only its Node said so, and is gone', () => {
    const story = new GuardStory(0);
    const labels = { 'node-role.kubernetes.io/control-plane': '' };
    const ref = story.run(story.apply(machine('m')), { metadata: { labels } });
    story.settle(ref);
    story.removeNode('m');
    story.sync(ref);
    expect(refused(story, { ref })).toMatch('0 of 1');
  });
});

describe('deletions that are in the log already', () => {
  it.each([
    ['with a drain', {}],
    ['without one', { 'machine.openshift.io/exclude-node-draining': '' }],
  ])('take one of three %s, and the others only once annotated', async (_, annotations) => {
    const story = masters(3);
    const [first, second] = story.members;
    for (const each of story.members) {
      story.annotate(each, annotations);
      story.delete(each.ref);
      story.now += 1;
    }
    expect(story.leavingService()).toEqual([first.ref.name]);
    story.finishDeletion(first);
    expect(story.leavingService()).toEqual([]);
    expect(await story.told(second.ref)).toMatch(/deletion waits.*1 of 2.*\n.*allow-quorum-loss/);
    story.annotate(second, TEARDOWN);
    expect(story.leavingService()).toEqual([second.ref.name]);
  });

  it('end no VM of three that are past their drains', () => {
    const story = masters(3);
    for (const { ref } of story.members) {
      story.delete(ref);
      story.commit(ref, [event('drainFinished', { message: 'Node drain skipped' })]);
    }
    expect(story.leavingService()).toEqual([]);
  });

  it('wait while the majority is lost after the drain, or the log is behind the Nodes', () => {
    const story = masters(3);
    const [going, other] = story.members;
    story.userDeletes(going);
    story.leavingService();
    story.commit(going.ref, [event('drainFinished', { message: 'Node drained' })]);
    story.putNode(other.ref.name, { conditions: { Ready: 'Unknown' } });
    expect(story.leavingService()).toEqual([]);
    story.sync(other.ref);
    expect(story.leavingService()).toEqual([]);
    story.setReady(other, true);
    expect(story.leavingService()).toEqual([going.ref.name]);
  });

  it("of a set stop at the majority, and the Machines' passes go on", async () => {
    const story = masters(3);
    story.delete(story.set.ref);
    story.settleAll();
    expect(story.deleting).toHaveLength(1);
    const held = story.fleet.machines().find(({ deletion }) => !deletion);
    expect(await story.told(held.ref)).toMatch('is to go with MachineSet pool, but waits');
    story.putNode(held.ref.name, { conditions: { Ready: 'Unknown' } });
    expect(story.settle(held.ref).effects).toContain('syncNode');
  });
});

describe('Drover keeps the majority in', () => {
  it('a scale-down', async () => {
    const story = masters(5);
    story.scale(0);
    story.settleSets();
    expect(story.deleting).toHaveLength(2);
    story.converge();
    expect(story.members).toHaveLength(2);
    expect(await story.told(story.set.ref)).toMatch(/does not remove any of .*1 of 2/);
  });

  it('a rollout, whatever its limits', () => {
    const annotations = { ...ROLLING, 'drover.dev/rollout-max-unavailable': '100%' };
    const story = masters(3, { annotations });
    const old = namesOf(story.members);
    const providerSpec = awsProviderSpec({ instanceType: 'm6i.xlarge' });
    story.apply(machineSet('pool', { replicas: 3, labels: MASTER, annotations, providerSpec }));
    story.settleSets();
    expect(story.deleting).toEqual([]);
    story.joinAll();
    expect(story.deleting).toHaveLength(1);
    story.converge();
    expect(namesOf(story.members).map((name) => old.includes(name))).toEqual([false, false, false]);
  });

  it.each([
    [1, 1],
    [2, 0],
  ])('a health check: with %i of 3 silent, it deletes %i', (silent, deleted) => {
    const story = masters(3);
    for (const each of story.members.slice(0, silent)) story.setReady(each, false);
    story.heal();
    expect(story.deleting).toHaveLength(deleted);
    expect(story.fleet.get(story.check).state.remediations).toBe(deleted);
  });

  it('a spot interruption', () => {
    const story = masters(3);
    for (const { ref, vm } of story.members) {
      story.commit(ref, [event('instanceObserved', { instance: { ...vm.instance, interruptible: true } })]);
      story.putNode(ref.name, { conditions: { Terminating: 'True' } });
      story.sync(ref);
      story.settle(ref);
    }
    expect(story.deleting).toHaveLength(1);
    expect(story.members.flatMap(({ ref }) => story.step(ref) ?? [])).toEqual([]);
  });

  it("an autoscaler's order", () => {
    const bound = (end) => `machine.openshift.io/cluster-api-autoscaler-node-group-${end}-size`;
    const { set, members, fleet } = masters(3, { annotations: { [bound('min')]: '0', [bound('max')]: '3' } });
    const order = {
      generation: set.generation,
      from: 3,
      to: 1,
      victims: members.slice(1).map(({ ref }) => ref),
      additions: [],
    };
    expect(decideResize(set, order, fleet).refusal).toMatch('majority');
  });
});
