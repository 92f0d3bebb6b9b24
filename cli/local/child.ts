import { type ChildProcess, spawn } from 'node:child_process';
import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { parseLogLine } from './log-line.js';

const POLL_MS = 50;
/** A little more than a service allows itself. */
const STOP_LIMIT_MS = 10_000;
const LINES_KEPT = 12;

/**
 * Becomes the program, and leaves a watcher that signals its own process group when standard input
 * closes, as it does however the parent dies. Unlike a pid, a group with a live member is never reused.
 */
const tether = (signal: 'TERM' | 'KILL') =>
  `exec 3<&0; (read -r _ <&3; kill -${signal} 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`;

export interface ChildSpec {
  name: string;
  /** A service is a script for Node, built on `runService`. */
  run: { service: string } | { program: string; args: string[] };
  env: NodeJS.ProcessEnv;
  /** Throws, with the reason, until the child is ready. */
  probe(): Promise<void>;
  /** A program with nothing to save is killed outright: kube-apiserver would wait for its watches to close. */
  stateless?: boolean;
  /** A fault that the child shows in a line of its output, and that only a restart mends. */
  stuck?: {
    shownBy: RegExp;
    /** Resolves when a restart would help. */
    mendable(signal: AbortSignal): Promise<void>;
    /** Completes "NAME ...; restarting it". */
    reason: string;
  };
}

interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export const describeExit = ({ code, signal }: Exit): string =>
  signal ? `was killed by ${signal}` : `exited with code ${code}`;

/** One run of a process, which never outlives this one. */
export class Child {
  readonly exited: Promise<Exit>;
  readonly #spec: ChildSpec;
  readonly #process: ChildProcess;
  readonly #lastLines: string[] = [];
  #exit: Exit | undefined;

  constructor(spec: ChildSpec, onLine: (line: string) => void) {
    this.#spec = spec;
    this.#process = spawnTied(spec);
    const record = (line: string) => {
      if (this.#lastLines.push(line) > LINES_KEPT) this.#lastLines.shift();
      onLine(line);
    };
    for (const input of [this.#process.stdout, this.#process.stderr]) {
      if (input) createInterface({ input }).on('line', record);
    }
    this.#process.on('error', (error) => record(error.message));
    this.exited = new Promise((resolve) => {
      const settle = (code: Exit['code'], signal: Exit['signal']) => {
        this.#exit ??= { code, signal };
        resolve(this.#exit);
      };
      // "close" waits for the last output, but never comes while a grandchild holds the pipes.
      this.#process.once('close', settle);
      this.#process.once('exit', (code, signal) => setTimeout(settle, 1000, code, signal).unref());
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get running(): boolean {
    return this.#exit === undefined;
  }

  /** The child's own account of why it ended: its fatal log line, or else all it printed last. */
  get lastWords(): string {
    const lines = this.#lastLines.map(parseLogLine);
    const fatal = lines.filter(({ level }) => level === 'fatal');
    return (fatal.length > 0 ? fatal : lines).map((line) => `  ${line.text}`).join('\n');
  }

  async ready(limitMs: number): Promise<void> {
    const { name, probe } = this.#spec;
    const deadline = performance.now() + limitMs;
    for (;;) {
      const reason = await probe().then(() => undefined, messageOf);
      if (this.#exit) {
        throw new UserError(
          `${name} ${describeExit(this.#exit)} before it was ready\n${this.lastWords}`.trim(),
        );
      }
      if (reason === undefined) return;
      if (performance.now() > deadline) {
        throw new UserError(
          `${name} is not ready after ${limitMs / 1000} s: ${reason}\n${this.lastWords}`.trim(),
        );
      }
      await sleep(POLL_MS);
    }
  }

  /** Asks the child to stop, and kills it if it will not. */
  async stop(): Promise<Exit> {
    if (this.#spec.stateless) return this.kill();
    const limit = setTimeout(() => this.kill(), STOP_LIMIT_MS);
    this.#process.kill('SIGTERM');
    return this.exited.finally(() => clearTimeout(limit));
  }

  kill(): Promise<Exit> {
    this.#process.kill('SIGKILL');
    return this.exited;
  }
}

function spawnTied({ run, env, stateless }: ChildSpec): ChildProcess {
  // In a process group of its own, a child misses the terminal's Ctrl-C and can be stopped in its turn.
  const options = { env, detached: true };
  return 'service' in run
    ? spawn(process.execPath, [run.service], { ...options, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] })
    : spawn(
        '/bin/sh',
        ['-c', tether(stateless ? 'KILL' : 'TERM'), 'drover-tether', run.program, ...run.args],
        options,
      );
}

/** Not by `fetch`, whose loading would cost a container's health check more than all the rest. */
export function httpProbe(url: string): ChildSpec['probe'] {
  return async () => {
    const request = get(url, { agent: false, signal: AbortSignal.timeout(2000) });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on('response', resolve).on('error', () => reject(new Error(`nothing answers at ${url}`)));
    });
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(body.trim());
  };
}
