import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../test/support/processes.js';

const NOT_SHARED = [
  /\.(test|fixture)\.ts$/,
  /^libs\/gen\//,
  /^services\/(\w+-actuator|cloud-simulator)\//,
  /^libs\/providers\/azure\//,
  /^cli\/init\/azure(-schema)?\.ts$/,
];

test('at most 8 shared source files name Azure, so that a new cloud changes few', () => {
  const naming = ['cli', 'libs', 'services']
    .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((path) => `${top}/${path}`))
    .filter((path) => path.endsWith('.ts') && !NOT_SHARED.some((pattern) => pattern.test(path)))
    .filter((path) => /azure/i.test(readFileSync(join(ROOT, path), 'utf8')));
  expect(naming).toContain('libs/providers/clouds.ts');
  expect(naming.length, naming.join('\n')).toBeLessThanOrEqual(8);
});
