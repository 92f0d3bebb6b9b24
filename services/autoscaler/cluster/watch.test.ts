import { once } from 'node:events';
import { setImmediate as settle } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { KubeError } from '../../../libs/kube/api.js';
import { watchCluster } from './watch.js';

test.each([
  ['csinodes', 403, true],
  ['csidrivers', 403, true],
  ['csinodes', 500, undefined],
  ['pods', 403, undefined],
])('where a list of %s fails with %i, it goes on blind to drivers: %s', async (resource, code, blind) => {
  const api = {
    async request(_method, path) {
      if (path.endsWith(`/${resource}`)) throw new KubeError(code, {});
      return { metadata: { resourceVersion: '1' }, items: [] };
    },
    async *watch(_path, _query, signal) {
      await once(signal, 'abort');
      yield* [];
    },
  };
  const [failures, stop] = [[], new AbortController()];
  onTestFinished(() => stop.abort());
  const listener = { podChanged() {}, changed() {}, failed: (path) => failures.push(path) };
  const timers = { now: () => 0, after: () => () => {} };
  const watch = watchCluster(api, listener, Date.now, stop.signal, timers);
  await settle();
  expect(watch.snapshot(new Map())?.blindToDrivers).toBe(blind);
  expect(failures).toEqual([expect.stringContaining(resource)]);
});
