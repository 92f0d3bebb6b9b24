import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child, type ChildSpec } from '../../cli/local/child.js';
import { type StandIns, withoutRealClouds } from '../../cli/up/demo.js';
import { recordOutput } from './output.js';
import { NODE_TUNING } from './tuning.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = join(ROOT, 'dist');
export const DROVER = join(DIST, 'cli/main.js');

/** A benchmark's service may have a million commits to replay. */
const START_LIMIT_MS = import.meta.env?.MODE === 'bench' ? 600_000 : 60_000;
const CLOSED_PORT = 'http://127.0.0.1:9';
const CLOSED_TLS_PORT = 'https://127.0.0.1:9';

export const makeTempDir = (): string => mkdtempSync(join(tmpdir(), 'drover-test-'));
export const removeDir = (path: string): void =>
  rmSync(path, { recursive: true, force: true, maxRetries: 3 });

/** Takes no Drover or cloud setting from the developer's shell, and leads the SDKs to loopback. */
export function cleanEnv(awsUrl = CLOSED_PORT, azure?: Omit<StandIns, 'awsUrl'>): NodeJS.ProcessEnv {
  // Node reads the extra certificates at each start, and no server on loopback needs them.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(DROVER_|NODE_EXTRA_CA_CERTS$)/.test(name),
  );
  return withoutRealClouds(
    { ...Object.fromEntries(inherited), ...NODE_TUNING },
    {
      awsUrl,
      azureUrl: azure?.azureUrl ?? CLOSED_TLS_PORT,
      caFile: azure?.caFile,
    },
  );
}

/** A process that a test starts and kills at will. Nothing restarts it. */
export function testProcess(spec: ChildSpec) {
  const output = recordOutput(spec.name);
  let child: Child | undefined;
  return {
    /** Resolves when it is ready. `extraEnv` holds for this run only. */
    async start(extraEnv: NodeJS.ProcessEnv = {}): Promise<void> {
      if (child?.running) throw new Error(`${spec.name} is already running`);
      if (output.finished) throw new Error(`${spec.name} was stopped for good`);
      child = new Child({ ...spec, env: { ...spec.env, ...extraEnv } }, (line) => output.lines.push(line));
      await child.ready(START_LIMIT_MS);
    },
    async kill(): Promise<void> {
      await child?.kill();
    },
    terminate: async () => (await child?.stop())?.code,
    async dispose(): Promise<void> {
      output.finished = true;
      await child?.kill();
    },
    pid: () => (child?.running ? child.pid : undefined),
    /** Of all its runs. */
    logs: () => output.lines.join('\n'),
  };
}

interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  stdin?: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

/** Runs a program to its end, whatever its exit code. */
export function runProgram(program: string, args: string[], options: RunOptions = {}): Promise<Result> {
  const { stdin, env = cleanEnv(), cwd } = options;
  return new Promise((resolve) => {
    const child = execFile(program, args, { env, cwd, maxBuffer: 2 ** 28 }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on('error', () => 'a program may exit without reading its input').end(stdin);
  });
}

export function runDrover(dataDir: string, args: string[], options: RunOptions = {}): Promise<Result> {
  const env = { ...cleanEnv(), DROVER_DATA_DIR: dataDir, ...options.env };
  return runProgram(process.execPath, [DROVER, ...args], { ...options, env });
}
