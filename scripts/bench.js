// Runs the benchmarks, and prints their figures as a table or, with --json, as data.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './lib/project.js';

const args = process.argv.slice(2);
const tiny = process.env.BENCH_SIZE === 'tiny';
// No time is judged then, so the benchmarks may share the machine.
const workers = tiny ? ['--maxWorkers=4'] : [];
const folder = mkdtempSync(join(tmpdir(), 'drover-bench-'));
const file = join(folder, 'figures.jsonl');
writeFileSync(file, '');
// Standard output is kept for the figures.
const { status } = spawnSync(
  process.execPath,
  ['scripts/test.js', '--mode', 'bench', ...workers, ...args.filter((arg) => arg !== '--json')],
  {
    cwd: ROOT,
    stdio: ['ignore', 2, 2],
    env: { ...process.env, BENCH_FIGURES: file },
  },
);
const figures = readFileSync(file, 'utf8')
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line))
  .map((figure) => ({
    ...figure,
    met: figure.atMost === undefined ? undefined : figure.value <= figure.atMost,
  }));
rmSync(folder, { recursive: true });

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}`;
const heading = tiny ? 'A run at the tiny size, whose figures mean nothing' : machine;
const amount = (value, unit) => `${Number(value.toPrecision(3))} ${unit}`.trim();
const row = ({ measure, value, unit, atMost, met, beside = '' }) =>
  `| ${measure} | ${amount(value, unit)} | ${atMost === undefined ? '' : amount(atMost, unit)}${met === false ? ', **missed**' : ''} | ${beside} |`;

if (args.includes('--json')) console.log(JSON.stringify({ machine, tiny, figures }, null, 2));
else
  console.log(
    [heading, '', '| Measure | Result | At most | Beside |', '|---|---|---|---|', ...figures.map(row)].join(
      '\n',
    ),
  );
if (figures.length === 0) console.error('No benchmark reported a figure.');
process.exitCode = figures.length === 0 ? 1 : (status ?? 1);
