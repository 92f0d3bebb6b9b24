import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isOlder, OLDEST_SERVER } from '../eventlog/server-version.js';
import { messageOf, UserError } from '../util/errors.js';
import { hasApt, unpackDebianPackage } from './debian.js';
import { configuredProgram, findProgram, pathFolders } from './find.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, run, thisHost } from './run.js';

const NAME = 'nats-server';
const VARIABLE = 'DROVER_NATS_SERVER';

/** Debian 12's own package is too old, and Debian 13's runs there. Ubuntu lacks the keys to verify that one. */
const PACKAGES = [
  { owner: 'Debian 13', folder: `${NAME}-trixie`, release: 'trixie' },
  { owner: 'the system', folder: NAME, release: undefined },
];

export interface NatsServer {
  path: string;
  /** Such as 2.10.27. */
  version: string;
}

/** Passes over a copy that is older than `oldest` or does not run, unless the variable names it. */
export async function obtainNatsServer(host: Host = thisHost, oldest = OLDEST_SERVER): Promise<NatsServer> {
  const wanted = `${NAME} ${oldest} or later`;
  const advice = `Install ${wanted} (https://nats.io/download/), then put it on PATH or set ${VARIABLE} to its path.`;
  const configured = configuredProgram(VARIABLE, host.env);
  if (configured) {
    return inspect(host, configured, oldest).catch((error: unknown) => {
      throw new UserError(
        `${messageOf(error)}. Set ${VARIABLE} to ${wanted}, or unset it for Drover to obtain one.`,
      );
    });
  }

  const paths = copies(host);
  const present = paths.map((path) => () => inspect(host, path, oldest));
  const fromPackages = PACKAGES.map(({ owner, folder, release }) => async () => {
    if (!hasApt(host)) return undefined;
    const root = join(cacheFolder(host), folder);
    host.say(`Drover needs ${wanted}. Unpacking ${owner}'s package into ${root}, which needs no root.`);
    // Not a copy that another process has unpacked since.
    if (paths.some((path) => path.startsWith(`${root}/`))) await rm(root, { recursive: true, force: true });
    await unpackDebianPackage(host, NAME, root, release);
    const path = findProgram(NAME, programFolders(root));
    return path ? inspect(host, path, oldest) : undefined;
  });
  const fromHomebrew = async () => {
    if (!findProgram('brew', pathFolders(host.env))) return undefined;
    host.say(`Drover needs ${wanted}. Running "brew install ${NAME}", which also upgrades an old one.`);
    await run(host, 'brew', ['install', NAME]);
    return findNatsServer(host, oldest);
  };
  return obtain(host, wanted, [...present, ...fromPackages, fromHomebrew], advice);
}

/** A copy that needs no installing. */
export async function findNatsServer(host: Host = thisHost, oldest = OLDEST_SERVER) {
  if (host.env[VARIABLE]) return obtainNatsServer(host, oldest);
  const found = copies(host).map((path) => inspect(host, path, oldest).catch(() => undefined));
  return (await Promise.all(found)).find(Boolean);
}

const programFolders = (root: string) => [join(root, 'usr/sbin'), join(root, 'usr/bin')];

function copies(host: Host): string[] {
  const cached = PACKAGES.flatMap(({ folder }) => programFolders(join(cacheFolder(host), folder)));
  return [...pathFolders(host.env), ...cached].flatMap((folder) => findProgram(NAME, [folder]) ?? []);
}

async function inspect(host: Host, path: string, oldest: string): Promise<NatsServer> {
  const output = await run(host, path, ['--version']).catch((error: unknown) => {
    throw new Error(`${path} does not run: ${messageOf(error)}`);
  });
  const [, version] = /^nats-server\D+(\d+\.\d+\.\d+)/.exec(output) ?? [];
  if (!version) throw new Error(`${path} is not ${NAME}`);
  if (isOlder(version, oldest)) throw new Error(`${path} is version ${version}, which is too old`);
  return { path, version };
}
