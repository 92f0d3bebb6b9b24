import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import './build.js';
import { ROOT, run, script, tool } from './lib/project.js';

// Only now is it sure to be installed.
const { InvalidArgumentError, program } = await import('commander');

const from = (least) => (text) => {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to 999999999.`);
};

program
  .name('npm run simulate --')
  .description('Runs the deterministic simulation. Even seeds run on AWS, and odd ones on Azure.')
  .option('--seeds <count>', 'how many seeds to run', from(1), 100)
  .option('--from <seed>', 'the first seed', from(0), 0)
  .option('--jobs <count>', 'how many seeds to run side by side', from(1), 1)
  .option('--trace', 'print each commit, call and fault')
  .parse();

// Compiled, it runs faster than under Vitest. The folder must be one from which the dependencies resolve.
const cache = join(ROOT, 'node_modules/.cache');
mkdirSync(cache, { recursive: true });
const folder = mkdtempSync(join(cache, 'simulation-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

await script(async () => {
  run('compile the simulation', tool('tsc'), ['--project', 'test/simulation', '--outDir', folder]);
  copyFileSync(join(ROOT, 'package.json'), join(folder, 'package.json'));
  const { runSeeds } = await import(pathToFileURL(join(folder, 'test/simulation/seeds.js')));
  const failed = await runSeeds(program.opts());
  if (failed.length > 0) throw new Error(`these seeds failed: ${failed.join(', ')}`);
});
