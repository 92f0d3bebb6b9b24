import fc from 'fast-check';
import { expect, it } from 'vitest';
import { keyOf } from '../../../libs/eventlog/subjects.js';
import { event } from '../../../libs/model/common/events.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { Past } from '../../../libs/runtime/past.js';
import { machine, machineSet, NAMESPACE } from '../../../test/support/manifests.js';
import { nameSaltFor } from '../launch/names.js';
import { classify, mayLeaveSurplus } from '../launch/sweep.js';
import { followOwner } from '../machine/owner.js';
import { cloudError, instance } from '../shell/story.fixture.js';
import { Crash, MemoryLog, plain, served } from './memory-log.fixture.js';

const DAY = 24 * 3_600_000;
const RETENTION = 2 * DAY;
const NAMES = ['a', 'b', 'c', 'd'];

const refOf = (name: string) => ({ kind: 'Machine', namespace: NAMESPACE, name, uid: '' });

/** A fleet in which anything may happen next, and what it has shown so far. */
class World {
  log = new MemoryLog();
  instances = [];
  views: { time: number; objects: object[] }[] = [];
  #count = 0;

  constructor() {
    this.log.apply(machineSet('set', { replicas: 0 }));
  }

  /** Takes the Machine of this name one step further in its life. */
  step(name: string, choice: number) {
    const { log } = this;
    const now = log.fleet.machine(refOf(name));
    const launch = log.fleet.launch(now?.claim);
    log.now += 1000;
    if (!now) this.#create(name, choice);
    else if (choice === 0)
      log.commit(now.ref, [event('objectRemoved', { instanceReleased: !!now.vm && name < 'c' })]);
    else if (launch && !launch.closed) this.#close(launch, choice);
    else if (launch?.slots[0])
      log.commit(now.ref, [event('instanceLaunched', { region: 'us-east-2', instance: launch.slots[0] })]);
    else if (launch) log.commit(now.ref, [event('claimReleased', { launchId: now.claim })]);
    else if (now.vm) log.commit(now.ref, [event('objectRemoved', { instanceReleased: choice === 1 })]);
    else log.seal([now.ref], `L${++this.#count}`, name < 'c' ? 'footprint' : '');
    this.views.push({ time: log.now, objects: served(log.whole) });
  }

  #create(name: string, choice: number) {
    const ref = { ...refOf(name), uid: `uid-${++this.#count}` };
    const [set] = this.log.fleet.machineSets();
    const owners =
      choice < 2 ? [{ kind: 'MachineSet', name: 'set', uid: set.ref.uid, controller: true }] : [];
    if (owners.length > 0) this.log.commit(set.ref, [event('machinesPlanned', { machines: [ref] })]);
    const { labels } = set.spec.template.metadata;
    this.log.commit(ref, [
      event('objectCreated', { labels, owners, specJson: JSON.stringify(machine(name).spec) }),
    ]);
  }

  #close({ ref }, choice: number) {
    const made = instance(`i-${++this.#count}`, 'RUNNING', { launchId: ref.name });
    const failed = (outcome) =>
      event('attemptFailed', { attempt: 1, outcome, error: cloudError('CAPACITY') });
    const closed = (outcome) => event('launchClosed', { outcome });
    if (choice !== 1) this.instances.push(made);
    if (choice === 1)
      this.log.commit(ref, [failed('ATTEMPT_OUTCOME_REFUSED'), closed('LAUNCH_OUTCOME_REFUSED')]);
    else if (choice === 2)
      this.log.commit(ref, [failed('ATTEMPT_OUTCOME_UNCLEAR'), closed('LAUNCH_OUTCOME_ABANDONED')]);
    else
      this.log.commit(ref, [event('slotsFilled', { instances: [made] }), closed('LAUNCH_OUTCOME_LAUNCHED')]);
  }

  /** Writers and a second controller go on between its appends, and it dies after `steps` steps. */
  async compact(steps: number, between: [string, number][], secondCompactor: boolean) {
    const { log } = this;
    let left = steps;
    const next = () => {
      if (left-- <= 0) throw new Crash();
    };
    try {
      await log.snapshot(log.now - RETENTION, async () => {
        next();
        const write = between[left % between.length];
        if (write) this.step(...write);
        if (secondCompactor && left === steps - 2) await log.snapshot(log.now - RETENTION);
      });
      next();
      log.cutHead();
      next();
      log.dropOldSnapshots();
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    }
  }

  async check() {
    const { fleet, whole, now } = this.log;
    const restarted = await this.log.restarted();
    for (const each of [fleet, restarted]) {
      expect(served(each)).toEqual(served(whole));
      for (const made of this.instances) {
        expect(classify(made, each)).toBe(classify(made, whole));
        expect(each.wasReleased(made.providerId)).toBe(whole.wasReleased(made.providerId));
      }
      for (const launch of whole.launches().filter((one) => mayLeaveSurplus(one, whole, now)))
        expect(plain(each.launch(launch.ref.name))).toEqual(plain(launch));
      for (const { ref } of whole.machines().filter(({ ref }) => ref.name < 'c'))
        expect(nameSaltFor(ref, 'next', 'footprint', each)).toBe(
          nameSaltFor(ref, 'next', 'footprint', whole),
        );
      for (const ref of whole.machineSets().flatMap(({ planned }) => planned))
        expect(each.sequenceOf(ref)).toBe(whole.sequenceOf(ref));
    }
    expect(restarted.horizon).toEqual(fleet.horizon);
    const [oldest] = this.views.filter(({ time }) => time >= fleet.horizon.time);
    if (oldest) expect(served(await this.log.restarted(oldest.time))).toEqual(oldest.objects);
  }
}

const write = fc.tuple(fc.constantFrom(...NAMES), fc.nat(5));
const round = fc.record({
  writes: fc.array(write, { minLength: 4, maxLength: 20 }),
  days: fc.nat(5),
  steps: fc.oneof(fc.nat(6), fc.constant(99)),
  between: fc.array(write, { maxLength: 3 }),
  secondCompactor: fc.boolean(),
});

it('compaction changes nothing that is served or decided, beside writers and a second compactor, whenever it dies', async () => {
  let forgotten = 0;
  const property = fc.asyncProperty(fc.array(round, { minLength: 3, maxLength: 8 }), async (rounds) => {
    const world = new World();
    for (const { writes, days, steps, between, secondCompactor } of rounds) {
      for (const each of writes) world.step(...each);
      world.log.now += days * DAY;
      await world.compact(steps, between, secondCompactor);
      await world.check();
    }
    forgotten += world.log.whole.launches().length - world.log.fleet.launches().length;
  });
  await fc.assert(property, { seed: 9, numRuns: 25 });
  expect(forgotten).toBeGreaterThan(10);
});

it.each([0, 1, 2, 3, 4, 5])('the next compaction finishes one that died after %i steps', async (steps) => {
  const world = new World();
  for (let step = 0; step < 9; step++) for (const name of NAMES) world.step(name, 3);
  world.log.now += 3 * DAY;
  await world.compact(steps, [], false);
  await world.check();
  await world.compact(99, [], false);
  await world.check();
  expect(world.log.commits.filter(({ commit }) => commit.object.kind !== 'Snapshot')).toEqual([]);
  expect((await world.log.restarted()).launch('L5')).toBeUndefined();
  expect(world.log.whole.launch('L5')).toBeDefined();
});

it('ignores a create that was decided before the horizon, live and after every later restart', async () => {
  const log = new MemoryLog();
  log.apply(machine('other'));
  const basis = log.fleet.position;
  const ref = log.apply(machine('once'));
  const creation = log.commits.at(-1).commit.events.map(({ kind }) => kind);
  log.commit(ref, [event('objectRemoved', {})]);
  await log.age();
  expect(log.fleet.sequenceOf(ref)).toBe(0);

  log.commit(ref, creation, basis);
  expect(log.fleet.isVoid(log.fleet.position)).toBe(true);
  for (let round = 0; round < 2; round++) {
    for (const fleet of [log.fleet, await log.restarted()]) expect(fleet.machine(ref)).toBeUndefined();
    await log.age();
  }
  log.commit(ref, creation);
  expect((await log.restarted()).machine(ref)).toBeDefined();
});

it('writes nothing more once a quiet log has been compacted', async () => {
  const log = new MemoryLog();
  log.apply(machine('only'));
  expect(await log.age()).toMatchObject({ sequence: 1 });
  await log.age();
  expect(await log.age()).toBeUndefined();
  expect(log.fleet.horizon.sequence).toBe(1);
});

it('keeps the first of two Machines that took one instance over as its holder', async () => {
  const log = new MemoryLog();
  const [older, newer] = [log.apply(machine('older')), log.apply(machine('newer'))];
  for (const ref of [newer, older])
    log.commit(ref, [event('instanceTakenOver', { instance: instance('i-1') })]);
  await log.age();
  expect((await log.restarted()).holderOf(instance('i-1').providerId).ref).toEqual(newer);
});

function launched(log: MemoryLog, names: string[], footprint = '') {
  const members = names.map((name) => log.apply(machine(name)));
  log.seal(members, 'L', footprint);
  const instances = members.map((_, launchIndex) => instance(`i-${launchIndex}`, 'RUNNING', { launchIndex }));
  log.commit(launchRef('L'), [
    event('slotsFilled', { instances }),
    event('launchClosed', { outcome: 'LAUNCH_OUTCOME_LAUNCHED' }),
  ]);
  for (const [index, ref] of members.entries())
    log.commit(ref, [event('instanceLaunched', { region: 'us-east-2', instance: instances[index] })]);
  return members;
}

it('one survivor does not keep its launch, nor the rest of its batch', async () => {
  const log = new MemoryLog();
  const [, gone] = launched(log, ['stays', 'goes']);
  log.commit(gone, [event('objectRemoved', {})]);
  await log.age();
  for (const fleet of [log.fleet, await log.restarted()]) {
    expect([fleet.launches(), fleet.tombstone(gone.uid), fleet.sequenceOf(gone)]).toEqual([[], undefined, 0]);
    expect(fleet.machines()).toHaveLength(1);
  }
});

it('never gives the name of a forgotten VM to another', async () => {
  const log = new MemoryLog();
  const [ref] = launched(log, ['named'], 'footprint');
  log.commit(ref, [event('objectRemoved', {})]);
  await log.age();
  await log.age();
  for (const fleet of [log.fleet, await log.restarted()]) {
    expect([fleet.launches(), fleet.sequenceOf(ref)]).toEqual([[], 0]);
    expect(nameSaltFor({ ...ref, uid: 'new' }, 'next', 'footprint', fleet)).toBe('next');
    expect(nameSaltFor(refOf('unused'), 'next', 'footprint', fleet)).toBe('');
  }
});

it('sweeps for an abandoned launch for a year, and then only reports', async () => {
  const log = new MemoryLog();
  const ref = log.apply(machine('unlucky'));
  log.seal([ref]);
  log.commit(launchRef('L'), [event('launchClosed', { outcome: 'LAUNCH_OUTCOME_ABANDONED' })]);
  log.commit(ref, [event('objectRemoved', {})]);
  await log.age(360);
  expect(classify(instance('i-late'), await log.restarted())).toBe('surplus');
  await log.age(10);
  expect(classify(instance('i-late'), await log.restarted())).toBe('stray');
});

it("keeps a deleted set's tombstone for as long as a Machine names it", async () => {
  const log = new MemoryLog();
  const set = log.apply(machineSet('parent'));
  const child = log.apply(machine('child'));
  log.commit(child, [event('ownersChanged', { owners: [{ ...set, controller: true }] })]);
  log.commit(set, [event('objectRemoved', {})]);
  await log.age();
  expect((await log.restarted()).tombstone(set.uid)).toBeDefined();
  log.commit(child, [event('ownersChanged', { owners: [] })]);
  await log.age();
  expect((await log.restarted()).tombstone(set.uid)).toBeUndefined();
});

it('a restart does not bring back a tombstone that was forgotten after the horizon', async () => {
  const log = new MemoryLog();
  const set = log.apply(machineSet('parent'));
  const owners = [{ ...set, controller: true }];
  const child = log.apply(machine('child'));
  log.commit(child, [event('ownersChanged', { owners })]);
  log.commit(set, [event('objectRemoved', {})]);
  const early = log.now;
  log.now += DAY;
  log.apply(machine('other'));
  const later = log.now;
  log.now += DAY;
  log.commit(child, [event('objectRemoved', { instanceReleased: true })]);
  await log.snapshot(early);

  // An export from before the hand-back.
  const returned = log.apply(machine('returned'));
  log.commit(returned, [event('ownersChanged', { owners })]);
  await log.snapshot(later);
  log.cutHead();
  for (const fleet of [log.fleet, await log.restarted()])
    expect(followOwner(fleet.machine(returned), fleet)).toBeUndefined();
});

it('forgets the same, whether a field is unset or was lost in JSON', async () => {
  const log = new MemoryLog();
  log.apply(machine('stays'));
  await log.age();
  const ref = log.apply(machine('status'));
  log.commit(ref, [event('objectRemoved', {})]);
  const [live, restarted] = [log.fleet, await log.restarted()];
  for (const fleet of [live, restarted])
    expect(fleet.forgettable(fleet.position, log.now).keys).toEqual([keyOf(ref)]);
});

it('dates the commits of a clock that ran ahead by the next one, and compacts past them', async () => {
  const log = new MemoryLog();
  const start = log.now;
  const applyAt = (name: string, days: number) => {
    log.now = start + days * DAY;
    log.apply(machine(name));
  };
  applyAt('before', 0);
  applyAt('during', 900);
  applyAt('after', 2);
  log.now = start + 3 * DAY;
  const past = new Past(
    log.fleet,
    () => log.replay(),
    () => log.now,
  );
  expect((await past.at(start + DAY)).count('Machine')).toBe(1);
  expect((await past.at(start + 2 * DAY)).count('Machine')).toBe(3);
  expect(await log.age()).toEqual({ sequence: 3, time: start + 2 * DAY });
});

it('compacts again after a horizon that a wrong clock put in the future', async () => {
  const log = new MemoryLog();
  const start = log.now;
  log.now += 900 * DAY;
  log.apply(machine('during'));
  await log.age();
  log.now = start;
  log.apply(machine('after'));
  expect(await log.age()).toMatchObject({ time: start });
  expect((await log.restarted()).count('Machine')).toBe(2);
});
