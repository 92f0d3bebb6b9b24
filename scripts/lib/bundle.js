// Node takes two to three times as long to start a service from its thousands of modules as from a few files.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn } from './files.js';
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

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)(\.|-|$)/i.test(file));
  return [`# ${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
}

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
      strictExecutionOrder: true,
      // Node keeps quiet about what libraries use only while they are in node_modules.
      intro: 'process.noDeprecation ||= true;',
    },
  });
  const modules = output.flatMap(({ moduleIds }) => moduleIds ?? []);
  const packages = new Set(modules.flatMap((id) => id.match(/^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  writeFileSync(join(dist, 'THIRD_PARTY_NOTICES.txt'), [...packages].sort().map(noticeOf).join('\n\n'));
}
