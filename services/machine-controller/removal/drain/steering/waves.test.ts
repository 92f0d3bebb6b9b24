import { expect, it } from 'vitest';
import { loadOf } from '../../../../../libs/planner/loads.js';
import {
  meta,
  pod,
  requesting,
  spread,
  surroundingsOf,
  ZONE,
} from '../../../../../libs/scheduler/objects.fixture.js';
import { Waves } from './waves.js';

const node = (name, cpu, zone = 'a') => ({
  metadata: { ...meta(name), labels: { [ZONE]: zone } },
  spec: {},
  status: { allocatable: { cpu, pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
});
const on = (nodeName, name, cpu, rest = {}) =>
  pod({ nodeName, ...requesting({ cpu }), ...rest }, { name, labels: { app: name.split('-')[0] } });

/** Each wave as its destination, its pods and its rivals, and then the pods that have nowhere to go. */
function drain(nodes, pods, loads, leaving = []) {
  const route = {
    loads: new Map(Object.entries(loads).map(([name, some]) => [name, loadOf(some)])),
    isLeaving: (name) => leaving.includes(name),
    priorityThreshold: 0,
  };
  const waves = new Waves('old', { nodes, pods, surroundings: surroundingsOf() }, route);
  const names = (some) => some.map(({ metadata }) => metadata.name);
  const found = [];
  let left = pods.filter(({ spec }) => spec.nodeName === 'old');
  for (let wave = waves.next(left); wave; wave = waves.next(left)) {
    found.push([wave.destination, names(wave.pods), wave.rivals]);
    waves.arrived(wave.pods, wave.destination);
    left = left.filter((each) => !wave.pods.includes(each));
  }
  return [...found, names(left)];
}

it('sends pods to their planned Nodes, and names the others that could take them', () => {
  const [small, large] = [on('old', 'small', '1'), on('old', 'large', '4')];
  const nodes = [node('old', '8'), node('tight', '1'), node('roomy', '4'), node('next', '2')];
  expect(drain(nodes, [small, large], { tight: [small], roomy: [large] }, ['next'])).toEqual([
    ['tight', ['small'], ['roomy', 'next']],
    ['roomy', ['large'], []],
    [],
  ]);
});

it('counts the alike pods that a destination has already', () => {
  const pods = [on('old', 'web-1', '1'), on('old', 'web-2', '1'), on('first', 'web-3', '1')];
  const nodes = [node('old', '8'), node('first', '8'), node('second', '1')];
  expect(drain(nodes, pods, { first: pods.slice(1), second: pods.slice(0, 1) })).toEqual([
    ['first', ['web-1'], ['second']],
    ['second', ['web-2'], ['first']],
    [],
  ]);
});

it('fills the emptiest zone first where a spread is skewed', () => {
  const pods = [1, 2, 3].map((index) => on('old', `web-${index}`, '1', spread('web', ZONE)));
  const nodes = [node('old', '8'), node('same', '8'), node('other', '8', 'b')];
  const waves = drain(nodes, pods, { same: pods.slice(1), other: pods.slice(0, 1) });
  expect(waves.map(([destination, some]) => [destination, some?.length])).toEqual([
    ['other', 1],
    ['same', 2],
    [undefined, undefined],
  ]);
});

it('sends a pod that came after the plan to a Node that stays, and keeps one that fits none', () => {
  const pods = [on('old', 'late', '1'), on('old', 'huge', '6')];
  const nodes = [node('old', '8'), node('next', '8'), node('home', '2')];
  expect(drain(nodes, pods, {}, ['next'])).toEqual([['home', ['late'], ['next']], ['huge']]);
});
