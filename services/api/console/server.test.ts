import { once } from 'node:events';
import { gunzipSync } from 'node:zlib';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { consoleToken, isConsoleToken } from '../../../libs/service/console-token.js';
import { PeerUnreachable } from '../../../libs/service/grpc-client.js';
import { consoleServer } from './server.js';
import { sharedAnswer, sharedAnswers } from './shared-answer.js';

const FLEET = { sets: Array(2000).fill('set') };
const away = async () => Promise.reject(new PeerUnreachable('refused'));
const app = consoleServer(
  {
    sources: { fleet: async () => FLEET, status: away, explain: async (object) => object },
    files: new Map([['index.html', { type: 'text/html', content: Buffer.from('page') }]]),
    admits: (header) => header === 'Bearer good',
    consoleUrl: 'https://drover.example.com',
    log: pino({ level: 'silent' }),
  },
  null,
);
const get = (url, headers = {}) => app.inject({ url, headers: { authorization: 'Bearer good', ...headers } });

test.each(['fleet', 'fleet?at=1', 'status', 'trend', 'cost', 'use', 'explain', 'timeline'])(
  '/data/%s needs a token, in the header',
  async (route) => {
    expect((await get(`/data/${route}`, { authorization: 'Bearer bad' })).statusCode).toBe(401);
    expect((await app.inject(`/data/${route}${route.includes('?') ? '&' : '?'}token=good`)).statusCode).toBe(
      401,
    );
  },
);

test("any view's URL gives the page, under a policy that allows no other origin", async () => {
  const { body, headers } = await app.inject('/objects/Machine/a/b.js');
  expect(body).toBe('page');
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
  expect(headers['referrer-policy']).toBe('no-referrer');
});

test.each([
  ['127.0.0.1:7453', 200],
  ['[::1]:8000', 200],
  ['LOCALHOST:1', 200],
  ['drover.example.com', 200],
  ['other.example.com:7453', 421],
  ['127.0.0.1.example.com', 421],
  ['localhost.example.com', 421],
])('the host %s gets %d', async (host, code) => {
  for (const url of ['/', '/data/fleet']) expect((await get(url, { host })).statusCode).toBe(code);
});

test.each(['POST', 'PUT', 'PATCH', 'DELETE'])('%s is refused', async (method) => {
  const answer = await app.inject({ method, url: '/data/fleet', headers: { authorization: 'Bearer good' } });
  expect(answer.statusCode).toBe(405);
});

test('a large answer is compressed, and not sent twice', async () => {
  const first = await get('/data/fleet', { 'accept-encoding': 'gzip, br' });
  expect(JSON.parse(String(gunzipSync(first.rawPayload)))).toEqual(FLEET);
  expect(first.headers['cache-control']).toBe('no-store');
  expect((await get('/data/fleet', { 'if-none-match': first.headers.etag })).statusCode).toBe(304);
});

test.each([
  ['/data/fleet?at=soon', 400, 'at: '],
  ['/data/explain?kind=Pod&name=a', 400, 'no such kind'],
  ['/data/explain?kind=Machine', 400, 'name: '],
  ['/data/secrets', 404, 'no such data'],
  ['/data/status', 503, 'machine-controller cannot be reached'],
])('%s gets %d, with the cause', async (url, code, cause) => {
  const answer = await get(url);
  expect([answer.statusCode, answer.json().message]).toEqual([code, expect.stringContaining(cause)]);
});

test("a link's token holds until its end, and only under its own key", () => {
  const token = consoleToken('key', 60_000);
  expect(isConsoleToken(token, 'key', 59_999)).toBe(true);
  expect(isConsoleToken(token, 'key', 60_000)).toBe(false);
  expect(isConsoleToken(token, 'rotated', 0)).toBe(false);
  for (const other of [token.replace('60.', '61.'), token.slice(0, -1), '', 'key'])
    expect(isConsoleToken(other, 'key', 0)).toBe(false);
});

test('open pages share one answer, but not a failure', async () => {
  let calls = 0;
  const answer = sharedAnswer(3_600_000, async () => (++calls === 1 ? away() : calls));
  await expect(answer()).rejects.toThrow('refused');
  expect([...(await Promise.all([answer(), answer()])), await answer()]).toEqual([2, 2, 2]);
});

test('pages of one object share its timeline, and the number of objects that are kept is bounded', async () => {
  const asked = [];
  const answer = sharedAnswers(({ name }) => new Promise(() => asked.push(name)));
  for (const name of ['a', 'b', 'a']) void answer({ name });
  expect(asked).toEqual(['a', 'b']);
  for (let name = 0; name < 100; name++) void answer({ name });
  void answer({ name: 'a' });
  expect(asked.at(-1)).toBe('a');
});

test('a page that gives up on a past time ends its replay, which is no fault', async () => {
  const [page, errors] = [new AbortController(), []];
  let ended = false;
  async function fleetAt(_, signal) {
    page.abort();
    await once(signal, 'abort');
    setImmediate(() => {
      ended = true;
    });
    throw signal.reason;
  }
  const log = { error: (each) => errors.push(each) };
  const server = consoleServer({ sources: { fleetAt }, admits: () => true, consoleUrl: '', log }, null);
  onTestFinished(() => server.close());
  const url = await server.listen({ host: '127.0.0.1', port: 0 });
  await expect(fetch(`${url}/data/fleet?at=1`, { signal: page.signal })).rejects.toThrow();
  await expect.poll(() => ended, { timeout: 60_000 }).toBe(true);
  expect(errors).toEqual([]);
});
