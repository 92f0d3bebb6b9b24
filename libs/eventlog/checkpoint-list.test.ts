import { expect, it } from 'vitest';
import { holes, listed, obsolete, type Piece, subjectFor } from './checkpoint-list.js';

const SERIES = { version: 'v', logId: 'log', epoch: 0 };
const LOG = { ...SERIES, horizon: 0, end: 1000, every: 100 };
const NOW = 10_000_000;
const WHOLE: Piece[] = ['fleet', 'rest', 'head'];

const at = (sequence: number, more = {}, pieces = WHOLE) => ({
  ...SERIES,
  owner: 'machine-controller' as const,
  ...{ sequence, time: sequence, machines: 0, writtenAt: NOW, id: 'a' },
  ...more,
  pieces,
});
const forPast = (sequence: number, more = {}) => at(sequence, more, ['fleet', 'head']);
const listOf = (...all) => listed(all.flatMap((each) => each.pieces.map((piece) => subjectFor(each, piece))));

it('reads back what the subjects say, oldest first, and passes over other subjects', () => {
  expect(listOf(at(1000), at(200))).toEqual([at(200), at(1000)]);
  expect(listed(['checkpoint.api.head', `${subjectFor(at(1), 'head')}.more`])).toEqual([]);
});

it('keeps the past, and only the last two from which a process can start', () => {
  const own = [100, 200, 300].map((sequence) => at(sequence));
  const api = [100, 200, 300].map((sequence) => at(sequence, { owner: 'api' }));
  expect(obsolete(listOf(...own, ...api), LOG, NOW)).toEqual([
    subjectFor(api[0], '*'),
    subjectFor(own[0], 'rest'),
  ]);
});

it.each([
  ['another version', at(500, { version: 'w' })],
  ['another log', at(500, { logId: 'other' })],
  ['another epoch', at(500, { epoch: 7 })],
  ['commits beyond the end', at(1001)],
  ['commits that are compacted', at(150)],
  ['a writer that died', at(500, { writtenAt: 0 }, ['fleet'])],
])('removes a checkpoint of %s', (_, checkpoint) => {
  expect(obsolete(listOf(at(300), checkpoint), { ...LOG, horizon: 150 }, NOW)).toEqual([
    subjectFor(checkpoint, '*'),
  ]);
});

it('leaves one that is being written, and one of two that replicas wrote at once', () => {
  const all = listOf(at(100, { id: 'b' }), at(100), at(200, {}, ['fleet']));
  expect(obsolete(all, LOG, NOW)).toEqual([subjectFor(at(100), '*')]);
});

it('finds the stretches that lack checkpoints, by the size of the fleet', () => {
  const all = listOf(forPast(300), forPast(400), forPast(700, { machines: 400 }), at(1000, {}, ['fleet']));
  expect(holes(all, LOG)).toEqual([{ after: 0, before: 300 }]);
  expect(holes(all, { ...LOG, horizon: 100 })).toEqual([]);
});
