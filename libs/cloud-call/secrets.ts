import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ErrorClass, type SecretRef } from '../gen/drover/v1/cloud.js';
import { fault } from './failure.js';

/** The limit that Kubernetes sets for a Secret. */
const MAX_SECRET_BYTES = 1024 * 1024;

/** Says why a secret cannot be had, and never what it holds. */
export class SecretUnavailable extends Error {}

/** This source does not have the secret, so another may be asked. */
export class SecretAbsent extends SecretUnavailable {}

/** The source cannot be read just now. That says nothing about the secret. */
export class SecretsUnreachable extends SecretUnavailable {}

export interface SecretOrigin {
  /** Such as "the folder /run/secrets/default/aws". */
  place: string;
  /** How the secret of that name in a later source compares, unless there is none. */
  hides?: 'equal' | 'different' | 'unreadable';
}

export interface SecretSource {
  /** Gives those of the keys that the secret has. Throws SecretUnavailable. */
  read(secret: SecretRef, keys: readonly string[]): Promise<ReadonlyMap<string, Buffer>>;
  /** Of a secret that has just been read. */
  originOf(secret: SecretRef, keys: readonly string[]): Promise<SecretOrigin>;
}

export const secretName = ({ namespace, name }: SecretRef): string => `${namespace}/${name}`;

/** A secret that is forbidden is of no more use than one that is absent. An outage is no answer. */
export async function secretExists(secrets: SecretSource, secret: SecretRef): Promise<boolean> {
  try {
    await secrets.read(secret, []);
    return true;
  } catch (error) {
    if (!(error instanceof SecretUnavailable)) throw error;
    if (!(error instanceof SecretsUnreachable)) return false;
    throw fault(ErrorClass.TRANSIENT, 'CredentialsUnavailable', error.message);
  }
}

/** Reads `<folder>/<namespace>/<name>/<key>`. Links are followed, as a mounted Secret is made of them. */
export function folderSecrets(folder: string): SecretSource {
  return {
    async read(secret, keys) {
      if (![secret.namespace, secret.name, ...keys].every(isPlainName)) {
        throw new SecretUnavailable('that is not a valid name for a secret');
      }
      if (folder === '') throw new SecretAbsent('no secrets folder is set (--secrets-dir)');
      const path = join(folder, secret.namespace, secret.name);
      if (!(await stat(path).catch(unlessAbsent))?.isDirectory()) {
        throw new SecretAbsent(`there is no folder ${path}`);
      }
      const values = new Map<string, Buffer>();
      for (const key of keys) {
        const value = await readSecretFile(join(path, key));
        if (value) values.set(key, value);
      }
      return values;
    },
    originOf: async ({ namespace, name }) => ({ place: `the folder ${join(folder, namespace, name)}` }),
  };
}

/** A secret comes whole from one source: keys are never mixed. */
export function withFallback(first: SecretSource, second: SecretSource): SecretSource {
  return {
    async read(secret, keys) {
      try {
        return await first.read(secret, keys);
      } catch (error) {
        if (!(error instanceof SecretAbsent)) throw error;
        return second.read(secret, keys).catch((next: unknown) => {
          throw next instanceof SecretAbsent
            ? new SecretAbsent(`${error.message}, and ${next.message}`)
            : next;
        });
      }
    },
    async originOf(secret, keys) {
      const valuesIn = (source: SecretSource) => source.read(secret, keys).catch((error: unknown) => error);
      const [used, hidden] = await Promise.all([valuesIn(first), valuesIn(second)]);
      if (used instanceof SecretAbsent) return second.originOf(secret, keys);
      const origin = await first.originOf(secret, keys);
      if (hidden instanceof SecretAbsent) return origin;
      if (hidden instanceof Error) return { ...origin, hides: 'unreadable' };
      return { ...origin, hides: isDeepStrictEqual(used, hidden) ? 'equal' : 'different' };
    },
  };
}

/** Gives undefined if there is no such file. Refuses a pipe or a device, which may never end. */
export async function readSecretFile(path: string): Promise<Buffer | undefined> {
  const info = await stat(path).catch(unlessAbsent);
  if (!info) return undefined;
  if (!info.isFile() || info.size > MAX_SECRET_BYTES) {
    throw new SecretUnavailable('a value must be a regular file of at most 1 MiB');
  }
  return readFile(path).catch(unlessAbsent);
}

function isPlainName(name: string): boolean {
  return /^[^/\\\0]+$/.test(name) && name !== '.' && name !== '..';
}

function unlessAbsent({ code }: NodeJS.ErrnoException): undefined {
  if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
  throw new SecretUnavailable(`reading it failed with ${code}`);
}
