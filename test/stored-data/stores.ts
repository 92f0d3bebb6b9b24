// The data folders and backups that a release left behind, as files. A release's folder is never changed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KINDS } from '../../libs/resources/kinds.js';
import type { Stack } from '../support/index.js';

const FOLDER = fileURLToPath(new URL('stores', import.meta.url));
/** The rest of a data folder is tokens, keys and secrets. */
const KEPT = ['mode', 'nats/jetstream'];

/** Each as RELEASE/NAME. */
export const recordedStores = () =>
  readdirSync(FOLDER).flatMap((release) =>
    readdirSync(join(FOLDER, release)).map((name) => `${release}/${name}`),
  );

export const backupOf = (store: string) => join(FOLDER, store, 'fleet.backup');
export const hasBackup = (store: string) => existsSync(backupOf(store));
const archiveOf = (store: string) => join(FOLDER, store, 'data-folder.tar.gz');
const objectsOf = (store: string) => join(FOLDER, store, 'objects.jsonl');

/** NATS must be stopped. */
export function saveStore(store: string, dataDir: string, objects: object[]): void {
  mkdirSync(join(FOLDER, store), { recursive: true });
  execFileSync('tar', ['-czf', archiveOf(store), '-C', dataDir, ...KEPT]);
  writeFileSync(objectsOf(store), objects.map((object) => `${JSON.stringify(object)}\n`).join(''));
}

export function unpackStore(store: string, dataDir: string): void {
  execFileSync('tar', ['-xzf', archiveOf(store), '--no-same-owner', '-C', dataDir]);
}

/** What the controller served before it was stopped. */
export const storedObjects = (store: string) =>
  readFileSync(objectsOf(store), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Of every kind, now or as they were `at` a time. */
export async function servedObjects(controller: Stack['controller'], at?: number) {
  const objects = [];
  for (const kind of Object.keys(KINDS)) {
    for await (const { objectsJson } of controller.listObjects({ kind, at }))
      objects.push(...objectsJson.map((json) => JSON.parse(json)));
  }
  return objects;
}
