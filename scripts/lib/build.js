import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundle } from './bundle.js';
import { bundleConsole, CONSOLE_INPUTS } from './bundle-console.js';
import { filesIn, mirror } from './files.js';
import { ROOT, readJson, run, tool } from './project.js';

const DIST = join(ROOT, 'dist');
const STAMP = join(DIST, '.build-stamp');
const WHOLE = {
  folders: ['cli', 'libs', 'services', 'proto', 'scripts/lib', 'dist'],
  files: ['package.json', 'package-lock.json', 'tsconfig.json', 'buf.yaml', 'buf.gen.yaml'],
};
const CONSOLE = { ...CONSOLE_INPUTS, folders: [...CONSOLE_INPUTS.folders, 'dist/console'] };

/** Covers the output too, so that a dist/ which was changed by other means is built again. */
function fingerprint({ folders, files }) {
  const inFolders = folders.flatMap((folder) =>
    filesIn(join(ROOT, folder)).map((path) => join(folder, path)),
  );
  const hash = createHash('sha256');
  for (const path of [...files, ...inFolders]) {
    if (/\.(test|fixture)\.ts$/.test(path) || join(ROOT, path) === STAMP) continue;
    hash.update(`\0${path}\0`).update(readFileSync(join(ROOT, path)));
  }
  return hash.digest('hex');
}

async function inEmptyFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-build-'));
  try {
    await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Writes libs/gen, and under `dist` the descriptors that gRPC reflection serves. */
export async function generate(dist = DIST) {
  await inEmptyFolder((folder) => {
    run('generate code from the protos', tool('buf'), ['generate', '--output', folder]);
    mirror(join(folder, 'libs/gen'), join(ROOT, 'libs/gen'));
  });
  mkdirSync(join(dist, 'libs/gen'), { recursive: true });
  const descriptors = join(dist, 'libs/gen/descriptors.binpb');
  run('describe the protos', tool('buf'), ['build', '--as-file-descriptor-set', '--output', descriptors]);
}

/** Builds from nothing in a spare folder, so that dist/ keeps no stale file and survives a failure. */
export async function ensureBuilt() {
  const [ofWhole, ofConsole] = existsSync(STAMP) ? readFileSync(STAMP, 'utf8').split('\n') : [];
  if (ofWhole !== fingerprint(WHOLE)) {
    console.error('Building...');
    await inEmptyFolder(async (folder) => {
      await generate(folder);
      run('check the types', tool('tsc'), []);
      if (ofConsole === fingerprint(CONSOLE)) mirror(join(DIST, 'console'), join(folder, 'console'));
      else await bundleConsole(join(folder, 'console'));
      await bundle(folder);
      mirror(folder, DIST);
    });
    writeFileSync(STAMP, [WHOLE, CONSOLE].map(fingerprint).join('\n'));
  }
  chmodSync(join(ROOT, readJson('package.json').bin.drover), 0o755);
}
