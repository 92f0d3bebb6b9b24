import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { readEndpoints } from '../../cli/endpoints.js';
import { recordOutput } from './output.js';
import { cleanEnv, DROVER, makeTempDir, type RunOptions, removeDir } from './processes.js';
import { until } from './until.js';

/** Removed when the test ends, after whatever the test starts later has stopped. */
export function tempDirForTest(): string {
  const folder = makeTempDir();
  onTestFinished(() => removeDir(folder));
  return folder;
}

interface UpOptions extends Omit<RunOptions, 'stdin'> {
  /** The program and first arguments, for another copy than the checkout's. */
  command?: [string, ...string[]];
}

/** Starts `drover up`, and stops it when the test ends. */
export function launchUp(dataDir: string, args: string[], options: UpOptions = {}) {
  const up = spawnUp(dataDir, args, options);
  onTestFinished(up.stop);
  return up;
}

/** Starts `drover up` for several tests. The caller stops it. */
export function spawnUp(dataDir: string, args: string[], options: UpOptions = {}) {
  const [program, ...first] = options.command ?? [process.execPath, DROVER, 'up'];
  const env = {
    ...cleanEnv(),
    DROVER_NATS_SERVER: process.env.DROVER_NATS_SERVER,
    DROVER_KUBERNETES_BIN: process.env.DROVER_KUBERNETES_BIN,
    DROVER_ETCD: process.env.DROVER_ETCD,
    ...options.env,
  };
  const child = spawn(program, [...first, '--data-dir', dataDir, ...args], { env, cwd: options.cwd });
  const output = recordOutput('up');
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => output.lines.push(line));
  }
  let ended = false;
  const exited: Promise<number | null> = once(child, 'close').then(([code]) => {
    ended = true;
    return code;
  });
  const signal = (name: NodeJS.Signals) => {
    child.kill(name);
    return exited;
  };

  const printed = () => output.lines.join('\n');
  const endpoints = () => {
    const current = readEndpoints(dataDir);
    if (!current) throw new Error(`there is no endpoints.json; "drover up" printed:\n${printed()}`);
    return current;
  };
  return {
    pid: child.pid,
    /** Gives the exit code. */
    exited,
    signal,
    async stop() {
      output.finished = true;
      await signal('SIGTERM');
    },
    printed,
    endpoints,
    async ready(timeoutMs = 60_000) {
      await until('the banner', () => ended || printed().includes('Ctrl-C stops Drover'), { timeoutMs });
      if (ended) throw new Error(`"drover up" ended:\n${printed()}`);
      return endpoints();
    },
  };
}

/** The banner's commands, as one shell script that stops at the first failure. */
export function suggestedCommands(printed: string): string {
  const [, commands] = /try:\n(.+?)\n\n/s.exec(printed) ?? [];
  if (!commands) throw new Error(`no commands are suggested in:\n${printed}`);
  return `set -e\n${commands}`;
}
