import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Readiness } from '../../libs/service/readiness.js';
import { catchUp, probeLog } from './catch-up.js';

test('the service is not ready while a read of the log hangs', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const stopping = new AbortController();
  onTestFinished(() => {
    stopping.abort();
    vi.useRealTimers();
  });
  const [readiness, nats] = [new Readiness(), new EventTarget()];
  const log = { catchUp: () => once(nats, 'answer') };
  void probeLog(log, readiness, stopping.signal);
  vi.advanceTimersByTime(10_000);
  await expect(catchUp(log, readiness)).rejects.toMatchObject({
    code: 503,
    message: 'the API is waiting for the log',
  });
  nats.dispatchEvent(new Event('answer'));
  await once(readiness, 'change');
  expect(readiness.ready).toBe(true);
});
