// P8 on a real store: whatever is done to its files, the controller has the whole fleet or says that it has not.
import { cpSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { withService } from '../../cli/client/controller.js';
import { makeStoreReadable } from '../../cli/local/nats-store.js';
import { LOG } from '../../libs/eventlog/streams.js';
import { OversightDefinition } from '../../libs/gen/drover/v1/oversight.js';
import { Random } from '../simulation/random.js';
import { collect } from '../support/collect.js';
import { blocksFolder, blocksOf, flipBit, recordsOf } from '../support/damage.js';
import { expectOneInstanceEach, untilResyncs } from '../support/fleet.js';
import { machineSet, type Stack, startStack, until } from '../support/index.js';
import { cloudWrites } from '../support/writes.js';

const FIRST_SEED = Number(process.env.DROVER_TEST_SEED ?? 0);
const SEEDS = 55;
const CONTROLLER = 'machine-controller';

/** Each says what it did. */
const DAMAGE: ((dataDir: string, random: Random) => string)[] = [
  (dataDir, random) => flipIn(dataDir, random, ({ length }) => random.between(22, length - 1)),
  // A record begins with its length, sequence and time.
  (dataDir, random) => flipIn(dataDir, random, () => random.between(0, 21)),
  // The length of its headers follows the subject.
  (dataDir, random) =>
    flipIn(
      dataDir,
      random,
      ({ path, offset }) => 22 + readFileSync(path).readUInt16LE(offset + 20) + random.between(0, 3),
    ),
  (dataDir, random) => {
    const block = random.pick(blocksOf(dataDir));
    const length = random.between(0, statSync(block).size - 1);
    truncateSync(block, length);
    return `${block} cut to ${length} bytes`;
  },
  (dataDir, random) => {
    const block = random.pick(blocksOf(dataDir));
    rmSync(block);
    return `${block} removed`;
  },
];

function flipIn(dataDir: string, random: Random, offsetIn): string {
  const record = random.pick(recordsOf(dataDir));
  const [offset, bit] = [offsetIn(record), random.between(0, 7)];
  flipBit(record.path, record.offset + offset, bit);
  return `bit ${bit} of byte ${offset} of commit ${record.sequence} flipped`;
}

describe.skipIf(process.env.DROVER_TEST_NATS_IMAGE).each([
  ['without', false],
  ['with', true],
])('a store %s snapshots (its files cannot be reached in a container)', (_, compacted) => {
  let stack: Stack;
  let whole: object[];
  let reported = 0;
  const store = (name: string) => join(stack.dataDir, name, 'jetstream');

  async function restartNats(meanwhile = () => {}) {
    await stack.terminate('nats');
    meanwhile();
    await Promise.all([stack.start('nats'), new Promise((resolve) => stack.bus.onReconnect(resolve))]);
  }

  async function resize(replicas: number) {
    await stack.scale('pool', replicas);
    await expectOneInstanceEach(stack, replicas);
  }

  async function served() {
    const objects = [...(await stack.list('MachineSet')), ...(await stack.list('Machine'))];
    return objects.map(({ metadata, spec }) => ({ metadata, spec }));
  }

  beforeAll(async () => {
    stack = await startStack({ env: { DROVER_RESYNC: '200ms' } });
    await Promise.all([stack.kill('metrics'), stack.kill(CONTROLLER)]);
    // A server that starts on a stream with so low a limit keeps it in small blocks.
    await stack.bus.manager.streams.update(LOG, { max_bytes: 100_000 });
    await restartNats();
    await stack.bus.manager.streams.update(LOG, { max_bytes: -1 });
    await stack.start(
      CONTROLLER,
      compacted ? { DROVER_HISTORY_RETENTION: '3s', DROVER_COMPACT_EVERY: '300ms' } : {},
    );
    await stack.apply(machineSet('pool', { replicas: 2 }));
    for (const replicas of [9, 3, 8, 2]) await resize(replicas);
    for (let replicas = 3; compacted; replicas = 7 - replicas) {
      const { first_seq, num_deleted } = (await stack.bus.manager.streams.info(LOG)).state;
      if (first_seq > 1 && num_deleted > 1) break;
      await resize(replicas);
    }
    await stack.terminate(CONTROLLER);
    await stack.start(CONTROLLER);
    for (const replicas of [10, 2, 12]) await resize(replicas);
    await until('the tags', async () => {
      await stack.cloud.clearRequests();
      await untilResyncs(stack, 3);
      return (await cloudWrites(stack)).length === 0;
    });
    whole = await served();
    await stack.terminate(CONTROLLER);
    await restartNats(() => cpSync(store('nats'), store('pristine'), { recursive: true }));
    expect(blocksOf(stack.dataDir).length).toBeGreaterThan(2);
  }, 180_000);
  afterAll(() => stack?.stop());

  async function openAfter(damage: () => void): Promise<string> {
    await stack.kill(CONTROLLER);
    await restartNats(() => {
      rmSync(store('nats'), { recursive: true });
      cpSync(store('pristine'), store('nats'), { recursive: true });
      damage();
      makeStoreReadable(join(stack.dataDir, 'nats'));
    });
    await stack.cloud.clearRequests();
    await stack.start(CONTROLLER);
    return (await fetch(`http://${stack.addresses[CONTROLLER].http}/readyz`)).text();
  }

  it('opens whole when nothing is done to it', async () => {
    expect(await openAfter(() => {})).toBe('ok\n');
    expect(await served()).toEqual(whole);
  });

  async function expectWholeOrReported(damage: () => string) {
    let done = '';
    const readiness = await openAfter(() => {
      done = damage();
    });
    if (readiness === 'ok\n') expect(await served(), done).toEqual(whole);
    else {
      reported++;
      expect(readiness, done).toMatch(/^the log is damaged: commits? \d+/);
      await withService(OversightDefinition, { dataDir: stack.dataDir }, async (oversight) => {
        const [review] = await collect(oversight.reviewRestore({}));
        expect(review, done).toMatchObject({ damage: readiness.trim(), confirmed: false });
      });
    }
    if ((await stack.list('Machine')).length > 0) await untilResyncs(stack, 2);
    expect(await cloudWrites(stack), done).toEqual([]);
  }

  // NATS notices these only when they are read, and may then shorten the stream.
  it.each([
    ['the subject length of the third last commit', -3, 21],
    ['the subject length of the last commit', -1, 21],
    ['the subject of the last commit', -1, 30],
  ])('with a flipped bit in %s', (what, index, byte) =>
    expectWholeOrReported(() => {
      const records = recordsOf(stack.dataDir).sort((a, b) => a.sequence - b.sequence);
      flipBit(records.at(index).path, records.at(index).offset + byte, 6);
      return what;
    }),
  );

  it.each(Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index))('seed %i', (seed) =>
    expectWholeOrReported(() => {
      const random = new Random(2 * seed + Number(compacted));
      const done = DAMAGE[seed % DAMAGE.length](stack.dataDir, random);
      // As after a crash.
      if (random.chance(0.4)) rmSync(join(blocksFolder(stack.dataDir), 'index.db'), { force: true });
      return done;
    }),
  );

  it('was really damaged by most seeds', () => expect(reported).toBeGreaterThan(SEEDS / 2));
});
