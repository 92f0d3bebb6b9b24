// Where the product is cut off from sockets, real time and the thread pool. Import this before any of it.
import { devNull } from 'node:os';
import { vi } from 'vitest';

export type Sabotage = 'client token' | 'due-time check' | 'id canonicalisation';

const seams = vi.hoisted(() => ({
  /** Of the run under way. */
  scheduler: undefined,
  /** Gives the way to the cloud for the actuator that is being created. */
  wire: undefined,
  /** The safeguard to take out. */
  sabotage: undefined as Sabotage | undefined,
}));

export const current = seams;

vi.mock('node:timers/promises', async (original) => ({
  ...(await original()),
  setTimeout: (ms) => seams.scheduler.sleep(ms),
}));

vi.mock('node:zlib', async (original) => {
  const zlib = await original();
  return {
    ...zlib,
    gzip: (data, done) => done(null, zlib.gzipSync(data)),
    gunzip: (data, done) => done(null, zlib.gunzipSync(data)),
  };
});

vi.mock('../../services/aws-actuator/sdk/transport.js', () => ({
  Transport: class {
    requestHandler = { handle: seams.wire };
  },
}));

vi.mock('../../services/azure-actuator/sdk/policy.js', async (original) => {
  const real = await original();
  return {
    ...real,
    callPolicy(instruments, onRejected) {
      const { name, sendRequest } = real.callPolicy(instruments, onRejected);
      return { name, sendRequest: (request) => sendRequest(request, instruments.wire) };
    },
  };
});

vi.mock('../../services/aws-actuator/launch/frozen-request.js', async (original) => {
  const real = await original();
  return {
    ...real,
    attemptOf(...args) {
      const request = real.attemptOf(...args);
      // Given no token, the SDK invents one for each attempt. This does the same from the seed.
      if (seams.sabotage === 'client token') request.ClientToken = `invented-${seams.scheduler.now}`;
      return request;
    },
  };
});

vi.mock('../../services/machine-controller/shell/decision.js', async (original) => {
  const real = await original();
  return {
    ...real,
    whenDue: (dueAt, now, decision) =>
      seams.sabotage === 'due-time check' ? decision : real.whenDue(dueAt, now, decision),
  };
});

vi.mock('../../libs/providers/provider-id.js', async (original) => {
  const real = await original();
  return {
    ...real,
    canonicalProviderId: (text) =>
      seams.sabotage === 'id canonicalisation' ? text : real.canonicalProviderId(text),
  };
});

/** Puts the globals on the scheduler's time. Returns a function that puts them back. */
export function enter(scheduler, sabotage: Sabotage | undefined): () => void {
  const real = { now: Date.now, setTimeout, clearTimeout };
  Object.assign(seams, { scheduler, sabotage });
  vi.stubEnv('AWS_ENDPOINT_URL', 'http://127.0.0.1:9');
  vi.stubEnv('AWS_CONFIG_FILE', devNull);
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', devNull);
  Date.now = () => scheduler.now;
  globalThis.setTimeout = (run, ms = 0) => ({ cancel: scheduler.after(ms, run), unref() {} });
  globalThis.clearTimeout = (timer) => (timer?.cancel ? timer.cancel() : real.clearTimeout(timer));
  return () => {
    Date.now = real.now;
    Object.assign(globalThis, { setTimeout: real.setTimeout, clearTimeout: real.clearTimeout });
    vi.unstubAllEnvs();
  };
}
