import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writePrivateFile } from '../../libs/service/data-dir.js';
import { UserError } from '../../libs/util/errors.js';

const OWNER = 'up';
const LOCK_TRIES = 5;
const LEFTOVER_GRACE_MS = 10_000;
const POLL_MS = 50;

interface Claim {
  role: string;
  pid: number;
}

/**
 * Which processes use a data folder. Each has a file, ROLE.PID, that holds its start time, so that a
 * pid which has passed to another process is never taken for one of Drover's.
 */
export class Claims {
  readonly #dataDir: string;
  readonly #folder: string;

  constructor(dataDir: string) {
    this.#dataDir = dataDir;
    this.#folder = join(dataDir, 'processes');
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  /** Claims first and looks second, so of two that start together at least one sees the other. */
  async lock(): Promise<void> {
    for (let tries = 1; ; tries++) {
      this.add(OWNER, process.pid);
      const other = this.#live().find(({ role, pid }) => role === OWNER && pid !== process.pid);
      if (!other) return;
      this.unlock();
      if (tries === LOCK_TRIES) {
        throw new UserError(
          `"drover up" is already running on ${this.#dataDir} (pid ${other.pid}). ` +
            'Stop it, or give this one another --data-dir.',
        );
      }
      await sleep(Math.random() * 4 * POLL_MS);
    }
  }

  unlock(): void {
    this.remove(OWNER, process.pid);
  }

  /** The children of a killed `drover up` stop by themselves, but may not have finished. Needs the lock. */
  async endLeftovers(say: (line: string) => void): Promise<void> {
    const leftovers = () => this.#live().filter(({ role }) => role !== OWNER);
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      for (const { role, pid } of leftovers()) {
        say(`Ending ${role} (pid ${pid}), left over from an earlier run.`);
        signalIfAlive(pid, signal);
      }
      const deadline = performance.now() + LEFTOVER_GRACE_MS;
      while (leftovers().length > 0 && performance.now() < deadline) await sleep(POLL_MS);
    }
    const [stuck] = leftovers();
    if (stuck)
      throw new UserError(`${stuck.role} (pid ${stuck.pid}) still uses ${this.#dataDir}, and will not end`);
    for (const claim of this.#all()) if (!this.#isLive(claim)) this.remove(claim.role, claim.pid);
  }

  add(role: string, pid: number): void {
    const started = startOf(pid);
    if (started) writePrivateFile(this.#path({ role, pid }), started);
  }

  remove(role: string, pid: number): void {
    rmSync(this.#path({ role, pid }), { force: true });
  }

  #path({ role, pid }: Claim): string {
    return join(this.#folder, `${role}.${pid}`);
  }

  #all(): Claim[] {
    return readdirSync(this.#folder).flatMap((file) => {
      const [, role, pid] = /^([a-z-]+)\.([1-9]\d*)$/.exec(file) ?? [];
      return role ? [{ role, pid: Number(pid) }] : [];
    });
  }

  #live(): Claim[] {
    return this.#all().filter((claim) => this.#isLive(claim));
  }

  #isLive(claim: Claim): boolean {
    try {
      return readFileSync(this.#path(claim), 'utf8') === startOf(claim.pid);
    } catch {
      return false;
    }
  }
}

/** When a process began, or undefined if it has ended, even if nobody has collected it. */
export function startOf(pid: number): string | undefined {
  try {
    if (existsSync('/proc/self/stat')) {
      const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
      const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return state === 'Z' ? undefined : `${bootId()} ${fields[18]}`;
    }
    const env = { LC_ALL: 'C', TZ: 'UTC' };
    const row = execFileSync('/bin/ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], { env });
    const [state = 'Z', ...time] = row.toString().trim().split(/\s+/);
    return state.startsWith('Z') ? undefined : time.join(' ');
  } catch {
    return undefined;
  }
}

/** Linux counts start times from the boot. */
function bootId(): string {
  const path = '/proc/sys/kernel/random/boot_id';
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : '';
}

function signalIfAlive(pid: number, signal: string): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended, or the caller finds it still there.
  }
}
