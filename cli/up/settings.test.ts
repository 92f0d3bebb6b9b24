import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROVIDERS } from '../../libs/providers/provider.js';
import * as catalog from '../../libs/service/catalog.js';
import { variableOf } from '../../libs/service/settings.js';
import { chosenSettings, tuning } from './settings.js';

test('a flag wins over a variable, and an empty variable counts as unset', () => {
  const env = { DROVER_RESYNC: 'wrong', DROVER_RETRY_MIN: '2s', DROVER_RETRY_MAX: '' };
  expect(chosenSettings({ resync: '5s' }, env)).toEqual({ resync: '5s', retryMin: '2s' });
});

test('a switch works as a bare flag, and a flag can turn off what a variable turned on', () => {
  expect(chosenSettings({ approveCertificates: true }, {})).toEqual({ approveCertificates: 'true' });
  const env = { DROVER_APPROVE_CERTIFICATES: 'true' };
  expect(chosenSettings({ approveCertificates: 'false' }, env)).toEqual({ approveCertificates: 'false' });
});

test('drover up takes every tuning setting', () => {
  const tables = Object.entries(catalog).filter(([name]) => name.endsWith('Tuning'));
  expect(tables).not.toEqual([]);
  for (const [, table] of tables) expect(tuning).toMatchObject(table);
});

test('docs/reference/running.md gives every setting, with its default', () => {
  const lines = readFileSync(new URL('../../docs/reference/running.md', import.meta.url), 'utf8').split('\n');
  const tables = [...Object.values(catalog), ...PROVIDERS.map(catalog.actuatorSettings)];
  for (const [key, { fallback }] of tables.flatMap((table) => Object.entries(table))) {
    const row = lines.find((line) => line.startsWith(`| \`${variableOf(key)}\` |`));
    expect(row, variableOf(key)).toContain(fallback);
    expect(row, variableOf(key)).toBeDefined();
  }
});
