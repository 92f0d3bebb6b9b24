// What the API says about itself and about its caller.
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { standInForLosses } from '../../libs/eventlog/losses.js';
import { Readiness, SERVING_PATH } from '../../libs/service/readiness.js';
import { RESOURCES, rootOf, SELF_REVIEWS } from '../../services/api/resources.js';
import { machine, NAMESPACE } from '../support/manifests.js';
import { MACHINES, startApi } from './api.fixture.js';

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const PROTOBUF = { 'content-type': 'application/vnd.kubernetes.protobuf' };
const throughCluster = {
  authenticate: () => ({ name: 'someone', role: 'cluster' }),
  review: async () => true,
};

test('health needs no token, and only readiness fails without NATS, room or a whole log', async () => {
  const readiness = new Readiness();
  const { open, projection } = await startApi({ readiness });
  const ask = async (path) => {
    const response = await open('GET', path, undefined, { authorization: '' });
    return `${response.statusCode} ${await text(response)}`;
  };
  const all = () => Promise.all(['/healthz', '/livez', '/readyz'].map(ask));
  expect(await all()).toEqual(['200 ok', '200 ok', '200 ok']);
  expect(await ask('/livez?verbose')).toBe('200 [+]ping ok\nlivez check passed\n');
  projection.fleet.losses.note(standInForLosses([{ first: 14, last: 14 }], 14));
  readiness.faults.set('store', 'the disk is full');
  expect(await all()).toEqual([
    '200 ok',
    '200 ok',
    '503 [+]ping ok\n[-]the log is damaged: commit 14 is missing\n[-]the disk is full\nreadyz check failed\n',
  ]);
  expect(await ask(SERVING_PATH)).toBe('200 ok');
  readiness.set('NATS', false);
  expect(await ask(SERVING_PATH)).toMatch(/^503/);
  expect(await all()).toEqual(['200 ok', '200 ok', expect.stringMatching(/^503 .+waiting for NATS/s)]);
  expect(await ask('/version')).toMatch(/^401/);
});

test('no kind is in "all", and "drover" leaves Networks out', async () => {
  const { get } = await startApi();
  const roots = new Set(RESOURCES.map(({ apiVersion }) => rootOf(apiVersion)));
  const lists = await Promise.all([...roots].map((root) => get(root)));
  const members = lists
    .flatMap(({ resources }) => resources)
    .flatMap(({ name, categories = [] }) => categories.map((category) => `${category}: ${name}`));
  expect(members.sort()).toEqual([
    'drover: headrooms',
    'drover: machineautoscalers',
    'drover: machinedisruptionbudgets',
    'drover: machinehealthchecks',
    'drover: machines',
    'drover: machinesets',
  ]);
});

test.each(['admin', 'viewer'])('can-i tells the %s what each request then gets', async (token) => {
  const { send } = await startApi();
  const headers = { authorization: `Bearer ${token}` };
  const methods = { create: 'POST', get: 'GET', update: 'PUT', delete: 'DELETE' };
  for (const type of RESOURCES) {
    const { apiVersion, group, plural: resource, namespaced, subresources } = type;
    const collection = `${rootOf(apiVersion)}${namespaced ? `/namespaces/${NAMESPACE}` : ''}/${resource}`;
    for (const subresource of ['', ...Object.keys(subresources)]) {
      for (const [verb, method] of Object.entries(methods)) {
        const onCollection = verb === 'create' && !subresource;
        const path = onCollection ? collection : [collection, 'one', subresource].filter(Boolean).join('/');
        const spec = { resourceAttributes: { verb, group, resource, subresource } };
        const { status } = (await send('POST', REVIEWS, { spec }, headers)).body;
        const { code } = await send(method, path, method === 'GET' ? undefined : {}, headers);
        expect(status.allowed, `${verb} ${path}: ${code}`).toBe(![403, 405].includes(code));
      }
    }
  }
});

test.each([
  ['admin', { resourceAttributes: { verb: 'get', resource: 'pods' } }, 'does not serve'],
  ['admin', { resourceAttributes: { verb: 'create', resource: 'secrets' } }, '--secrets-dir'],
  ['admin', { nonResourceAttributes: { verb: 'get', path: '/metrics' } }, 'does not serve'],
  ['viewer', { resourceAttributes: { verb: '*', resource: '*' } }, 'may only read'],
  ['viewer', { resourceAttributes: { verb: '*', group: '*', resource: 'machines' } }, 'may only read'],
])('can-i tells the %s why not: %j', async (token, spec, why) => {
  const { send } = await startApi();
  const { body } = await send('POST', REVIEWS, { spec }, { authorization: `Bearer ${token}` });
  expect(body.status).toEqual({ allowed: false, reason: expect.stringContaining(why) });
});

test('a review is refused if it is malformed, or about someone else', async () => {
  const { send } = await startApi();
  for (const [body, headers] of [[{ spec: {} }], ['{'], ['{}', PROTOBUF], ['k8s\0\x12\x7f', PROTOBUF]])
    expect((await send('POST', REVIEWS, body, headers)).code, JSON.stringify(body)).toBe(400);
  const proxied = await startApi(throughCluster);
  for (const { apiVersion, plural } of SELF_REVIEWS) {
    const path = `${rootOf(apiVersion)}/${plural}`;
    expect((await send('POST', path, {}, { 'impersonate-user': 'other' })).code).toBe(403);
    expect((await proxied.send('POST', path, {})).code).toBe(403);
  }
});

test("a delete's options in protobuf are refused, not ignored", async () => {
  const { story, send, get } = await startApi();
  story.apply(machine('one'));
  expect((await send('DELETE', `${MACHINES}/one`, 'k8s\0\x12\x05\x2a\x03All', PROTOBUF)).code).toBe(400);
  expect((await get(`${MACHINES}/one`)).metadata).not.toHaveProperty('deletionTimestamp');
});
