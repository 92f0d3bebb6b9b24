import { expect, it } from 'vitest';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { event } from '../../../libs/model/common/events.js';
import { machine, machineSet, NAMESPACE } from '../../../test/support/manifests.js';
import { nameInKey } from '../collection.js';
import { Projection } from './projection.js';
import { completeVersionOf, keptSequenceOf, resumeIndex } from './versions.js';

function logOfSets(...names) {
  const log = [];
  const append = (kind, name, happened) => {
    const object = { kind, namespace: NAMESPACE, name, uid: name };
    log.push({ sequence: log.length + 1, commit: Commit.create({ object, events: [{ kind: happened }] }) });
  };
  for (const name of names)
    append('MachineSet', name, event('objectCreated', { specJson: JSON.stringify(machineSet(name).spec) }));
  const addMachine = (name, set) => {
    const { apiVersion, kind, spec } = machineSet(set);
    const created = {
      labels: spec.selector.matchLabels,
      owners: [{ apiVersion, kind, name: set, uid: set, controller: true }],
      specJson: JSON.stringify(machine(name).spec),
    };
    append('Machine', name, event('objectCreated', created));
  };
  return { log, append, addMachine };
}

function resumed(projection, kind, version) {
  const collection = projection.collection(kind);
  const index = resumeIndex(projection, collection, version);
  return collection.revisionsFrom(index).map(({ key }) => nameInKey(key).name);
}

it("gives a resumed watch a small set's change that another replica had put off behind a large set's", () => {
  const { log, append, addMachine } = logOfSets('large', 'small');
  for (let index = 0; index < 60; index++) addMachine(`large-${index}`, 'large');
  const quietUpTo = log.length;
  addMachine('large-a', 'large');
  addMachine('small-a', 'small');
  addMachine('large-b', 'large');
  const lastSeen = log.length;
  append('Machine', 'small-a', event('finalizersChanged', { finalizers: ['example.com/hold'] }));

  const [idle, busy] = [new Projection(0), new Projection(0)];
  for (const stored of log) {
    idle.apply(stored);
    if (stored.sequence <= quietUpTo) idle.settle();
    busy.apply(stored);
    busy.settle();
  }
  // A client of the idle replica is cut off between these two.
  expect(resumed(idle, 'MachineSet', String(quietUpTo))).toEqual(['large', 'small']);
  expect(resumed(idle, 'MachineSet', String(lastSeen))).toEqual(['small']);
  expect(resumed(busy, 'MachineSet', String(lastSeen))).toEqual(['small']);
});

it("after a start from a checkpoint at the log's end, resumes only a watch that has all of that commit", () => {
  const { log, addMachine } = logOfSets('pool');
  addMachine('a', 'pool');
  const projection = new Projection(log.length);
  for (const stored of log) projection.fleet.apply(stored);
  // Like a checkpoint, it has no events.
  projection.apply({ sequence: log.length, commit: { ...log[1].commit, events: [] } });
  const machines = projection.collection('Machine');
  const listed = completeVersionOf(projection, machines, projection.settle());
  addMachine('b', 'pool');
  projection.apply(log[2]);

  expect(() => resumed(projection, 'Machine', '2')).toThrow('too old resource version');
  expect(resumed(projection, 'Machine', listed)).toEqual(['b']);
  const page = machines.rowsAt(keptSequenceOf(projection, machines, listed));
  expect([...page].map(({ key }) => nameInKey(key).name)).toEqual(['a']);
});
