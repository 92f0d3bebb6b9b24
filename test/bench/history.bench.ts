// How long one Machine's calls take to find among up to 500,000.

import { expect, it, onTestFinished } from 'vitest';
import { callSubject, readCallsFor, readFailedLists } from '../../libs/eventlog/calls.js';
import { CALLS } from '../../libs/eventlog/streams.js';
import { CallEvent } from '../../libs/gen/drover/v1/calls.js';
import { startNats, until } from '../support/index.js';
import { report } from './figures.js';
import { sized } from './size.js';

const MACHINES = sized(5000, 50);
const MOST_ROUNDS = sized(100, 2);
/** A server that syncs each message stores fewer in this time. */
const FILL_MS = 60_000;

const named = (index: number) => ({ kind: 'Machine', namespace: 'ns', name: `worker-${index}`, uid: '' });

it("a Machine's calls are found within two seconds", { timeout: 600_000 }, async () => {
  const nats = await startNats();
  onTestFinished(nats.stop);
  const bus = await nats.openBus();
  const messages = Array.from({ length: MACHINES }, (_, index) => {
    const call = CallEvent.create({ account: { provider: 'azure' }, action: 'Get', objects: [named(index)] });
    return [callSubject(call), CallEvent.encode(call).finish()] as const;
  });
  let rounds = 0;
  for (const full = Date.now() + FILL_MS; rounds < MOST_ROUNDS && Date.now() < full; ) {
    rounds++;
    for (const message of messages) bus.connection.publish(...message);
    const stored = async () => (await bus.manager.streams.info(CALLS)).state.messages === rounds * MACHINES;
    await until('the calls to be stored', stored, { intervalMs: 10 });
  }

  const began = performance.now();
  const [calls] = await Promise.all([readCallsFor(bus, named(7), 1), readFailedLists(bus, 1)]);
  const took = performance.now() - began;
  expect(calls).toHaveLength(rounds);
  report({
    measure: "One Machine's cloud calls, for its history",
    value: took,
    unit: 'ms',
    atMost: 2000,
    beside: `among ${MACHINES * rounds}`,
  });
});
