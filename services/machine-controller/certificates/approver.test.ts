// The races that a real API server cannot be made to show at will.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KubeError } from '../../../libs/kube/api.js';
import { Tasks } from '../../../libs/runtime/tasks.js';
import { start as startObserving } from '../restore/restore.fixture.js';
import { Approver } from './approver.js';
import { ASKED, CertificateStory, CLIENT, NODE } from './story.fixture.js';

function start({ reread = (_) => {}, put = (body) => body, fresh = true, observing = false, stored = '2' }) {
  const story = new CertificateStory();
  story.boot('m');
  story.fresh = fresh;
  startObserving(story, observing);
  const request = story.request(CLIENT);
  const version = (object, resourceVersion) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion },
  });
  const seen = { ticks: 0, puts: [], recorded: [], log: { info: vi.fn(), warn: vi.fn() } };
  const api = {
    async request(method, path, { body } = {}) {
      if (method === 'PUT') return seen.puts.push(body.metadata.resourceVersion) && version(put(body), '3');
      return path.endsWith('/csr')
        ? version(request, stored)
        : { metadata: { resourceVersion: '1' }, items: [request] };
    },
    async *watch(_path, _query, signal) {
      yield* await once(signal, 'abort').then(() => []);
    },
  };
  const clock = { now: () => story.now, sleep: () => sleep(1) };
  const store = {
    world: () => story.world,
    catchUp: async () => {},
    change: async () => seen.ticks++,
    changeMachine: async (_ref, _origin, decide) => seen.recorded.push(...decide()),
  };
  const tasks = new Tasks(clock, seen.log, () => {});
  const cluster = { api, view: story.cluster, reread: async () => reread(story) };
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const shell = { store, clock, tasks, log: seen.log, newId: () => 'id' };
  const approver = new Approver(shell, cluster, async () => ASKED);
  approver.start(stopping.signal);
  return { story, seen, approver };
}

test('a Node that only the direct read shows stops the approval', async () => {
  const { seen } = start({ reread: (story) => story.register() });
  await expect.poll(() => seen.log.info.mock.calls[0]?.[1]).toContain(`${NODE} exists already`);
  expect(seen.puts).toEqual([]);
});

test('a request waits out a stale view', async () => {
  const { story, seen } = start({ fresh: false });
  await expect.poll(() => seen.ticks).toBeGreaterThan(10);
  expect(seen.puts).toEqual([]);
  story.fresh = true;
  await expect
    .poll(() => seen.recorded)
    .toMatchObject([{ $case: 'certificateApproved', value: { node: NODE } }]);
});

test('after a conflict the request is read again, and approved at its new version', async () => {
  const put = (body) => {
    if (body.metadata.resourceVersion === '1') throw new KubeError(409, {});
    return body;
  };
  const { seen } = start({ put });
  await expect.poll(() => seen.recorded).toHaveLength(1);
  expect(seen.puts).toEqual(['1', '2']);
});

test.each([404, 409])('after a %i for a request that has not changed, it is tried again', async (status) => {
  const put = vi.fn((body) => body);
  put.mockImplementationOnce(() => {
    throw new KubeError(status, {});
  });
  const { story, seen } = start({ put, stored: '1' });
  await expect.poll(() => seen.log.warn.mock.calls[0]?.[1]).toContain('approving it failed');
  story.now += 60_000;
  await expect.poll(() => seen.recorded).toHaveLength(1);
  expect(seen.puts).toEqual(['1', '1']);
});

test('an approval is withheld while Drover only observes, and made afterwards', async () => {
  const { story, seen, approver } = start({ observing: true });
  await expect.poll(() => approver.withheld()).toMatchObject([{ type: 'approve', name: 'csr' }]);
  expect(seen.puts).toEqual([]);
  startObserving(story, false);
  approver.resume();
  await expect.poll(() => seen.recorded).toHaveLength(1);
  expect(approver.withheld()).toEqual([]);
});
