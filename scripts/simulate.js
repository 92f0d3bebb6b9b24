import './build.js';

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
  .option('--trace', 'print each commit, call and fault')
  .parse();

process.env.SIMULATION = JSON.stringify(program.opts());
process.argv.splice(2, Number.POSITIVE_INFINITY, 'run', '--mode', 'simulate');
await import('../node_modules/vitest/vitest.mjs');
