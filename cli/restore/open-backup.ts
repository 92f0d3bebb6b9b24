import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { type FileHandle, open, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A restore reads its file several times, so a pipe is first copied to disk. */
export async function openBackup(file: string, dataDir: string): Promise<FileHandle> {
  if (file !== '-' && (await stat(file)).isFile()) return open(file);
  // In a container, only the data folder can be written.
  const path = join(existsSync(dataDir) ? dataDir : tmpdir(), `restoring-${randomUUID()}.tmp`);
  const copy = await open(path, 'wx+', 0o600);
  try {
    await rm(path);
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file))
      await copy.writeFile(chunk);
    return copy;
  } catch (error) {
    await copy.close();
    throw error;
  }
}
