// After a clean stop NATS trusts its index of a stream, and with it each record's sequence. One flipped
// bit there makes it hide all later messages, or fill the memory. Without the index it checks every record.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** A record begins with its length and its sequence, and ends with a checksum. */
const SHORTEST_RECORD = 30;
const HAS_HEADERS = 2 ** 31;
/** In a sequence's upper half: the record is erased, or only stands for a deletion. */
const NO_MESSAGE = 2 ** 30;

/** The index stays otherwise, since a check drops all that follows a bad record in its block. */
export function dropMisleadingIndexes(storeDir: string): void {
  const streams = join(storeDir, 'jetstream/$G/streams');
  for (const stream of existsSync(streams) ? readdirSync(streams) : []) {
    const folder = join(streams, stream, 'msgs');
    const index = join(folder, 'index.db');
    if (existsSync(index) && !isInOrder(sequencesIn(folder))) rmSync(index);
  }
}

/** Nothing follows the last to contradict it, so that one may not skip any. */
function isInOrder(sequences: Iterable<number>): boolean {
  let [previous, step] = [0, 1];
  for (const sequence of sequences) {
    if (sequence <= previous) return false;
    step = previous === 0 ? 1 : sequence - previous;
    previous = sequence;
  }
  return step === 1;
}

function* sequencesIn(folder: string): Generator<number> {
  const blocks = readdirSync(folder).filter((name) => /^\d+\.blk$/.test(name));
  for (const name of blocks.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))) {
    const block = readFileSync(join(folder, name));
    for (let at = 0; at + SHORTEST_RECORD <= block.length; ) {
      const length = block.readUInt32LE(at) % HAS_HEADERS;
      if (length < SHORTEST_RECORD) break;
      const upper = block.readUInt32LE(at + 8);
      const sequence = upper * 2 ** 32 + block.readUInt32LE(at + 4);
      if (upper < NO_MESSAGE && sequence > 0) yield sequence;
      at += length;
    }
  }
}
