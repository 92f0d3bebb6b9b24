import { expect, it } from 'vitest';
import { keyOf } from '../../../libs/eventlog/subjects.js';
import { Commit, LaunchOutcome } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { editsBetween, withEdits } from '../../../libs/model/common/json-edits.js';
import { abridge } from '../../../libs/model/fleet/abridge.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { launchRef } from '../../../libs/model/launch/state.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import { awsProviderSpec, machineSet } from '../../../test/support/manifests.js';
import { decideDelete } from '../commands/decide.js';
import { commitsAbout, eventEntries } from '../commands/history.js';
import { claim, seal } from '../machine/seal.js';
import { createPlanned, unusedNames } from '../machine-set/decide.js';
import { decideRequest } from '../objects/decide.js';
import { blueprintKey } from '../shell/blueprint.js';
import { instance } from '../shell/story.fixture.js';
import { MemoryLog, plain, served } from './memory-log.fixture.js';

const notes = (count, length, letter) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`note-${n}`, letter.repeat(length)]));

/** 200 KB, in each place that can hold much. */
function largeSet(letter = 'a') {
  const tags = Object.entries(notes(40, 250, letter)).map(([name, value]) => ({ name, value }));
  const set = machineSet('pool', {
    providerSpec: awsProviderSpec({ tags }),
    machineSpec: { metadata: { annotations: notes(10, 9000, letter) } },
  });
  set.spec.template.metadata.annotations = notes(10, 10_000, letter);
  return set;
}

/** Commits as the store does. */
class Log extends MemoryLog {
  abridged(object, events) {
    const commit = { ...Commit.create({ object }), events: events.map((kind) => ({ kind })) };
    return abridge(commit, this.fleet).events.map(({ kind }) => kind);
  }

  override commit(object, events) {
    return super.commit(object, events && this.abridged(object, events));
  }

  get bytes() {
    return this.commits.reduce((sum, { commit }) => sum + Commit.encode(commit).finish().length, 0);
  }

  plan(set, instanceType = '') {
    const [ref] = unusedNames(this.fleet.machineSet(set), 1, `${this.fleet.position}`, this.fleet);
    const sizes = { ordered: [], assigned: { [ref.uid]: { instanceType } }, released: [] };
    this.commit(set, [event('machinesPlanned', { machines: [ref] }), setEvent('sizesChanged', sizes)]);
    return { ref, events: createPlanned(this.fleet.machineSet(set), ref, this.fleet) };
  }

  create(set, instanceType = '') {
    const { ref, events } = this.plan(set, instanceType);
    this.commit(ref, events);
    return ref;
  }

  /** Alone, as on Azure. The request has all that the providerSpec has. */
  launchAlone(ref) {
    const machine = this.machine(ref);
    const requestJson = JSON.stringify(machine.spec.providerSpec.value);
    const resolution = { blueprintKey: blueprintKey(machine), requestJson, footprint: '' };
    const id = `launch-${ref.name}`;
    this.commit(ref, claim(machine, id, resolution, this.world));
    this.commit(launchRef(id), seal(id, [ref], resolution, this.world).events);
    this.commit(launchRef(id), [
      event('slotsFilled', { instances: [instance(`i-${ref.name}`)] }),
      event('launchClosed', { outcome: LaunchOutcome.LAUNCHED }),
    ]);
    this.step(ref);
    expect(JSON.parse(this.fleet.launch(id).requestJson)).toEqual(JSON.parse(requestJson));
    return id;
  }

  patch(ref, body) {
    const request = { object: ref, method: 'WRITE_METHOD_MERGE_PATCH', fieldManager: 'test' };
    this.commit(ref, decideRequest({ ...request, resourceVersion: '1' }, body, ref, this.world).events);
  }

  async history(name) {
    const { commits, fleet } = this;
    async function* read(subject) {
      yield* commits.filter(({ commit }) => keyOf(commit.object) === keyOf(subject));
    }
    const sources = { fleet, readCommits: read, replay: () => this.replay() };
    return eventEntries(name, await commitsAbout(name, fleet, read), sources);
  }
}

const RESIZE = { spec: { providerSpec: { value: { instanceType: 'c6i.large' } } } };

function bytesPerLife(manifest) {
  const log = new Log();
  const set = log.apply(manifest);
  const before = log.bytes;
  for (let n = 0; n < 10; n++) {
    const ref = log.create(set, n % 2 ? `m6i.${n}xlarge` : '');
    log.launchAlone(ref);
    log.patch(ref, { metadata: { annotations: { n: `${n}` } }, spec: { metadata: { labels: { a: 'b' } } } });
    log.patch(ref, RESIZE);
    log.delete(ref);
    log.commit(ref, [event('objectRemoved', { instanceReleased: false })]);
  }
  return (log.bytes - before) / 10;
}

it("stores a Machine's life with a 200 KB template in under twice the bytes of a small one's", () => {
  expect(JSON.stringify(largeSet().spec.template).length).toBeGreaterThan(200_000);
  expect(bytesPerLife(largeSet())).toBeLessThan(2 * bytesPerLife(machineSet('pool')));
});

it('gives each Machine what a whole commit would, and shares it in memory, after a restart too', async () => {
  const log = new Log();
  const set = log.apply(largeSet());
  const refs = ['', 'c6i.large'].map((type) => {
    const { ref, events } = log.plan(set, type);
    log.commit(ref, events);
    const [{ value }] = events;
    expect(log.machine(ref)).toMatchObject({ labels: value.labels, annotations: value.annotations });
    expect(log.machine(ref).spec).toEqual(JSON.parse(value.specJson));
    return ref;
  });
  for (const fleet of [log.fleet, await log.restarted()]) {
    const { template } = fleet.machineSet(set).spec;
    const [usual, sized] = refs.map((ref) => fleet.machine(ref));
    expect(usual.spec).toBe(template.spec);
    expect(usual.annotations).toBe(template.metadata.annotations);
    expect(sized.spec.metadata).toBe(template.spec.metadata);
  }
});

it("reads a Machine and its history after its set's edit, deletion and compaction", async () => {
  const log = new Log();
  const set = log.apply(largeSet('a'));
  await log.age();
  const ofCompacted = log.create(set);
  log.apply(largeSet('b'));
  const ofRetained = log.create(set);
  log.apply(largeSet('c'));
  const [earlier, shown] = [log.now, served(log.fleet)];
  log.now += 1000;
  log.commit(set, decideDelete(log.fleet.get(set), 'CASCADE_ORPHAN', log.world));
  for (const ref of [ofCompacted, ofRetained]) {
    log.patch(ref, RESIZE);
    const changes = (await log.history(ref)).flatMap((entry) => entry.changes);
    expect(changes).toContainEqual({
      path: ['spec', 'providerSpec', 'value', 'instanceType'],
      beforeJson: '"m6i.large"',
      afterJson: '"c6i.large"',
    });
  }
  expect(served(await log.restarted(earlier))).toEqual(shown);
  expect(served(await log.restarted())).toEqual(served(log.fleet));
  await log.age();
  const restarted = await log.restarted();
  expect(served(restarted)).toEqual(served(log.fleet));
  expect([ofCompacted, ofRetained].map((ref) => restarted.machine(ref).annotations['note-0'][0])).toEqual([
    'a',
    'b',
  ]);
});

it('ignores a creation that an edit of the template has overtaken, so that it is decided again', async () => {
  const log = new Log();
  const set = log.apply(largeSet('a'));
  const { ref, events } = log.plan(set);
  const late = log.abridged(ref, events);
  log.apply(largeSet('b'));
  MemoryLog.prototype.commit.call(log, ref, late);
  expect(log.fleet.isVoid(log.fleet.position)).toBe(true);
  log.commit(ref, createPlanned(log.fleet.machineSet(set), ref, log.fleet));
  expect((await log.restarted()).machine(ref).annotations['note-0'][0]).toBe('b');
});

it('keeps a launch for as long as a retained commit takes after its request', async () => {
  const log = new Log();
  const set = log.apply(largeSet());
  const source = log.launchAlone(log.create(set));
  const cutoff = log.now;
  log.now += 31 * 24 * 3_600_000;
  const later = log.launchAlone(log.create(set));
  expect(log.fleet.launch(later).requestOf).toBe(source);
  await log.snapshot(cutoff);
  log.cutHead();
  expect(plain((await log.restarted()).launch(later))).toEqual(plain(log.fleet.launch(later)));
  await log.age();
  expect([...log.fleet.launches(), ...(await log.restarted()).launches()]).toEqual([]);
});

it('takes after no request that is small enough to go on the shelf, which a fold of the past lacks', () => {
  const log = new Log();
  const set = log.apply(machineSet('pool'));
  const requestsOf = [2000, 2100, 2200].map((length, n) => {
    const ref = log.create(set);
    const requestJson = JSON.stringify({ same: 'a'.repeat(1900), own: 'b'.repeat(length - 1900) });
    const resolution = { blueprintKey: blueprintKey(log.machine(ref)), requestJson, footprint: '' };
    const id = `launch-${n}`;
    log.commit(ref, claim(log.machine(ref), id, resolution, log.world));
    log.commit(launchRef(id), seal(id, [ref], resolution, log.world).events);
    return log.fleet.launch(id).requestOf;
  });
  expect(requestsOf).toEqual([undefined, undefined, 'launch-1']);
});

it('makes no Machine of another template where damage took its own, and holds all writes', async () => {
  const log = new Log();
  const set = log.apply(largeSet('a'));
  const whole = log.create(set);
  log.apply(largeSet('b'));
  const lost = log.fleet.position;
  const orphan = log.create(set);
  log.launchAlone(orphan);
  log.commits = log.commits.filter(({ sequence }) => sequence !== lost);
  const fleet = await log.restarted();
  expect(fleet.machines().map(({ ref }) => ref)).toEqual([whole]);
  expect(fleet.tombstone(orphan.uid)).toBeUndefined();
  expect(isObserveOnly(fleet)).toBe(true);
});

it('stores an edit of large managedFields as its differences', () => {
  const log = new Log();
  const ref = log.create(log.apply(largeSet()));
  const record = (time) => JSON.stringify([{ manager: 'a', time, fieldsV1: notes(1000, 0, '') }]);
  log.commit(ref, [event('managersChanged', { managedFieldsJson: record('1') })]);
  const before = log.bytes;
  log.commit(ref, [event('managersChanged', { managedFieldsJson: record('2') })]);
  expect(log.bytes - before).toBeLessThan(300);
  expect(log.machine(ref).managers.json).toBe(record('2'));
});

it.each([
  ['{"a":[1,2],"b":{"c":null}}', '{"a":[1,3,null,4],"b":{}}'],
  ['{"a":[1,2,3]}', '{"a":[2]}'],
  ['{"a":{"0":1}}', '{"a":[1]}'],
  ['{"a":""}', '{"__proto__":{"x":1},"constructor":null,"a":0}'],
  ['{"__proto__":{"x":1}}', '{"__proto__":{"x":2},"":""}'],
])('edits %s into %s', (...texts) => {
  const [from, to] = texts.map((text) => JSON.parse(text));
  const edited = withEdits(from, editsBetween(from, to));
  expect(Object.entries(edited).sort()).toEqual(Object.entries(to).sort());
  expect(JSON.stringify(from)).toBe(texts[0]);
});
