// NATS uses two fields of a stored record before, or without, checking them. One flipped bit there makes
// it hide all later messages, fill the memory or crash, and Drover could then not even report the damage.
import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';

/** A record: its length, sequence and time, the subject, the headers' length, the headers, data and a checksum. */
const AT = { sequence: 4, subjectLength: 20, subject: 22 };
const SHORTEST_RECORD = 30;
const HAS_HEADERS = 2 ** 31;
/** In a sequence's upper half: the record is erased, or only stands for a deletion. */
const NO_MESSAGE = 2 ** 30;
const HEADERS = { first: Buffer.from('NATS/1.0'), last: Buffer.from('\r\n\r\n') };

interface StoredRecord {
  path: string;
  offset: number;
  bytes: Buffer;
  sequence: number;
}

/** The server must be stopped. */
export function makeStoreReadable(storeDir: string): void {
  const streams = streamsDir(storeDir);
  for (const stream of existsSync(streams) ? readdirSync(streams) : []) {
    const folder = join(streams, stream, 'msgs');
    let [previous, step, ordered] = [0, 1, true];
    for (const record of existsSync(folder) ? recordsIn(folder) : []) {
      mendHeaderLength(record);
      step = previous === 0 ? 1 : record.sequence - previous;
      ordered &&= step > 0;
      previous = record.sequence;
    }
    // Nothing follows the last sequence to contradict it, so that one may not skip any. Without its index
    // NATS checks every record, but also drops all that follows a bad one in its block.
    if (!ordered || step !== 1) rmSync(join(folder, 'index.db'), { force: true });
  }
}

/** No checksum covers it, but the headers show their own end. */
function mendHeaderLength({ path, offset, bytes }: StoredRecord): void {
  if (bytes.readUInt32LE() < HAS_HEADERS) return;
  const at = AT.subject + bytes.readUInt16LE(AT.subjectLength);
  const start = at + 4;
  const end = bytes.indexOf(HEADERS.last, start) + HEADERS.last.length;
  if (end < start || bytes.readUInt32LE(at) === end - start || bytes.indexOf(HEADERS.first, start) !== start)
    return;
  bytes.writeUInt32LE(end - start, at);
  const file = openSync(path, 'r+');
  writeSync(file, bytes, at, 4, offset + at);
  closeSync(file);
}

/** Each block overwrites the last. A new buffer for each would pile up faster than they are collected. */
function blockReader(): (path: string) => Buffer {
  let buffer = Buffer.alloc(0);
  return (path) => {
    const file = openSync(path, 'r');
    try {
      const { size } = fstatSync(file);
      // Blocks are of nearly one size, and pages that are never written take no memory.
      if (size > buffer.length) buffer = Buffer.allocUnsafe(2 * size);
      let length = 0;
      for (let count = 1; count > 0 && length < size; length += count)
        count = readSync(file, buffer, length, size - length, length);
      return buffer.subarray(0, length);
    } finally {
      closeSync(file);
    }
  };
}

function* recordsIn(folder: string): Generator<StoredRecord> {
  const blocks = readdirSync(folder).filter((name) => /^\d+\.blk$/.test(name));
  const read = blockReader();
  for (const name of blocks.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))) {
    const path = join(folder, name);
    const block = read(path);
    for (let offset = 0; offset + SHORTEST_RECORD <= block.length; ) {
      const length = block.readUInt32LE(offset) % HAS_HEADERS;
      if (length < SHORTEST_RECORD) break;
      const upper = block.readUInt32LE(offset + AT.sequence + 4);
      const sequence = upper * 2 ** 32 + block.readUInt32LE(offset + AT.sequence);
      if (upper < NO_MESSAGE && sequence > 0)
        yield { path, offset, sequence, bytes: block.subarray(offset, offset + length) };
      offset += length;
    }
  }
}

/** It has a folder for each stream, by its name. */
export const streamsDir = (storeDir: string) => join(storeDir, 'jetstream/$G/streams');
