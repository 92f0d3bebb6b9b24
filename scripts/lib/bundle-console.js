// The web console's page, which the api service serves from dist/console.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn } from './files.js';
import { NOTICES, noticesOf } from './notices.js';
import { ROOT, run, tool } from './project.js';

const PAGE = 'services/api/console/page';

/** All that the page is made from. */
export const CONSOLE_INPUTS = {
  folders: [PAGE],
  files: [
    'services/api/console/contract.ts',
    'scripts/lib/bundle-console.js',
    'scripts/lib/notices.js',
    'package-lock.json',
    'tsconfig.json',
  ],
};

export async function bundleConsole(folder) {
  run("check the console's types", tool('tsc'), ['-p', PAGE]);
  const { build } = await import('rolldown');
  const page = join(ROOT, PAGE);
  const { output } = await build({
    cwd: ROOT,
    input: { console: join(page, 'main.tsx') },
    platform: 'browser',
    tsconfig: join(page, 'tsconfig.json'),
    transform: { target: 'es2023', define: { 'process.env.NODE_ENV': '"production"' } },
    // The libraries' "use client" means nothing in a page that no server renders.
    onLog: (level, log, handle) => log.code === 'MODULE_LEVEL_DIRECTIVE' || handle(level, log),
    output: { dir: folder, minify: true },
  });
  const styles = [
    join(ROOT, 'node_modules/uplot/dist/uPlot.min.css'),
    ...filesIn(join(page, 'styles')).map((name) => join(page, 'styles', name)),
  ];
  writeFileSync(join(folder, 'console.css'), styles.map((path) => readFileSync(path, 'utf8')).join('\n'));
  for (const name of ['index.html', 'icon.svg']) copyFileSync(join(page, name), join(folder, name));
  writeFileSync(join(folder, NOTICES), noticesOf(output));
}
