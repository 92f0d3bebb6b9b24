import { PassThrough } from 'node:stream';
import { setImmediate as settle } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KubeError } from './api.js';
import { Informer } from './informer.js';

const node = (version: number, uid = 'first') => ({
  metadata: { name: 'a', uid, resourceVersion: String(version) },
});
const list = (version: number, ...items) => ({ metadata: { resourceVersion: String(version) }, items });
const NOT_FOUND = new KubeError(404, {});

/** An informer that has listed the Node at version 5. The test answers each later request when it likes. */
async function watching() {
  const [requests, events, stop] = [[], new PassThrough({ objectMode: true }), new AbortController()];
  const api = {
    request: () => new Promise((resolve, reject) => requests.push({ resolve, reject })),
    watch: (_path, _query, signal) => {
      signal.addEventListener('abort', () => events.end());
      return events;
    },
  };
  const informer = new Informer(api, { path: '/nodes' });
  void informer.run(stop.signal);
  onTestFinished(() => stop.abort());
  const nextRequest = async () => {
    await vi.waitFor(() => expect(requests).not.toHaveLength(0), { interval: 5, timeout: 5000 });
    const { resolve, reject } = requests.shift();
    return async (reply) => {
      (reply instanceof Error ? reject : resolve)(reply);
      await settle();
    };
  };
  await (await nextRequest())(list(5, node(5)));
  return {
    informer,
    nextRequest,
    refresh: () => informer.refresh() && nextRequest(),
    reread: () => informer.reread('a', '/nodes/a') && nextRequest(),
    emit: (type: string, object) => events.write({ type, object }) && settle(),
  };
}

const deletions = {
  'the watch': ({ emit }) => emit('DELETED', node(7)),
  'a read': async ({ reread }) => (await reread())(NOT_FOUND),
};

test.each(Object.keys(deletions))('a deletion known from %s wins over each older reply', async (source) => {
  const cluster = await watching();
  const { informer, refresh, reread } = cluster;
  const [answerList, answerRead] = [await refresh(), await reread()];
  await deletions[source](cluster);

  informer.take(node(6));
  expect(informer.all()).toEqual([]);
  await answerRead(node(6));
  expect(informer.all()).toEqual([]);
  await answerList(list(6, node(6)));
  expect(informer.all()).toEqual([]);
  informer.take(node(8, 'second'));
  expect(informer.all()).toEqual([node(8, 'second')]);
});

test('a deletion known from a list wins over an older write, read and list', async () => {
  const { informer, refresh, reread, nextRequest } = await watching();
  informer.doubt();
  const [answerRelist, answerRead] = [await nextRequest(), await reread()];
  await (await refresh())(list(7));
  informer.take(node(6));
  await answerRead(node(6));
  await answerRelist(list(6, node(6)));
  expect(informer.all()).toEqual([]);
});

test('a watch that lags neither undoes a read of 404 nor hides it', async () => {
  const { informer, reread, emit } = await watching();
  const answer = await reread();
  await emit('MODIFIED', node(6));
  await answer(NOT_FOUND);
  await emit('MODIFIED', node(7));
  expect(informer.all()).toEqual([]);
});

test('a later read or list mends a 404 that was wrong', async () => {
  const { informer, refresh, reread } = await watching();
  await (await reread())(NOT_FOUND);
  await (await reread())(node(5));
  expect(informer.all()).toEqual([node(5)]);
  await (await reread())(NOT_FOUND);
  await (await refresh())(list(5, node(5)));
  expect(informer.all()).toEqual([node(5)]);
});

test('a restored server brings a deleted object back', async () => {
  const { informer, emit, nextRequest } = await watching();
  await emit('DELETED', node(7));
  informer.doubt();
  await (await nextRequest())(list(3, node(2)));
  expect(informer.all()).toEqual([node(2)]);
});
