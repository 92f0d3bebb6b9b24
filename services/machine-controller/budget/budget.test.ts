import { describe, expect, it } from 'vitest';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { writeImage } from '../../../libs/model/fleet/image.js';
import { budgetsOf } from '../../../libs/model/queries/budgets.js';
import { isLeaving, removalsOf } from '../../../libs/model/queries/removals.js';
import {
  awsProviderSpec,
  budget,
  healthCheck,
  machine,
  machineSet,
  SET_LABEL,
} from '../../../test/support/manifests.js';
import { listRemovals } from '../advice/removals.js';
import { decideRemovals } from '../removal/grant.js';
import { GuardStory, MASTER, namesOf, ROLLING } from '../removal/guards.fixture.js';
import { decideBudget } from './decide.js';
import { awaitsGrant } from './selection.js';

const HOUR = 3_600_000;
const LARGER = awsProviderSpec({ instanceType: 'm6i.xlarge' });
const AGING = { annotations: { 'drover.dev/max-age': '100h' } };
const RELEASE = { 'drover.dev/release': 'true' };
/** From a story's start, until 10:00 on its first day. */
const FREEZE = { maxDisrupted: 0, schedule: '0 0 * * *', duration: '10h' };

class BudgetStory extends GuardStory {
  limit(...limits) {
    this.budget = this.apply(budget('limits', limits));
  }

  roll(name, replicas, annotations = {}) {
    const surge = { 'drover.dev/rollout-max-surge': '100%' };
    const options = { replicas, providerSpec: LARGER, annotations: { ...ROLLING, ...surge, ...annotations } };
    this.apply(machineSet(name, options));
    this.joinAll();
  }

  interrupt({ ref }) {
    this.delete(ref, 'REMOVAL_REASON_INTERRUPTION');
  }

  get budgetStatus() {
    for (const each of budgetsOf(this.fleet)) this.commit(each.ref, decideBudget(each, this.world).events);
    return this.served(this.budget).status;
  }

  get held() {
    return Object.values(removalsOf(this.fleet).held);
  }

  get listed() {
    return listRemovals('', this.world).map(({ reason, state, waitsFor }) =>
      [reason, state, waitsFor].filter(Boolean).join(', '),
    );
  }

  /** Nothing is committed, and nothing stalls, however long one waits within the freeze. */
  expectRest() {
    const { position } = this.fleet;
    for (let hours = 0; hours < 8; hours++) {
      this.now += HOUR;
      this.joinAll();
    }
    expect(this.fleet.position).toBe(position);
  }
}

it('holds across sets, and lets every rollout finish', () => {
  const story = new BudgetStory(3);
  story.apply(machineSet('other', { replicas: 3 }));
  story.joinAll();
  story.limit({ maxDisrupted: 2 });
  story.roll('pool', 3);
  story.roll('other', 3);
  const rounds = [];
  for (; story.deleting.length > 0; story.joinAll()) {
    rounds.push(story.deleting.length);
    story.finishDeletion(story.deleting[0]);
  }
  expect(rounds).toEqual([2, 2, 2, 2, 2, 1]);
  expect([story.fleet.machines().length, story.held]).toEqual([6, []]);
});

it('leaves alone the Machines that it does not select', () => {
  const story = new BudgetStory(2);
  story.apply(budget('other', [{ maxDisrupted: 0 }], { matchLabels: { [SET_LABEL]: 'other' } }));
  story.roll('pool', 2);
  expect(story.deleting).toHaveLength(2);
});

describe('a percentage', () => {
  it.each([
    [10, '20%', 2],
    [11, '20%', 3],
    [3, '1%', 1],
    [3, '0%', 0],
  ])('of %i at %s is %i, whatever the surge', (replicas, maxDisrupted, expected) => {
    const story = new BudgetStory(replicas);
    story.limit({ maxDisrupted });
    story.roll('pool', replicas);
    expect([story.fleet.machines().length, story.deleting.length]).toEqual([2 * replicas, expected]);
  });

  it('does not grow with the successors', () => {
    const story = new BudgetStory(20, AGING);
    story.limit({ maxDisrupted: '5%' });
    story.now += 106 * HOUR;
    story.settleSets();
    expect(story.unlaunched).toHaveLength(1);
    expect(story.listed.filter((line) => line.startsWith('Expiry, AwaitingSuccessor, pool-'))).toHaveLength(
      1,
    );
  });

  it.each([
    ['100%', 0, 6],
    ['50%', 0, 3],
    ['50%', 1, 3],
  ])('of %s, in a scale-down from 6 to %i, lets %i go at once', (maxDisrupted, replicas, going) => {
    const story = new BudgetStory(6);
    story.limit({ maxDisrupted, reasons: ['ScaleDown'] });
    story.scale(replicas);
    story.settleSets();
    expect(story.deleting).toHaveLength(going);
  });

  it('lets a set go down to zero', () => {
    const story = new BudgetStory(3);
    story.limit({ maxDisrupted: '10%', reasons: ['ScaleDown'] });
    story.scale(0);
    story.settleSets();
    expect(story.deleting).toHaveLength(1);
    story.converge();
    expect(story.fleet.machines()).toEqual([]);
  });
});

describe('a place', () => {
  it.each([
    ['an interruption', (story) => story.interrupt(story.members[0])],
    ["a user's deletion", (story) => story.userDeletes(story.members[0])],
    ['a scale-down', (story) => story.scale(3)],
  ])('is taken by %s, which does not wait for one', (_, leave) => {
    const story = new BudgetStory(4);
    story.limit({ maxDisrupted: 0 });
    leave(story);
    story.joinAll();
    expect(story.leavingService()).toHaveLength(1);
    story.limit({ maxDisrupted: 1 });
    story.roll('pool', story.set.spec.replicas);
    const [first, ...others] = story.deleting;
    expect([others, story.budgetStatus.disruptedMachines]).toEqual([[], 1]);
    story.finishDeletion(first);
    story.settleSets();
    expect(story.deleting).toHaveLength(1);
  });

  it('stays taken after an unhealthy Machine has gone, until its replacement is ready', () => {
    const story = new BudgetStory(10);
    story.limit({ maxDisrupted: 1 });
    for (const each of story.members.slice(0, 2)) story.setReady(each, false);
    story.heal();
    expect(story.deleting).toHaveLength(1);
    story.finishDeletion(story.deleting[0]);
    story.settleSets();
    expect([story.deleting, story.budgetStatus.disruptedMachines]).toEqual([[], 1]);
    expect(story.listed).toContain('Unhealthy, Gone, its replacement');
    story.joinAll();
    expect(story.deleting).toHaveLength(1);
  });

  it.each([
    [1, 1],
    [0, 0],
  ])(
    "is not needed twice: with %i allowed for Unhealthy, %i goes in its expiry's place",
    (allowed, going) => {
      const story = new BudgetStory(3, AGING);
      story.limit({ maxDisrupted: 1 }, { maxDisrupted: allowed, reasons: ['Unhealthy'] });
      story.now += 106 * HOUR;
      story.settleSets();
      const expiring = story.members.find((each) => isLeaving(each, story.fleet));
      story.setReady(expiring, false);
      story.heal();
      expect(namesOf(story.deleting)).toEqual([expiring.ref.name].slice(0, going));
      expect(story.budgetStatus.disruptedMachines).toBe(1);
    },
  );

  it('is neither taken nor needed by a Machine that is handed back', () => {
    const story = new BudgetStory(2);
    story.limit({ maxDisrupted: 0, reasons: ['Deletion'] });
    const [first] = story.members;
    story.annotate(first, RELEASE);
    story.userDeletes(first);
    expect([story.budgetStatus.disruptedMachines, story.proposed]).toEqual([0, []]);
    story.settleAll();
    expect(story.fleet.tombstone(first.ref.uid).released).toBe(true);
  });
});

describe("a user's deletion", () => {
  function deleted(count, limit, options) {
    const story = new BudgetStory(3, options);
    story.limit({ reasons: ['Deletion'], ...limit });
    const machines = story.members.slice(0, count);
    for (const each of machines) {
      story.userDeletes(each);
      story.now += 1000;
    }
    return { story, machines };
  }

  it('needs no grant where no limit names it', () => {
    const { story } = deleted(2, { maxDisrupted: 0, reasons: ['Rollout'] });
    expect([story.proposed, story.leavingService().length]).toEqual([[], 2]);
  });

  it("of the doctor's trial Machine waits for no budget, and takes no place in one", () => {
    const story = new BudgetStory(3);
    story.limit({ maxDisrupted: 0, reasons: ['Deletion'] });
    const ref = story.run(story.apply(machine('doctor-1', { annotations: { 'drover.dev/trial': '15m' } })));
    expect(story.budgetStatus.selectedMachines).toBe(3);
    story.userDeletes(story.machine(ref));
    expect(awaitsGrant(story.machine(ref), story.fleet)).toBe(false);
    expect(story.budgetStatus.disruptedMachines).toBe(0);
  });

  it('waits untouched and takes no place, and they go in the order of their deletion', async () => {
    const { story, machines } = deleted(2, { maxDisrupted: 1 });
    const [first, second] = machines;
    expect([story.leavingService(), story.budgetStatus.disruptedMachines]).toEqual([[], 0]);
    story.joinAll();
    expect([story.leavingService(), story.budgetStatus.disruptedMachines]).toEqual([[first.ref.name], 1]);
    expect(story.served(second.ref).status.phase).toBe('Deleting');
    expect(story.machine(second.ref).drain).toBeUndefined();
    expect(story.served(second.ref).status.conditions.find(({ type }) => type === 'Drained')).toMatchObject({
      reason: 'WaitingForBudget',
      message: 'MachineDisruptionBudget limits allows 1 at a time',
    });
    expect(await story.told(second.ref)).toContain('MachineDisruptionBudget limits allows 1 at a time');
    expect(story.listed.sort()).toEqual([
      'Deletion, Deleting, Drain',
      'Deletion, Held, MachineDisruptionBudget limits allows 1 at a time',
    ]);
    story.finishDeletion(first);
    story.settleSets();
    expect(story.leavingService()).toEqual([second.ref.name]);
  });

  it("does not use up a health check's maxUnhealthy while it waits", () => {
    const { story } = deleted(2, { maxDisrupted: 0 });
    story.check = story.apply(healthCheck('check', { maxUnhealthy: 1 }));
    story.joinAll();
    const [sick] = story.members;
    story.setReady(sick, false);
    story.heal();
    expect(story.leavingService()).toEqual([sick.ref.name]);
  });

  it('goes on when a window opens after its grant', () => {
    const { story } = deleted(1, { ...FREEZE, schedule: '0 2 * * *' });
    story.settleSets();
    story.now += HOUR;
    story.settleSets();
    expect(story.leavingService()).toHaveLength(1);
  });

  it('goes on once the budget is deleted', () => {
    const { story } = deleted(1, { maxDisrupted: 0 });
    story.settleSets();
    story.userDeletes({ ref: story.budget });
    story.settleSets();
    expect([story.leavingService().length, story.held]).toEqual([1, []]);
  });

  it('does not wait once its VM has ended', () => {
    const { story, machines } = deleted(1, { maxDisrupted: 0 });
    story.lose(machines[0]);
    expect(story.leavingService()).toHaveLength(1);
  });

  it('does not wait once the cloud takes its VM back', () => {
    const { story, machines } = deleted(1, { maxDisrupted: 0 });
    const [{ ref, vm }] = machines;
    story.commit(ref, [event('instanceObserved', { instance: { ...vm.instance, interruptible: true } })]);
    story.settleSets();
    expect(story.leavingService()).toEqual([]);
    story.putNode(ref.name, { conditions: { Ready: 'True', Terminating: 'True' } });
    expect(story.leavingService()).toEqual([ref.name]);
  });

  it('holds the Machines of a deleted set', () => {
    const { story } = deleted(0, { maxDisrupted: 1 });
    story.userDeletes(story.set, 'CASCADE_FOREGROUND');
    story.settleAll();
    expect([story.deleting.length, story.leavingService().length]).toEqual([3, 1]);
  });

  it("does not take the control plane's turn while it waits", () => {
    const story = new BudgetStory(5, { labels: MASTER });
    const [frozen, free] = story.members;
    story.commit(frozen.ref, [event('labelsChanged', { set: { frozen: 'yes' }, removed: [] })]);
    story.apply(
      budget('limits', [{ maxDisrupted: 0, reasons: ['Deletion'] }], { matchLabels: { frozen: 'yes' } }),
    );
    story.userDeletes(frozen);
    story.now += 1000;
    story.userDeletes(free);
    expect(story.leavingService()).toEqual([free.ref.name]);
  });
});

describe('a freeze', () => {
  it('brings a rollout to rest, says until when, and wakes it then', async () => {
    const story = new BudgetStory(3);
    story.limit({ maxDisrupted: 1 }, FREEZE);
    story.roll('pool', 3, { 'drover.dev/rollout-max-surge': '1' });
    story.expectRest();
    const until = 'allows none until 1970-01-01T10:00:00Z';
    expect([story.members.length, story.listed]).toEqual([
      4,
      [`Rollout, Held, MachineDisruptionBudget limits ${until}`],
    ]);
    expect(await story.told(story.set.ref)).toContain(until);
    expect(await story.told(story.budget)).toContain(`These wait for it: ${story.held[0].machine.name}.`);
    expect(decideRemovals('seed', true, story.world).wakeAt).toBe(10 * HOUR);
    story.now = 10 * HOUR - 1;
    story.settleSets();
    expect(story.deleting).toEqual([]);
    story.now++;
    story.converge();
    expect([story.members.length, story.set.rollout]).toEqual([3, undefined]);
  });

  it('brings a scale-down to rest, and lets a scale-up call it off', () => {
    const story = new BudgetStory(3);
    story.limit({ ...FREEZE, reasons: ['ScaleDown'] });
    story.scale(2);
    story.settleSets();
    story.expectRest();
    expect([story.members.length, story.held.length]).toEqual([3, 1]);
    story.scale(3);
    story.settleSets();
    expect([story.held, story.deleting, story.unlaunched]).toEqual([[], [], []]);
  });

  it('shows in the status, which changes at the local time on both sides of a change of the clocks', () => {
    const story = new BudgetStory(10);
    const hours = { schedule: '0 8 * * 1-5', duration: '10h', timeZone: 'Europe/Zurich' };
    story.now = Date.parse('2027-03-26T12:00Z');
    story.limit(
      { maxDisrupted: '20%', reasons: ['Rollout'] },
      { maxDisrupted: 0, reasons: ['Expiry'], ...hours },
    );
    story.interrupt(story.members[0]);
    expect(story.budgetStatus).toEqual({
      allowedByReason: { Rollout: 1, Expiry: 0 },
      disruptedMachines: 1,
      disruptionsAllowed: 0,
      nextWindowChange: '2027-03-26T17:00:00Z',
      observedGeneration: 1,
      selectedMachines: 10,
    });
    const changes = [1, 2, 3].map(() => {
      story.now = decideBudget(budgetsOf(story.fleet)[0], story.world).wakeAt;
      return [new Date(story.now).toISOString(), story.budgetStatus.disruptionsAllowed];
    });
    expect(changes).toEqual([
      ['2027-03-26T17:00:00.000Z', 1],
      ['2027-03-29T06:00:00.000Z', 0],
      ['2027-03-29T16:00:00.000Z', 1],
    ]);
  });
});

it('keeps its status through a snapshot, and commits nothing anew', () => {
  const story = new BudgetStory(3);
  story.limit({ maxDisrupted: '50%' }, { ...FREEZE, reasons: ['Expiry'] });
  const status = story.budgetStatus;
  const commit = Commit.create({ object: { kind: 'Snapshot' }, time: story.now });
  const image = writeImage(story.fleet.image(story.now));
  const sequence = story.fleet.position;
  story.fleet = new Fleet();
  story.fleet.apply({ commit, sequence, image });
  expect(story.served(story.budget).status).toEqual(status);
  expect(decideBudget(budgetsOf(story.fleet)[0], story.world)).toEqual({ wakeAt: 10 * HOUR });
});
