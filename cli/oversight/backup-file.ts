// A backup file: one line with the format's version, the body's length and its SHA-256, then the gzipped body.
import { createHash } from 'node:crypto';
import { type FileHandle, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Backup } from '../../libs/gen/drover/v1/oversight.js';
import { messageOf, UserError } from '../../libs/util/errors.js';

const MAGIC = 'drover-backup ';
const FORMAT = 1;
const LONGEST_HEADER = 200;

const checksumOf = (body: Uint8Array) => createHash('sha256').update(body).digest('hex');

export function encodeBackup(backup: Backup): Buffer {
  const body = gzipSync(Backup.encode(backup).finish());
  return Buffer.concat([Buffer.from(`${MAGIC}${FORMAT} ${body.length} ${checksumOf(body)}\n`), body]);
}

/** An error's message follows the file's name. */
export function decodeBackup(file: Buffer): Backup {
  const [header = ''] = file.toString('latin1', 0, LONGEST_HEADER).split('\n');
  if (!header.startsWith(MAGIC))
    throw new UserError(file.length === 0 ? 'is empty' : 'is not a Drover backup');
  const [format, length, checksum] = header.slice(MAGIC.length).split(' ');
  if (Number(format) > FORMAT)
    throw new UserError(`has format ${format}, from a newer Drover; upgrade to restore it`);
  const body = file.subarray(header.length + 1);
  if (checksum === undefined || body.length < Number(length))
    throw new UserError(`is truncated after ${file.length} bytes`);
  if (format !== String(FORMAT) || length !== String(body.length) || checksum !== checksumOf(body))
    throw new UserError('is corrupt: its checksum does not match');
  try {
    return Backup.decode(gunzipSync(body));
  } catch (error) {
    throw new UserError(`is corrupt: ${messageOf(error)}`);
  }
}

/** The file is whole and on disk when this returns. It replaces nothing but a backup or an empty file. */
export async function writeBackup(path: string, backup: Backup): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    if (!(await mayReplace(path))) throw new Error('it exists, and is not a backup');
    await withSynced(draft, 'wx', (file) => file.writeFile(encodeBackup(backup)));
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
