import { expect, it } from 'vitest';
import { ExplainResponse } from '../../libs/gen/drover/v1/advice.js';
import { explanationLines, targetOf } from './explain.js';

it.each([
  ['po/web', undefined, { kind: 'Pod', namespace: 'default', name: 'web' }],
  ['pods web', 'shop', { kind: 'Pod', namespace: 'shop' }],
  ['Node a.b', 'shop', { kind: 'Node', namespace: '', name: 'a.b' }],
  [
    'machinesets.machine.openshift.io/a',
    undefined,
    { kind: 'MachineSet', namespace: 'openshift-machine-api' },
  ],
])('reads %s in the namespace %s', (args, namespace, expected) => {
  expect(targetOf(args.split(' '), namespace)).toMatchObject(expected);
});

it.each(['machine', 'machine/', 'machine a b', 'machine/a/b', 'secret a'])('refuses %s', (args) => {
  expect(() => targetOf(args.split(' '), undefined)).toThrow(/KIND NAME|no kind "secret"; .*nodes, pods/);
});

it('prints each part of a point on one line', () => {
  const error = { action: 'Token', code: 'invalid_client', message: 'Bad.\r\nTrace ID: 1', requestId: 'r-1' };
  const points = [
    { about: 'Machine a', text: 'It waits.', error, nextAttemptAt: 20_000, advice: 'Renew it.' },
  ];
  expect(explanationLines(ExplainResponse.create({ summary: 'Stuck.', points }), 500)).toEqual([
    'Stuck.',
    'Machine a: It waits.',
    '  Last error:   Token: invalid_client: Bad. Trace ID: 1 (request id r-1)',
    '  Next attempt: 1970-01-01T00:00:20.000Z (in 20s)',
    '  What to do:   Renew it.',
  ]);
});
