import { violations } from './lib/import-rule.js';
import { ROOT } from './lib/project.js';

const RULE = [
  'A service, the CLI or a lib imports only from itself and from libs/.',
  'No folder imports a sibling that leads back to it: move what both need into a file or folder of its own.',
];

const found = violations(process.argv[2] ?? ROOT);
if (found.length > 0) {
  console.error([...found, ...RULE].join('\n'));
  process.exitCode = 1;
}
