import type { HistoryResponse } from '../../libs/gen/drover/v1/controller.js';
import { UserError } from '../../libs/util/errors.js';
import { withController } from '../client/controller.js';
import { isNamed, notFoundMessage, parseTargets } from '../client/targets.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { formatTable } from '../output/table.js';
import { printLines } from '../terminal.js';

interface HistoryOptions extends GlobalOptions {
  output?: 'wide' | 'json' | 'yaml';
  headers: boolean;
  calls: boolean;
}

type Entry = Omit<HistoryResponse, 'time'> & { time: string };

export async function runHistory(args: string[], options: HistoryOptions): Promise<void> {
  const [object, ...others] = parseTargets(args, options);
  if (!object || !isNamed(object) || others.length > 0)
    throw new UserError('give one KIND NAME, or KIND/NAME');

  await withController(options, async (controller) => {
    const entries: Entry[] = [];
    for await (const event of controller.history({ object, withCalls: options.calls })) {
      entries.push({ ...event, time: new Date(event.time).toISOString() });
    }
    if (entries.length === 0) throw new UserError(notFoundMessage(object));
    if (options.output === 'json' || options.output === 'yaml') await printData(entries, options.output);
    else printLines(formatTable(rowsOf(entries, options)));
  });
}

function rowsOf(entries: Entry[], { output, headers }: HistoryOptions): string[][] {
  const ifWide = (...cells: string[]) => (output === 'wide' ? cells : []);
  const header = ['SEQ', 'TIME', 'ACTOR', ...ifWide('CAUSE', 'OBJECT'), 'EVENT', 'SUMMARY'];
  const rows = entries.map(({ sequence, time, actor, cause, object, type, summary, detail }) => [
    sequence > 0 ? String(sequence) : '-',
    time,
    actor,
    ...ifWide(cause, object ? `${object.kind}/${object.name}` : ''),
    type,
    detail ? `${summary}: ${detail}` : summary,
  ]);
  return headers ? [header, ...rows] : rows;
}
