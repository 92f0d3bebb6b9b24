import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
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
  const conda = findConda(host);
  if (!conda) return;
  host.say(`${name} is not on PATH. Installing it from conda-forge into ${link}, which may take minutes.`);
  await mkdir(dirname(link), { recursive: true });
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
