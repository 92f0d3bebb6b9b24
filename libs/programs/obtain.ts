import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '../util/errors.js';
import type { Host } from './run.js';

/** Gives the program, or undefined where this way does not apply to the machine. */
type Source<T> = () => T | undefined | Promise<T | undefined>;

export function cacheFolder({ env }: Host): string {
  return resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'drover');
}

/** Takes the program from the first source that has it, or says why each that was tried failed. */
export async function obtain<T>(host: Host, name: string, sources: Source<T>[], advice: string): Promise<T> {
  const failures: string[] = [];
  for (const source of sources) {
    try {
      const program = await source();
      if (program) return program;
    } catch (error) {
      host.signal?.throwIfAborted();
      failures.push(`  ${messageOf(error)}`);
    }
  }
  throw new UserError(
    [`${name} is not installed, and could not be obtained.`, ...failures, advice].join('\n'),
  );
}
