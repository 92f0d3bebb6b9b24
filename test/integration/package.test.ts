import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { expectConsoleToWork } from '../support/browser.js';
import { ROOT, runDrover, runProgram } from '../support/processes.js';
import { until } from '../support/until.js';
import { launchUp, suggestedCommands, tempDirForTest } from '../support/up.js';

const TIME_LIMIT_MS = 20 * 60_000;

/** The user's own, for the registry and its proxy, but without what npm and vitest add. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(INIT_CWD|NODE_ENV|DROVER_(?!NATS_SERVER))/.test(name)),
  ),
  INIT_CWD: undefined,
  DROVER_PENDING_REQUEUE: '500ms',
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
};

async function succeed(cwd: string, program: string, ...args: string[]) {
  const { code, stdout, stderr } = await runProgram(program, args, { cwd, env });
  expect(code, `${program} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

/** The working tree as a repository of its own, with nothing installed or built. */
async function freshClone() {
  const clone = join(tempDirForTest(), 'drover');
  const files = await succeed(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file));
  }
  await succeed(clone, 'git', 'init');
  await succeed(clone, 'git', 'add', '.');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  await succeed(clone, 'git', ...author, 'commit', '--no-gpg-sign', '--no-verify', '--message', 'Test');
  return clone;
}

async function expectDemoToWork(cwd: string, ...command: [string, ...string[]]) {
  const dataDir = tempDirForTest();
  const up = launchUp(dataDir, [], { command, cwd, env });
  await up.ready(TIME_LIMIT_MS);
  const running = async () =>
    (await runDrover(dataDir, ['get', 'machines'])).stdout.match(/ Running /g) ?? [];
  await until('the example fleet to run', async () => (await running()).length === 7, {
    timeoutMs: 90_000,
    intervalMs: 1000,
  });
  // As the banner says to get it.
  const [, consoleCommand = 'false'] = /signs in to the console:\n(.+)/.exec(up.printed()) ?? [];
  const link = await succeed(cwd, '/bin/sh', '-c', `${consoleCommand} --data-dir "$0"`, dataDir);
  expect(up.printed()).toContain(new URL(link).origin);
  await expectConsoleToWork(link, 7);
  expect(await succeed(cwd, '/bin/sh', '-c', suggestedCommands(up.printed()))).toContain('demo-worker');
  expect(await up.signal('SIGTERM')).toBe(0);
  expect(readdirSync(join(dataDir, 'processes'))).toEqual([]);
}

async function expectInstalledDemoToWork(source: string) {
  const project = tempDirForTest();
  writeFileSync(join(project, 'package.json'), '{}');
  await succeed(project, 'npm', 'install', source);
  const notices = readFileSync(join(project, 'node_modules/drover/dist/THIRD_PARTY_NOTICES.txt'), 'utf8');
  for (const library of ['fastify', 'react-dom', 'uplot']) expect(notices).toContain(`# ${library} `);
  await expectDemoToWork(project, join(project, 'node_modules/.bin/drover'), 'up', '--demo');
}

test('npm start works in a fresh clone, and so does what npm pack makes of it', {
  timeout: TIME_LIMIT_MS,
}, async () => {
  const clone = await freshClone();
  await expectDemoToWork(clone, 'npm', 'start', '--');
  const again = await runProgram('npm', ['run', 'build'], { cwd: clone, env });
  expect(again.code).toBe(0);
  expect(again.stderr).not.toMatch(/Installing|Building/);

  mkdirSync(join(clone, 'dist/removed'));
  writeFileSync(join(clone, 'dist/removed/stale.js'), '');
  const [{ filename, files }] = JSON.parse(await succeed(clone, 'npm', 'pack', '--json'));
  expect(JSON.stringify(files)).not.toMatch(/stale|\.test\.|\.fixture\.|build-stamp|tsbuildinfo/);
  await expectInstalledDemoToWork(join(clone, filename));
});

test('the demo works when installed from a git URL', { timeout: TIME_LIMIT_MS }, async () => {
  await expectInstalledDemoToWork(`git+${pathToFileURL(await freshClone())}`);
});
