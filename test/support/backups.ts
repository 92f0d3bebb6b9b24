// Small backups, held whole in memory.
import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { decodeBackup, encodeBackup, measureBackup } from '../../cli/backup-file/backup-file.js';

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export const contentOf = (backup) => ({
  ...backup,
  async *entries() {
    yield* backup.entries;
  },
});

export const backupBytes = async (backup) =>
  buffer(encodeBackup(contentOf(backup), await measureBackup(contentOf(backup))));

export async function readBackup(path: string) {
  const file = await open(path);
  try {
    const { takenAt, mode, entries } = await decodeBackup(file);
    return { takenAt, mode, entries: await collect(entries()) };
  } finally {
    await file.close();
  }
}
