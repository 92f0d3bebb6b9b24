import { expect, it } from 'vitest';
import { parseMoment } from './moment.js';

const NOW = Date.parse('2030-03-10T12:00:00Z');

it.each([
  ['2030-03-01T09:30:00Z', '2030-03-01T09:30:00.000Z'],
  ['2030-03-01t09:30:00.25+02:00', '2030-03-01T07:30:00.250Z'],
  ['2030-03-01 09:30:00-05:00', '2030-03-01T14:30:00.000Z'],
  ['2h', '2030-03-10T10:00:00.000Z'],
  ['1d12h', '2030-03-09T00:00:00.000Z'],
  ['0', '2030-03-10T12:00:00.000Z'],
  ['99999999d', '1970-01-01T00:00:00.000Z'],
])('reads %s', (text, time) => {
  expect(new Date(parseMoment(text, NOW)).toISOString()).toBe(time);
});

it.each([
  '',
  'yesterday',
  '5',
  '-2h',
  '2030-03-01',
  '2030-03-01T09:30:00',
  '2030-02-30T00:00:00Z',
  '2030-13-01T00:00:00Z',
])('refuses "%s"', (text) => expect(() => parseMoment(text, NOW)).toThrow('Give a time'));
