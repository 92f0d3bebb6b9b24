// A backup file: one line with the format's version, the body's length and its SHA-256, then the gzipped body.
import { createHash } from 'node:crypto';
import { type FileHandle, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { type BackupContent, decodeBody, encodeBody } from './backup-body.js';

const MAGIC = 'drover-backup ';
const FORMAT = 1;
const LONGEST_HEADER = 200;
const READ_BYTES = 256 * 1024;

type Chunks = AsyncIterable<Uint8Array>;

/** An error of the source surfaces in the loop that reads the result. */
const through = (source: Chunks, transform: typeof createGzip): AsyncIterable<Buffer> =>
  pipeline(Readable.from(source, { objectMode: false }), transform({ chunkSize: READ_BYTES }), () => {});

class Header {
  readonly #hash = createHash('sha256');
  #length = 0;

  static async of(body: Chunks): Promise<string> {
    const header = new Header();
    for await (const chunk of body) header.add(chunk);
    return header.finish();
  }

  add(chunk: Uint8Array): void {
    this.#hash.update(chunk);
    this.#length += chunk.length;
  }

  finish(): string {
    return `${MAGIC}${FORMAT} ${this.#length} ${this.#hash.digest('hex')}`;
  }
}

/** The header comes first, so the content is read twice: to measure it, and to write it. */
export const measureBackup = (content: BackupContent) => Header.of(through(encodeBody(content), createGzip));

export async function* encodeBackup(content: BackupContent, measured: string): AsyncGenerator<Uint8Array> {
  yield Buffer.from(`${measured}\n`);
  const header = new Header();
  for await (const chunk of through(encodeBody(content), createGzip)) {
    header.add(chunk);
    yield chunk;
  }
  if (header.finish() !== measured) throw new UserError('the log was compacted during the copy; try again');
}

/** Checks the whole file first. An error's message follows the file's name. */
export async function decodeBackup(file: FileHandle): Promise<BackupContent> {
  const { size } = await file.stat();
  const { buffer, bytesRead } = await file.read(Buffer.alloc(LONGEST_HEADER), 0, LONGEST_HEADER, 0);
  const [header = ''] = buffer.toString('latin1', 0, bytesRead).split('\n');
  if (!header.startsWith(MAGIC)) throw new UserError(size === 0 ? 'is empty' : 'is not a Drover backup');
  const [format, length, checksum] = header.slice(MAGIC.length).split(' ');
  if (Number(format) > FORMAT)
    throw new UserError(`has format ${format}, from a newer Drover; upgrade to restore it`);
  const start = header.length + 1;
  if (checksum === undefined || size - start < Number(length))
    throw new UserError(`is truncated after ${size} bytes`);
  if (header !== (await Header.of(readFrom(file, start))))
    throw new UserError('is corrupt: its checksum does not match');

  const runs = () => decodeBody(through(readFrom(file, start), createGunzip));
  const content = {
    takenAt: 0,
    mode: '',
    async *entries() {
      for await (const { entries } of runs()) yield* entries;
    },
  };
  try {
    for await (const { takenAt, mode, entries } of runs()) {
      content.takenAt ||= takenAt;
      content.mode ||= mode;
      if (entries.length > 0) break;
    }
  } catch (error) {
    throw new UserError(`is corrupt: ${messageOf(error)}`);
  }
  return content;
}

/** A stream would close the file when its reader leaves early. */
async function* readFrom(file: FileHandle, start: number): Chunks {
  for (let position = start; ; ) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(READ_BYTES), 0, READ_BYTES, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** The file is whole and on disk when this returns. It replaces nothing but a backup or an empty file. */
export async function writeBackup(path: string, bytes: Chunks): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    if (!(await mayReplace(path))) throw new Error('it exists, and is not a backup');
    await withSynced(draft, 'wx', async (file) => {
      for await (const chunk of bytes) await file.writeFile(chunk);
    });
    await rename(draft, path);
    await withSynced(dirname(path), 'r', async () => {});
  } catch (error) {
    await rm(draft, { force: true }).catch(() => 'it was never made');
    throw new UserError(`cannot write ${path}: ${messageOf(error)}`);
  }
}

async function mayReplace(path: string): Promise<boolean> {
  const found = await stat(path).catch(() => undefined);
  if (!found) return true;
  if (!found.isFile()) return false;
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(MAGIC.length)).finally(() => file.close());
  return found.size === 0 || buffer.toString() === MAGIC;
}

async function withSynced(
  path: string,
  flags: string,
  work: (file: FileHandle) => Promise<void>,
): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    await work(file);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** For a file's name. */
export const stampOf = (time: number) => new Date(time).toISOString().replace(/[-:]/g, '');
