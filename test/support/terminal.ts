import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cleanEnv, DROVER } from './processes.js';

/**
 * Runs a shell command, in which `drover` is the CLI, on a pseudo-terminal from util-linux's `script`.
 * `keys` are typed once a question shows.
 */
export async function atTerminal(dataDir: string, command: string, keys = '') {
  const env = {
    ...cleanEnv(),
    SHELL: '/bin/sh',
    DROVER_DATA_DIR: dataDir,
    NODE: process.execPath,
    CLI: DROVER,
  };
  const line = `drover() { "$NODE" "$CLI" "$@"; }; ${command}`;
  const child = spawn('script', ['--quiet', '--return', '--command', line, '/dev/null'], {
    env,
    cwd: dataDir,
    timeout: 30_000,
  });
  let screen = '';
  child.stdout.on('data', (text) => {
    screen += text;
    if (screen.endsWith('[y/N] ')) child.stdin.write(keys);
  });
  const [code] = await once(child, 'close');
  return { code, screen };
}
