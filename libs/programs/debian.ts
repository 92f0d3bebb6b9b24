import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findProgram, pathFolders } from './find.js';
import { type Host, run } from './run.js';

const DEBIAN_ARCHIVE = 'http://deb.debian.org/debian';
const DEBIAN_KEYS = '/usr/share/keyrings/debian-archive-keyring.gpg';

export function hasApt(host: Host): boolean {
  return ['apt-get', 'dpkg'].every((tool) => findProgram(tool, pathFolders(host.env)));
}

/**
 * Unpacks one package, without its dependencies, so that `target` stands for the root folder.
 * It needs no root, and changes nothing outside the target's parent. `release` names a Debian
 * release to take it from, in place of the system's own.
 */
export async function unpackDebianPackage(
  host: Host,
  name: string,
  target: string,
  release?: string,
): Promise<void> {
  await unpackInto(target, async (work) => {
    await (release ? downloadFrom(host, release, name, work) : download(host, name, work));
    await extract(host, work, work);
  });
}

/** As `unpackDebianPackage`, with the dependencies that the system lacks. `finish` gets the folder before it is in place. */
export async function unpackDebianPackages(
  host: Host,
  names: string[],
  target: string,
  finish: (draft: string) => Promise<void>,
): Promise<void> {
  await unpackInto(target, async (work) => {
    const fetchOnly = ['install', '--download-only', '--reinstall', '--no-install-recommends', '--yes'];
    await withOwnLists(host, ['-o', 'Debug::NoLocking=1', ...fetchOnly, ...names], work);
    await extract(host, join(work, 'cache/archives'), work);
    await finish(join(work, 'root'));
  });
}

/** `fill` makes the folder "root" in the one that it gets. */
async function unpackInto(target: string, fill: (work: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const work = await mkdtemp(`${target}.partial-`);
  try {
    await fill(work);
    await rename(join(work, 'root'), target).catch((error: unknown) => {
      // Another process may have finished the same download first.
      if (!existsSync(target)) throw error;
    });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

async function extract(host: Host, folder: string, work: string): Promise<void> {
  const archives = (await readdir(folder)).filter((file) => file.endsWith('.deb'));
  if (archives.length === 0) throw new Error('apt-get gave no package');
  for (const archive of archives) await run(host, 'dpkg', ['-x', join(folder, archive), 'root'], work);
}

async function download(host: Host, name: string, work: string): Promise<void> {
  try {
    await run(host, 'apt-get', ['download', name], work);
  } catch {
    // The system's package lists are missing or out of date, and only root may renew those.
    await withOwnLists(host, ['download', name], work);
  }
}

async function downloadFrom(host: Host, release: string, name: string, work: string): Promise<void> {
  const sources = join(work, 'sources.list');
  await writeFile(sources, `deb [signed-by=${DEBIAN_KEYS}] ${DEBIAN_ARCHIVE} ${release} main\n`);
  const only = ['-o', `Dir::Etc::SourceList=${sources}`, '-o', 'Dir::Etc::SourceParts=-'];
  await withOwnLists(host, ['download', name], work, only);
}

/** Runs apt-get with package lists and a cache of its own. */
async function withOwnLists(host: Host, command: string[], work: string, options: string[] = []) {
  const [lists, cache] = [join(work, 'lists'), join(work, 'cache')];
  await mkdir(join(lists, 'partial'), { recursive: true });
  await mkdir(join(cache, 'archives/partial'), { recursive: true });
  const privately = [...options, '-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${cache}`];
  // One broken repository fails the update, though another may have the package.
  const updateFailure = await run(host, 'apt-get', [...privately, 'update'], work).then(
    () => undefined,
    (error: unknown) => error,
  );
  await run(host, 'apt-get', [...privately, ...command], work).catch((error: unknown) => {
    throw updateFailure ?? error;
  });
}
