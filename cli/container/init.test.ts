import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCredential } from '../../libs/service/data-dir.js';
import { tempDirForTest } from '../../test/support/up.js';
import { initVolumes } from './init.js';

const volumes = (demo) => ({ dataDir: tempDirForTest(), grafanaDir: tempDirForTest(), demo });

const credentialsIn = ({ dataDir, grafanaDir }) => [
  readCredential(dataDir, 'nats-token'),
  readCredential(dataDir, 'grpc-token'),
  readCredential(grafanaDir, 'admin-password'),
];

test('each stack gets credentials of its own, and keeps them', () => {
  const [one, other] = [volumes(true), volumes(true)];
  initVolumes(one);
  initVolumes(other);
  const first = credentialsIn(one);
  expect(new Set([...first, ...credentialsIn(other)]).size).toBe(6);

  initVolumes(one);
  expect(credentialsIn(one)).toEqual(first);
  const authorization = join(one.dataDir, 'nats/authorization.conf');
  expect(readFileSync(authorization, 'utf8')).toContain(first[0]);
  expect(statSync(authorization).mode & 0o777).toBe(0o600);
});

test('a real stack gets no demo secret', () => {
  const real = volumes(false);
  initVolumes(real);
  expect(readdirSync(real.dataDir).sort()).toEqual(['credentials', 'mode', 'nats']);
});

test.each([
  [true, 'a demo fleet', 'Leave out docker-compose.real.yml'],
  [false, 'a real fleet', 'Add docker-compose.real.yml'],
])('the volumes of one kind of stack refuse the other (demo: %s)', (demo, holds, advice) => {
  const used = volumes(demo);
  initVolumes(used);
  expect(() => initVolumes({ ...used, demo: !demo })).toThrow(new RegExp(`${holds}.*${advice}`));
});
