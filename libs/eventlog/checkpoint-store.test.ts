import { afterAll, beforeAll, expect, it } from 'vitest';
import { startNats } from '../../test/support/nats.js';
import { CheckpointStore } from './checkpoint-store.js';

const STREAM = 'OBJ_CHECKPOINTS';
let nats, bus, first: CheckpointStore, second: CheckpointStore;

beforeAll(async () => {
  nats = await startNats();
  bus = await nats.openBus();
  [first, second] = [await CheckpointStore.open(bus), await CheckpointStore.open(bus)];
});
afterAll(() => nats.stop());

const read = async (store: CheckpointStore) => Buffer.from(await store.read()).toString();

it('keeps one whole checkpoint and nothing else, through racing writes and a crashed one', async () => {
  await bus.js.publish('$O.CHECKPOINTS.C.crashed', 'half');
  for (let round = 0; round < 10; round++) {
    const stored = await Promise.all(
      [first, second].map((store, index) => store.write(Buffer.from(`${round}-${index}`))),
    );
    expect(await read(first)).toBe(`${round}-${stored.lastIndexOf(true)}`);
  }
  expect((await bus.manager.streams.info(STREAM)).state.messages).toBe(2);
});

it('does without a checkpoint whose chunks are gone, and replaces it', async () => {
  await first.write(Buffer.from('lost'));
  await bus.manager.streams.purge(STREAM, { filter: '$O.CHECKPOINTS.C.>' });
  expect(await second.read()).toBeNull();
  await second.write(Buffer.from('new'));
  expect(await read(first)).toBe('new');
});
