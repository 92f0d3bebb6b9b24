// The message `Backup`, written and read field by field, so that it is never whole in memory.
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { Backup, type Backup_Entry } from '../../libs/gen/drover/v1/oversight.js';

/** A tag and a length, or a tag and a number. */
const LONGEST_PREFIX = 20;
const CHUNK_BYTES = 256 * 1024;

/** What a backup holds, from the log or from a file. */
export interface BackupContent extends Omit<Backup, 'entries'> {
  /** Each call reads them anew, in order. */
  entries(): AsyncIterable<Backup_Entry>;
}

/** Joined, protobuf messages read as one. */
export async function* encodeBody({ takenAt, mode, entries }: BackupContent): AsyncGenerator<Uint8Array> {
  let writer = Backup.encode({ takenAt, mode, entries: [] });
  let bytes = 0;
  for await (const entry of entries()) {
    Backup.encode({ takenAt: 0, mode: '', entries: [entry] }, writer);
    bytes += entry.subject.length + entry.data.length;
    if (bytes < CHUNK_BYTES) continue;
    yield writer.finish();
    [writer, bytes] = [new BinaryWriter(), 0];
  }
  yield writer.finish();
}

/** Gives a `Backup` for each run of whole fields. */
export async function* decodeBody(chunks: AsyncIterable<Buffer>): AsyncGenerator<Backup> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    const length = wholeFieldsIn(rest);
    if (length > 0) yield Backup.decode(rest.subarray(0, length));
    rest = rest.subarray(length);
  }
  yield Backup.decode(rest);
}

function wholeFieldsIn(bytes: Buffer): number {
  const reader = new BinaryReader(bytes);
  let whole = 0;
  while (whole + LONGEST_PREFIX <= bytes.length) {
    const [, type] = reader.tag();
    const length = Number(reader.uint64());
    if (type === WireType.LengthDelimited) reader.pos += length;
    if (reader.pos > bytes.length) break;
    whole = reader.pos;
  }
  return whole;
}
