// A reader who follows the guides in docs/guides, typing each one's commands as its Markdown has them.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { kubectlFor } from './kubectl.js';
import { cleanEnv, DROVER, makeTempDir, ROOT, removeDir, runProgram } from './processes.js';
import { spawnUp } from './up.js';

const FOLDER = join(ROOT, 'docs/guides');
const UP = /^drover up\b[^#\n]*/m;

export const GUIDES = readdirSync(FOLDER);

/** A guide's blocks of commands, each with the heading above it. Sample output is in `console` blocks. */
export function blocksIn(markdown: string): { heading: string; commands: string }[] {
  const blocks = [];
  let heading = '';
  for (const [, title, language, commands] of markdown.matchAll(/^#+ ([^\n]+)|^ *```(\w*)\n(.*?)^ *```/gms)) {
    if (title) heading = title;
    else if (language === 'sh') blocks.push({ heading, commands });
    else if (language !== 'console')
      throw new Error(`nothing runs the "${language}" block under "${heading}"`);
  }
  return blocks;
}

export type Reader = Awaited<ReturnType<typeof startReader>>;

/** Has a home folder of its own, in which Drover's data is at `dataPath`. */
export async function startReader(dataPath: string, settings: NodeJS.ProcessEnv) {
  const home = makeTempDir();
  const [bin, variables, dataDir] = ['bin', 'variables', dataPath].map((path) => join(home, path));
  mkdirSync(bin);
  writeFileSync(join(bin, 'drover'), `#!/bin/sh\nexec "${process.execPath}" "${DROVER}" "$@"\n`, {
    mode: 0o755,
  });
  symlinkSync((await kubectlFor('', home)).program, join(bin, 'kubectl'));
  writeFileSync(variables, '');
  const env = {
    ...cleanEnv(),
    DROVER_NATS_SERVER: process.env.DROVER_NATS_SERVER,
    ...settings,
    HOME: home,
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    KUBECONFIG: '',
    XDG_STATE_HOME: '',
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(process.env.HOME, '.cache'),
  };

  let up: ReturnType<typeof spawnUp> | undefined;

  /** Variables outlive the commands, as in a terminal. Every question is answered with yes. */
  async function shell(commands: string) {
    const script = `. "${variables}"\nset -aeuo pipefail\n${commands}\nexport -p > "${variables}"`;
    const { code, stdout, stderr } = await runProgram('bash', ['-c', script], {
      env,
      cwd: home,
      stdin: 'y\n',
    });
    if (code !== 0) throw new Error(`${commands}\nended with ${code}:\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  /** Gives what was printed. A `drover up`, which must come last, is left running. */
  async function type(commands: string) {
    const found = UP.exec(commands);
    if (!found) return shell(commands);
    if (commands.slice(found.index).trim().includes('\n')) throw new Error(`nothing can follow ${found[0]}`);
    const printed = await shell(commands.slice(0, found.index));
    const script = `. "${variables}"\nexec ${found[0]}`;
    up = spawnUp(dataDir, [], { command: ['bash', '-c', script], env, cwd: home });
    // On a damaged log, Drover starts twice.
    await up.ready(240_000);
    return printed + up.printed();
  }

  return {
    home,
    dataDir,
    type,
    endpoints: () => up.endpoints(),
    ctrlC: () => up.signal('SIGINT'),

    /** `steps` must go through every block of the guide, in order. */
    async follow(guide: string, steps: (section: (heading: string) => Promise<string>) => Promise<void>) {
      const blocks = blocksIn(readFileSync(join(FOLDER, guide), 'utf8'));
      writeFileSync(variables, '');
      await steps(async (heading) => {
        if (blocks[0]?.heading !== heading)
          throw new Error(
            `the next commands in ${guide} are under "${blocks[0]?.heading}", not "${heading}"`,
          );
        let printed = '';
        while (blocks[0]?.heading === heading) printed += await type(blocks.shift().commands);
        return printed;
      });
      if (blocks.length)
        throw new Error(`the commands under "${blocks[0].heading}" in ${guide} were not run`);
    },

    async stop() {
      await up?.stop();
      removeDir(home);
    },
  };
}
