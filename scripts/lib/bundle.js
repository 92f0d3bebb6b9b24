// Node takes two to three times as long to start a service from its thousands of modules as from a few files.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn } from './files.js';
import { NOTICES, noticesOf } from './notices.js';
import { ROOT } from './project.js';

/** What is run as a program, and then what the scripts, tests and benchmarks import. */
const ENTRIES = [
  /\/main\.ts$/,
  /^services\/autoscaler\/solver\/worker\.ts$/,
  /^cli\/(backups\/once|container\/health)\.ts$/,
  /^libs\/programs\/[\w-]+\.ts$/,
  /^libs\/service\/logger\.ts$/,
  /^services\/autoscaler\/(decide|cluster\/watch)\.ts$/,
];

function entries() {
  const sources = ['cli', 'libs', 'services'].flatMap((folder) =>
    filesIn(join(ROOT, folder)).map((path) => join(folder, path)),
  );
  const chosen = sources.filter((path) => ENTRIES.some((pattern) => pattern.test(path)));
  return Object.fromEntries(chosen.map((path) => [path.replace(/\.ts$/, ''), join(ROOT, path)]));
}

/** `dist` holds the console already. */
export async function bundle(dist) {
  const { build } = await import('rolldown');
  const { output } = await build({
    cwd: ROOT,
    input: entries(),
    platform: 'node',
    preserveEntrySignatures: 'strict',
    transform: { target: 'node20' },
    output: {
      dir: dist,
      // libs/util/package-root.ts relies on this depth.
      chunkFileNames: 'chunks/[name]-[hash].js',
      // Errors and SDK commands are told apart by their names.
      keepNames: true,
      // Node would scan them at each start.
      comments: { legal: true, annotation: false, jsdoc: false },
      strictExecutionOrder: true,
      // Node keeps quiet about what libraries use only while they are in node_modules.
      intro: 'process.noDeprecation ||= true;',
    },
  });
  const ofConsole = readFileSync(join(dist, 'console', NOTICES), 'utf8');
  writeFileSync(join(dist, NOTICES), `${noticesOf(output)}\n\n${ofConsole}`);
}
