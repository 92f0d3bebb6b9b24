import { describe, expect, it } from 'vitest';
import { NoticeKind } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { event } from '../../../libs/model/common/events.js';
import { MODE } from '../../../libs/model/oversight/state.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { machineSet } from '../../../test/support/manifests.js';
import { withheldWork } from '../kinds.js';
import { onStart } from '../observe-only/mode.js';
import { decideRemovals } from './grant.js';
import { GuardStory, namesOf, PROTECT } from './guards.fixture.js';
import { lapsesIn } from './reasons/expiry.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const MAX_AGE = 'drover.dev/max-age';

/** A set whose Machines were launched together, and have all just passed their age. */
function aged(replicas, options = {}) {
  const story = new GuardStory(replicas, { annotations: { [MAX_AGE]: '100h' }, ...options });
  story.now += 106 * HOUR;
  return story;
}

const grants = (story) => Object.values(removalsOf(story.fleet).grants);

it('replaces a Machine only once its successor is ready', async () => {
  const story = aged(1);
  const [old] = story.members;
  story.settleSets();
  const [successor] = story.unlaunched;
  expect([story.members.length, story.deleting]).toEqual([2, []]);
  expect(await story.told(old.ref)).toContain(`until its successor ${successor.ref.name} is ready`);
  story.joinAll();
  expect(namesOf(story.deleting)).toEqual([old.ref.name]);
  expect(await story.told(old.ref)).toContain("older than its set's drover.dev/max-age of 100h");
  story.converge();
  expect([namesOf(story.members), grants(story)]).toEqual([[successor.ref.name], []]);
});

it.each([
  [3, 1],
  [10, 1],
  [11, 2],
  [20, 2],
])('of %i Machines, has %i under way, until all are new', (replicas, limit) => {
  const story = aged(replicas);
  const old = namesOf(story.members);
  while (story.members.some(({ ref }) => old.includes(ref.name))) {
    story.settleSets();
    expect(story.unlaunched.length).toBeLessThanOrEqual(limit);
    story.joinAll();
    expect(story.deleting.length).toBeGreaterThan(0);
    expect(story.deleting.length + story.unlaunched.length).toBeLessThanOrEqual(limit);
    for (const each of story.deleting) story.finishDeletion(each);
  }
  story.converge();
  expect(story.members).toHaveLength(replicas);
});

it('spreads one launch over a twentieth of the age, and takes none early', () => {
  const story = new GuardStory(30, { annotations: { [MAX_AGE]: '100h' } });
  const hours = lapsesIn(story.set, story.world).map(({ dueAt }) => (dueAt - story.now) / HOUR);
  expect(Math.min(...hours)).toBeGreaterThanOrEqual(100);
  expect(Math.max(...hours)).toBeLessThanOrEqual(105);
  expect(new Set(hours.map(Math.floor)).size).toBeGreaterThan(3);
  expect(decideRemovals('seed', false, story.world).wakeAt).toBeCloseTo(
    story.now + Math.min(...hours) * HOUR,
  );
});

it('takes the oldest first', () => {
  const story = new GuardStory(0, { annotations: { [MAX_AGE]: '1m' } });
  for (let replicas = 1; replicas <= 8; replicas++, story.now += 1000) {
    story.scale(replicas);
    story.joinAll();
  }
  const byAge = namesOf(story.members.toSorted((a, b) => a.createdAt - b.createdAt));
  const order = [];
  for (; order.length < 8; story.now += 100) {
    story.joinAll();
    order.push(...namesOf(story.deleting));
    for (const each of story.deleting) story.finishDeletion(each);
  }
  expect(order).toEqual(byAge);
});

it.each(['59s', '30d', 'soon', '-1h', ''])('refuses the age "%s"', (value) => {
  const { errors } = new GuardStory(0).write(machineSet('pool', { annotations: { [MAX_AGE]: value } }));
  expect(errors).toContain('a duration of at least 1m');
});

describe('a removal that is given up', () => {
  it('removes the successor and not another Machine, whatever the deletePolicy', () => {
    const story = aged(1, { deletePolicy: 'Oldest' });
    const [old] = story.members;
    story.settleSets();
    story.run(story.unlaunched[0].ref);
    story.annotate(story.set, {}, [MAX_AGE]);
    story.converge();
    expect([namesOf(story.members), grants(story)]).toEqual([[old.ref.name], []]);
  });

  it.each([
    ['failed: no such image', (story) => story.fail(story.unlaunched[0])],
    ['was removed', (story) => story.userDeletes(story.unlaunched[0])],
    ['did not become ready in time', (story) => Object.assign(story, { now: story.now + 20 * MINUTE })],
  ])('because the successor %s leaves the Machine alone for a growing while', async (cause, harm) => {
    const story = aged(1);
    const [old] = story.members;
    for (const minutes of [10, 20, 40]) {
      story.settleSets();
      harm(story);
      story.converge();
      expect(namesOf(story.members)).toEqual([old.ref.name]);
      expect(await story.told(old.ref)).toContain(cause);
      story.now += minutes * MINUTE - 1;
      expect(story.proposed).toEqual([]);
      story.now += 1;
      expect(story.proposed).toEqual([old.ref.name]);
    }
  });

  it('for a protection ends no Machine but the successor', () => {
    const story = aged(2);
    const old = namesOf(story.members);
    story.settleSets();
    for (const each of story.members) if (each.vm) story.annotate(each, PROTECT);
    story.converge();
    expect(namesOf(story.members)).toEqual(old);
  });
});

it('gives way to a scale-down, which then costs no second Machine', () => {
  const story = aged(2);
  story.settleSets();
  story.annotate(story.set, {}, [MAX_AGE]);
  story.scale(1);
  story.converge();
  expect([story.members.length, grants(story)]).toEqual([1, []]);
});

it('counts a spot interruption against its limit', () => {
  const story = aged(5);
  story.delete(story.members[0].ref, RemovalReason.INTERRUPTION);
  story.joinAll();
  expect(grants(story)).toEqual([]);
  expect(Object.values(removalsOf(story.fleet).held)).toHaveLength(4);
});

it('keeps a held removal on record where a replica does not see why', () => {
  const story = aged(2);
  story.settleSets();
  const held = () => Object.keys(removalsOf(story.fleet).held);
  const [waiting] = held();
  story.now += 2999;
  // As the replica whose clock is behind would.
  story.annotate(story.set, { [MAX_AGE]: '200h' });
  expect(decideRemovals('seed', true, story.world)).toMatchObject({ events: [], wakeAt: story.now + 1 });
  story.now += 1;
  story.fresh = false;
  story.grant();
  expect(held()).toEqual([waiting]);
  story.fresh = true;
  story.grant();
  expect(held()).toEqual([]);
});

it('renews nothing while the cluster is out of reach, or Drover only observes', () => {
  const story = aged(1);
  story.contact({ type: 'lost', message: 'refused' });
  expect(story.proposed).toEqual([]);
  story.contact({ type: 'reached', uid: 'ours' });
  story.commit(MODE, onStart(true, story.fleet));
  expect([story.proposed.length, story.grant()]).toEqual([1, []]);
  expect(withheldWork(story.world).filter(({ type }) => type === 'delete')).toMatchObject([
    { type: 'delete', detail: expect.stringContaining('max-age') },
  ]);
});

describe('a VM that the cloud is going to retire', () => {
  function noticed(replicas, notBefore) {
    const story = new GuardStory(replicas);
    const notice = { kind: NoticeKind.RETIREMENT, code: 'instance-stop', notBefore: story.now + notBefore };
    for (const { ref } of story.members) story.commit(ref, [event('noticeReceived', { notice })]);
    return story;
  }

  it('is replaced at once, successor first, and within the limit', () => {
    const story = noticed(3, 48 * HOUR);
    const old = namesOf(story.members);
    story.settleSets();
    expect([story.unlaunched.length, story.deleting]).toEqual([1, []]);
    story.converge();
    expect(namesOf(story.members).filter((name) => !old.includes(name))).toHaveLength(3);
  });

  it('goes shortly before its date even if no successor becomes ready', () => {
    const story = noticed(1, 30 * MINUTE);
    const [old] = story.members;
    story.settleSets();
    story.now = decideRemovals('seed', false, story.world).wakeAt;
    story.settleSets();
    expect([namesOf(story.deleting), story.members.length]).toEqual([[old.ref.name], 1]);
  });
});
