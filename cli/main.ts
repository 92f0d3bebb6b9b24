#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { DEFAULT_NAMESPACE } from '../libs/schema/well-known.js';
import { PACKAGE_ROOT } from '../libs/util/package-root.js';
import { printableLines } from '../libs/util/printable.js';
import { registerAdvice } from './advice/command.js';
import { registerBackup } from './backup-file/command.js';
import { registerObjectCommands } from './commands/register.js';
import { registerCompletion } from './completion/command.js';
import { registerConsole } from './console/command.js';
import { registerDoctor } from './doctor/command.js';
import { registerFleet } from './fleet/command.js';
import { registerInit } from './init/command.js';
import { registerMoves } from './move/command.js';
import { registerWithheld } from './observe-only/command.js';
import { normalizeArguments, parseNamespace, parseNonEmpty, withoutFarGuess } from './options.js';
import { registerRestore } from './restore/command.js';
import { registerRollout } from './rollout/command.js';
import { exitOnceWritten, failWith, survivePipeErrors } from './terminal.js';
import { registerUp } from './up/command.js';

const { version } = createRequire(PACKAGE_ROOT)('./package.json');

const program = new Command('drover')
  .description('Creates, scales and removes the VMs under a Kubernetes cluster')
  .version(version)
  .option('--data-dir <folder>', 'where the log and credentials are (DROVER_DATA_DIR)', parseNonEmpty)
  .option(
    '--controller <host:port>',
    "instead of the data folder's controller (DROVER_CONTROLLER)",
    parseNonEmpty,
  )
  .option('-n, --namespace <namespace>', `the namespace (default: ${DEFAULT_NAMESPACE})`, parseNamespace)
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: (text, write) => write(printableLines(withoutFarGuess(text))) })
  .exitOverride();

registerUp(program);
registerFleet(program);
registerObjectCommands(program);
registerRollout(program);
registerInit(program);
registerWithheld(program);
registerBackup(program);
registerRestore(program);
registerAdvice(program);
registerConsole(program);
registerDoctor(program);
registerMoves(program);
registerCompletion(program);

survivePipeErrors();
try {
  await program.parseAsync(normalizeArguments(process.argv.slice(2)), { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode;
  else failWith(error);
}
exitOnceWritten();
