import { readBytes, STANDARD_INPUT } from '../input/files.js';
import { formatProblem, InputError } from '../input/problem.js';
import { formatYaml } from '../output/yaml.js';
import { fail, note, printLines, warn } from '../terminal.js';
import { convert } from './convert.js';
import type { Choices } from './draft.js';

/** Standard output gets all of the objects or nothing, so that a pipe never applies a part. */
export async function init({ filename, ...choices }: Choices & { filename: string }): Promise<void> {
  const file = filename === STANDARD_INPUT ? 'STDIN' : filename;
  const bytes = await readBytes(filename).catch((error: unknown) => {
    throw error instanceof InputError ? new Error(`${file}: ${error.message}`) : error;
  });
  const outcome = convert(bytes, choices);
  if ('problems' in outcome) {
    for (const problem of outcome.problems) fail(formatProblem({ file, ...problem }));
    return;
  }
  const { clusterId, objects, warnings, assumed, ignored, needed } = outcome;
  printLines(objects.map(formatYaml).join('---\n'));
  note(
    `The cluster id is ${clusterId}. Drover installs no control plane: these workers join one that you provide.`,
  );
  noteList('Assumed', assumed);
  noteList('Ignored', ignored);
  noteList('Must exist already', needed);
  for (const warning of warnings) warn(warning);
}

function noteList(heading: string, items: string[]): void {
  if (items.length > 0) note(`${heading}:`);
  for (const item of items) note(`  ${item}`);
}
