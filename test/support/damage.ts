// Damage to the files of a stopped NATS server's LOG.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const blocksFolder = (dataDir: string, stream = 'LOG') =>
  join(dataDir, 'nats/jetstream/$G/streams', stream, 'msgs');

/** Oldest first. */
export function blocksOf(dataDir: string, stream = 'LOG'): string[] {
  const names = readdirSync(blocksFolder(dataDir, stream)).filter((name) => name.endsWith('.blk'));
  return names
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))
    .map((name) => join(blocksFolder(dataDir, stream), name));
}

export function flipBit(path: string, offset: number, bit = 0): void {
  const bytes = readFileSync(path);
  bytes[offset] ^= 1 << bit;
  writeFileSync(path, bytes);
}

/** Where each record begins, by the lengths that they state. */
export function recordsOf(
  dataDir: string,
): { path: string; offset: number; length: number; sequence: number }[] {
  return blocksOf(dataDir).flatMap((path) => {
    const [bytes, records] = [readFileSync(path), []];
    for (let offset = 0; offset < bytes.length; offset += records.at(-1).length) {
      const [length, sequence] = [bytes.readUInt32LE(offset) % 2 ** 31, bytes.readBigUInt64LE(offset + 4)];
      records.push({ path, offset, length, sequence: Number(sequence) });
    }
    return records;
  });
}

/** In the commit itself, which the record's checksum follows. */
export function flipCommit(dataDir: string, sequence: number): void {
  const { path, offset, length } = recordsOf(dataDir).find((record) => record.sequence === sequence);
  flipBit(path, offset + length - 12);
}
