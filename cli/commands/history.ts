import type { HistoryResponse } from '../../libs/gen/drover/v1/controller.js';
import { UserError } from '../../libs/util/errors.js';
import { describeEntry } from '../../libs/views/entry.js';
import { withController } from '../client/controller.js';
import { isNamed, notFoundMessage, parseTargets } from '../client/targets.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { entryData, timeOf, typeCell } from '../output/history.js';
import { tableLines } from '../output/table.js';
import type { Span } from '../style.js';
import { printStyled } from '../terminal.js';

interface HistoryOptions extends GlobalOptions {
  output?: 'wide' | 'json' | 'yaml';
  headers: boolean;
  calls: boolean;
}

export async function runHistory(args: string[], options: HistoryOptions): Promise<void> {
  const [object, ...others] = parseTargets(args, options);
  if (!object || !isNamed(object) || others.length > 0)
    throw new UserError('give one KIND NAME, or KIND/NAME');

  await withController(options, async (controller) => {
    const entries: HistoryResponse[] = [];
    for await (const event of controller.history({ object, withCalls: options.calls })) entries.push(event);
    if (entries.length === 0) throw new UserError(notFoundMessage(object));
    if (options.output === 'json' || options.output === 'yaml')
      await printData(entries.map(entryData), options.output);
    else printStyled(tableLines(rowsOf(entries, options)));
  });
}

function rowsOf(entries: HistoryResponse[], { output, headers }: HistoryOptions): Span[][] {
  const ifWide = (...cells: string[]) => (output === 'wide' ? cells : []);
  const header = ['SEQ', 'TIME', 'ACTOR', ...ifWide('CAUSE', 'OBJECT'), 'EVENT', 'SUMMARY'];
  const rows = entries.map((entry) => [
    String(entry.sequence || '-'),
    timeOf(entry),
    entry.actor,
    ...ifWide(entry.cause, entry.object ? `${entry.object.kind}/${entry.object.name}` : ''),
    typeCell(entry),
    describeEntry(entry),
  ]);
  return headers ? [header, ...rows] : rows;
}
