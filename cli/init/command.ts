import { type Command, InvalidArgumentError } from 'commander';
import { DNS_LABEL } from '../../libs/schema/names.js';

function parseClusterId(text: string): string {
  if (DNS_LABEL.pattern.test(text)) return text;
  throw new InvalidArgumentError(`A cluster id is ${DNS_LABEL.expected}.`);
}

function parseZones(text: string): string[] {
  const zones = text.split(',').map((zone) => zone.trim());
  if (zones.every((zone) => DNS_LABEL.pattern.test(zone))) return zones;
  throw new InvalidArgumentError(
    'Give zones with commas between them, such as us-east-2a,us-east-2b or 1,2,3.',
  );
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .description('Print the Infrastructure, Network and worker MachineSets for an install-config')
    .requiredOption('-f, --filename <path>', 'an install-config.yaml, or - for standard input')
    .option('--cluster-id <id>', 'the prefix of every name (default: derived from the file)', parseClusterId)
    .option('--zones <zones>', "the workers' zones, separated by commas, in place of the file's", parseZones)
    .option('--instance-type <type>', "the workers' instance type or VM size, in place of the file's")
    .option('--image <image>', "an AMI id, or an Azure image's resource id or URN, in place of the file's")
    .action(async (_options, command: Command) => (await import('./run.js')).init(command.optsWithGlobals()));
}
