// Small backups, held whole in memory.
import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { decodeBackup, encodeBackup, measureBackup } from '../../cli/backup-file/backup-file.js';
import { collect } from './collect.js';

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
