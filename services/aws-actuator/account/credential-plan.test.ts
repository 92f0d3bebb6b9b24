import { expect, test } from 'vitest';
import { planOfFile, readCredentialPlan } from './credential-plan.js';

const KEYS = 'aws_access_key_id = id\naws_secret_access_key = a/b+c=#d';
const keys = { kind: 'keys', accessKeyId: 'id', secretAccessKey: 'a/b+c=#d' };

test('reads keys among comments, a BOM, CRLF, quotes and other profiles', () => {
  const text = `\uFEFF# made by hand\n[__proto__]\ncredential_process = x\n[default] ; ours\n${KEYS} # rotated\nAWS_SESSION_TOKEN="t"`;
  expect(planOfFile(text.replaceAll('\n', '\r\n'))).toEqual({ ...keys, sessionToken: 't' });
});

test('reads a file that PowerShell has written as UTF-16', async () => {
  const file = Buffer.from(`\uFEFF[default]\r\n${KEYS}`, 'utf16le');
  const secrets = { read: async () => new Map([['credentials', file]]) };
  expect(await readCredentialPlan(secrets, { namespace: 'n', name: 's' })).toEqual(keys);
});

test('a profile can be its own source', () => {
  expect(planOfFile(`[default]\n${KEYS}\nrole_arn = r\nsource_profile = default`)).toEqual({
    kind: 'assumeRole',
    role: { arn: 'r' },
    source: keys,
  });
});

test('a role can be assumed from a web identity', () => {
  const outer =
    'role_arn = outer\nsource_profile = pod\nexternal_id = e\nduration_seconds = 900\nrole_session_name = s';
  expect(
    planOfFile(`[default]\n${outer}\n[profile pod]\nrole_arn = inner\nweb_identity_token_file = /t`),
  ).toEqual({
    kind: 'assumeRole',
    role: { arn: 'outer', sessionName: 's', durationSeconds: 900 },
    externalId: 'e',
    source: { kind: 'webIdentity', role: { arn: 'inner' }, tokenFile: '/t' },
  });
});

test.each([
  [`[other]\n${KEYS}`, 'the default profile is not in the file'],
  [KEYS, 'line 1 '],
  ['[default]\nrole_arn = r\nsource_profile = constructor', 'a source_profile is not in the file'],
  ['[default]\nrole_arn = r\nsource_profile = b\n[b]\nrole_arn = r\nsource_profile = default', 'loop'],
  ['[default]\nrole_arn = r\nsource_profile = b\n[b]\ncredential_process = x', 'must not run commands'],
  ['[default]\ncredential_source = Environment', 'needs role_arn'],
  ['[default]\nrole_arn = r\ncredential_source = Host', 'must be one of Environment'],
  ['[default]\nrole_arn = r\ncredential_source = Environment\nsource_profile = default', 'combined'],
  ['[default]\nsso_session = s', 'log in'],
  ['[default]\nrole_arn = r', 'needs'],
  [`[default]\n${KEYS}\nrole_arn = r`, 'role_arn needs'],
  ['[default]\naws_access_key_id = a b\naws_secret_access_key = c', 'a space'],
  ['[default]\nrole_arn = r\nweb_identity_token_file = /t\nduration_seconds = 1h', 'whole number'],
])('refuses %j', (text, words) => {
  expect(() => planOfFile(text)).toThrow(words);
});
