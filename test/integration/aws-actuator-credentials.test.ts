import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ErrorClass, Purpose } from '../../libs/gen/drover/v1/cloud.js';
import { userDataDigest } from '../support/simulator.js';
import { errorOf, KEY_ID, LIST, machines, SECRET_KEY, startActuator } from './aws-actuator.fixture.js';

const SECRET = 'aws-cloud-credentials';
const ROLE = 'arn:aws:iam::123456789012:role/machines';
const TOKEN = 'eyJ.the-web-identity-token.that-must-stay-secret';
const KEYS = `aws_access_key_id = ${KEY_ID}\naws_secret_access_key = ${SECRET_KEY}\n`;

async function withWebIdentity() {
  const aws = await startActuator();
  const tokenFile = join(aws.folder, 'token');
  writeFileSync(tokenFile, `${TOKEN}\n`);
  aws.setSecret(SECRET, {
    credentials: `[default]\nrole_arn = ${ROLE}\nweb_identity_token_file = ${tokenFile}\n`,
  });
  return { ...aws, tokenFile };
}

const sourcedFrom = (source) => ({
  credentials: `[default]\nrole_arn = ${ROLE}\ncredential_source = ${source}`,
});

const signers = async (aws) => (await aws.cloud.requests()).map(({ accessKeyId }) => accessKeyId);

test('a rotated secret is used at once, and the file wins over the two keys', async () => {
  const aws = await startActuator();
  await aws.listed();
  aws.setSecret(SECRET, {
    credentials: '[default]\r\naws_access_key_id=AKIAROTATED\r\naws_secret_access_key=other\r\n',
    aws_access_key_id: KEY_ID,
    aws_secret_access_key: SECRET_KEY,
  });
  await aws.listed();
  expect(await signers(aws)).toEqual([KEY_ID, KEY_ID, 'AKIAROTATED', 'AKIAROTATED']);
});

test('a web identity is exchanged once, and again with a fresh token before it expires', async () => {
  const aws = await withWebIdentity();
  await Promise.all([aws.listed(), aws.listed()]);
  expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity', 'DescribeInstances', ...LIST]);
  expect((await signers(aws)).at(-1)).toMatch(/^ASIA/);

  writeFileSync(aws.tokenFile, 'a-newer-token');
  aws.skip(55 * 60_000);
  await aws.listed();
  expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity', ...LIST]);
  const tokens = (await aws.cloud.requests({ service: 'sts' })).map(({ params }) => params.WebIdentityToken);
  expect(tokens).toEqual([userDataDigest(TOKEN), userDataDigest('a-newer-token')]);
});

test('a role is assumed with the keys of its source profile', async () => {
  const aws = await startActuator();
  aws.setSecret(SECRET, {
    credentials: `[default]\nrole_arn = ${ROLE}\nsource_profile = base\nexternal_id = tenant-7\n[profile base]\n${KEYS}`,
  });
  await aws.listed();
  expect(await aws.calls()).toEqual(['AssumeRole', ...LIST]);
  expect(await aws.cloud.requests()).toMatchObject([
    { accessKeyId: KEY_ID, region: aws.world.region, params: { RoleArn: ROLE, ExternalId: 'tenant-7' } },
    ...LIST.map(() => ({ accessKeyId: expect.stringMatching(/^ASIA/) })),
  ]);
});

test.each([
  ['InvalidIdentityToken', 400, ErrorClass.AUTH],
  ['IDPCommunicationError', 400, ErrorClass.AUTH],
  ['Throttling', 400, ErrorClass.THROTTLED],
  ['InternalFailure', 500, ErrorClass.TRANSIENT],
])(
  '%s from STS is one event for the Machines held back, and is not remembered',
  async (code, status, errorClass) => {
    const aws = await withWebIdentity();
    await aws.cloud.addFault({
      kind: 'error',
      service: 'sts',
      code,
      status,
      message: `bad: ${TOKEN}`,
      times: 1,
    });
    const error = errorOf(await aws.resolve(machines(3)));
    expect(error).toMatchObject({ code, errorClass, message: 'bad: [redacted]' });
    expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity']);
    expect(aws.events).toMatchObject([
      { error, purpose: Purpose.CREATE, failureReason: 'error getting credentials', objects: machines(3) },
    ]);
    await aws.resolved();
  },
);

test('a launch that STS holds up was never sent, whatever became of the STS call', async () => {
  const aws = await withWebIdentity();
  const request = await aws.resolved();
  aws.skip(3_600_000);
  await aws.cloud.addFault({ kind: 'drop', service: 'sts' });
  expect(errorOf(await aws.launch(request), 'refused').action).toBe('AssumeRoleWithWebIdentity');
});

test('credentials that AWS rejects are not used again', async () => {
  const aws = await withWebIdentity();
  await aws.cloud.addFault({ kind: 'error', service: 'ec2', code: 'RequestExpired', times: 1 });
  expect(errorOf(await aws.list()).errorClass).toBe(ErrorClass.AUTH);
  await aws.calls();
  await aws.listed();
  expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity', ...LIST]);
});

test.each([
  ['is missing', undefined, 'no folder'],
  ['has one key of two', { aws_access_key_id: KEY_ID }, 'aws_secret_access_key'],
  ['is not an ini file', { credentials: SECRET_KEY }, 'line 1'],
  ['has an empty profile', { credentials: '[default]\nregion = x' }, 'needs'],
  ['runs a command', { credentials: `[default]\n${KEYS}credential_process = true` }, 'must not run commands'],
  ['names a metadata service that is switched off', sourcedFrom('Ec2InstanceMetadata'), 'METADATA_DISABLED'],
  ['names a container that is not there', sourcedFrom('EcsContainer'), 'EcsContainer failed'],
  [
    'has no token',
    { credentials: `[default]\nrole_arn = ${ROLE}\nweb_identity_token_file = /no/such` },
    'missing',
  ],
])('a secret that %s is AUTH with no call, though the host has credentials', async (_, values, words) => {
  const aws = await startActuator();
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'AKIAOFTHEHOST');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy');
  aws.setSecret(SECRET, values);
  const error = errorOf(await aws.resolve());
  expect(error).toMatchObject({ errorClass: ErrorClass.AUTH, code: 'CredentialsUnavailable', action: '' });
  expect(error.message).toContain(words);
  expect(error.message + aws.logLines.join()).not.toContain(SECRET_KEY);
  expect(await aws.calls()).toEqual([]);
});

test('with no secret, the default chain is used, and its STS call has an event', async () => {
  const aws = await withWebIdentity();
  aws.world.credentials = undefined;
  expect(errorOf(await aws.list())).toMatchObject({ errorClass: ErrorClass.AUTH, action: '' });

  vi.stubEnv('AWS_ROLE_ARN', ROLE);
  vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', aws.tokenFile);
  await aws.cloud.addFault({ kind: 'error', service: 'sts', code: 'InternalFailure', status: 500, times: 1 });
  expect(errorOf(await aws.list()).code).toBe('InternalFailure');
  expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity']);
  await aws.listed();
  expect(await aws.calls()).toEqual(['AssumeRoleWithWebIdentity', ...LIST]);

  vi.stubEnv('AWS_ACCESS_KEY_ID', 'AKIAOFTHEHOST');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy');
  aws.skip(3_600_000);
  await aws.listed();
  expect((await signers(aws)).at(-1)).toBe('AKIAOFTHEHOST');
});

test("any region is signed for, at serviceEndpoints or else at the SDK's variable", async () => {
  const aws = await startActuator();
  vi.stubEnv('AWS_REGION', 'eu-west-1');
  vi.stubEnv('AWS_USE_FIPS_ENDPOINT', 'true');
  aws.world.region = 'xx-invented-9';
  await aws.listed();

  vi.stubEnv('AWS_ENDPOINT_URL', aws.url);
  aws.world.platform = {};
  expect(errorOf(await aws.list())).toMatchObject({ code: 'ClientMisconfigured', action: '' });
  vi.stubEnv('AWS_USE_FIPS_ENDPOINT', undefined);
  aws.world.region = 'ap-southeast-3';
  await aws.listed();
  await aws.calls();
  expect((await aws.cloud.requests()).map(({ region }) => region)).toEqual([
    ...LIST.map(() => 'xx-invented-9'),
    ...LIST.map(() => 'ap-southeast-3'),
  ]);
});

test.each([
  ['Environment', 'AKIAOFTHEHOST'],
  ['Ec2InstanceMetadata', 'ASIAOFTHEINSTANCE'],
  ['EcsContainer', 'ASIAOFTHECONTAINER'],
])('credential_source = %s assumes the role with those credentials', async (source, accessKeyId) => {
  const aws = await startActuator();
  const Expiration = new Date(Date.now() + 3_600_000).toISOString();
  const keys = (AccessKeyId) => JSON.stringify({ AccessKeyId, SecretAccessKey: 's', Token: 't', Expiration });
  const pages = {
    '/latest/api/token': 'token',
    '/latest/meta-data/iam/security-credentials/': 'node',
    '/latest/meta-data/iam/security-credentials/node': keys('ASIAOFTHEINSTANCE'),
    '/container': keys('ASIAOFTHECONTAINER'),
  };
  const host = createServer((request, response) => response.end(pages[request.url]));
  await new Promise((resolve) => host.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void host.close().closeAllConnections());
  const url = `http://127.0.0.1:${host.address().port}`;
  vi.stubEnv('AWS_EC2_METADATA_SERVICE_ENDPOINT', url);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'false');
  vi.stubEnv('AWS_CONTAINER_CREDENTIALS_FULL_URI', `${url}/container`);
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'AKIAOFTHEHOST');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy');
  aws.setSecret(SECRET, sourcedFrom(source));
  await aws.listed();
  const [assume, read] = await aws.cloud.requests();
  expect(assume).toMatchObject({ action: 'AssumeRole', accessKeyId, params: { RoleArn: ROLE } });
  expect(read.accessKeyId).toMatch(/^ASIA[0-9A-F]{16}$/);
});
