import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findProgram, pathFolders } from './find.js';
import { type Host, run } from './run.js';

export function findConda(host: Host): string | undefined {
  return ['micromamba', 'mamba', 'conda']
    .map((name) => findProgram(name, pathFolders(host.env)))
    .find(Boolean);
}

/** The programs end up in `prefix`/bin, and run without the environment being activated. */
export async function createCondaEnvironment(
  host: Host,
  conda: string,
  prefix: string,
  packages: string[],
): Promise<void> {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run(host, conda, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
}

/**
 * For programs that have their folder's path built in, and so cannot be moved. `link` appears once the
 * folder is whole. Does nothing without conda.
 */
export async function installInPlace(
  host: Host,
  name: string,
  link: string,
  packages: string[],
): Promise<void> {
  const conda = await prepareInstall(host, name, link);
  if (!conda) return;
  const folder = await mkdtemp(`${link}-`);
  try {
    await createCondaEnvironment(host, conda, join(folder, 'env'), packages);
    await symlink(join(folder, 'env'), link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    // Another process may have finished the same download first.
    if (!existsSync(link)) throw error;
  }
}

/** Go programs can be moved, so the folder appears whole or not at all. Does nothing without conda. */
export async function installFromConda(
  host: Host,
  name: string,
  prefix: string,
  packages: string[],
): Promise<void> {
  const conda = await prepareInstall(host, name, prefix);
  if (!conda) return;
  const work = await mkdtemp(`${prefix}.partial-`);
  try {
    await createCondaEnvironment(host, conda, join(work, 'env'), packages);
    await rename(join(work, 'env'), prefix).catch((error: unknown) => {
      // Another process may have finished the same download first.
      if (!existsSync(prefix)) throw error;
    });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

/** The conda program, if there is one to install `target` with. */
async function prepareInstall(host: Host, name: string, target: string): Promise<string | undefined> {
  const conda = findConda(host);
  if (!conda) return undefined;
  host.say(`${name} is not on PATH. Installing it from conda-forge into ${target}, which may take minutes.`);
  await mkdir(dirname(target), { recursive: true });
  return conda;
}
