// Asks a person before a command that ends or starts many VMs.
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { AdviceDefinition, type CountRequest, type CountResponse } from '../../libs/gen/drover/v1/advice.js';
import { UserError } from '../../libs/util/errors.js';
import { counted } from '../../libs/util/text.js';
import { withService } from '../client/controller.js';
import type { ChangeOptions, SelectOptions } from '../options.js';

const MOST_ENDED = 10;
const MOST_STARTED = 100;

type Change = NonNullable<CountRequest['change']>;

/** Throws unless the command may go on. */
export async function confirmIfLarge(
  changes: Change[],
  options: SelectOptions & ChangeOptions,
): Promise<void> {
  if (options.yes || options.dryRun !== 'none' || changes.length === 0) return;
  const keyboard = openKeyboard(options);
  if (!keyboard) return;
  async function* requests() {
    for (const change of changes) yield { change };
  }
  try {
    const counts = await withService(AdviceDefinition, options, (advice) => advice.count(requests()));
    if (counts.ended <= MOST_ENDED && counts.started <= MOST_STARTED) return;
    await confirm(`This would ${describe(counts)}. Go on?`, keyboard);
  } finally {
    keyboard.destroy();
  }
}

/** Throws unless the answer is yes. */
export async function confirm(question: string, input: ReadStream, hint = ''): Promise<void> {
  const answer = await ask(`${question} [y/N] `, input);
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError(`not confirmed, so nothing was changed${hint}`);
}

/** Undefined for a script. Where the manifests took standard input, the answer comes from the terminal itself. */
function openKeyboard({ filename }: SelectOptions): ReadStream | undefined {
  if (!process.stderr.isTTY) return undefined;
  if (!filename?.includes('-')) return process.stdin.isTTY ? process.stdin : undefined;
  try {
    return new ReadStream(openSync('/dev/tty', 'r'));
  } catch {
    // The process has no controlling terminal, so nobody could answer.
    return undefined;
  }
}

function describe({ ended, started }: CountResponse): string {
  return [ended > 0 && `end ${counted(ended, 'VM')}`, started > 0 && `start ${counted(started, 'VM')}`]
    .filter(Boolean)
    .join(' and ');
}

/** Empty at the end of input. The terminal stays in its line mode, so Ctrl-C ends the process as anywhere else. */
async function ask(question: string, input: ReadStream): Promise<string> {
  process.stderr.write(question);
  for await (const line of createInterface({ input, terminal: false })) return line;
  process.stderr.write('\n');
  return '';
}
