import { OversightDefinition, type Stray } from '../../libs/gen/drover/v1/oversight.js';
import { UserError } from '../../libs/util/errors.js';
import { withService } from '../client/controller.js';
import type { SelectOptions } from '../options.js';
import { printData } from '../output/data.js';
import { formatTable } from '../output/table.js';
import { fail, note, print, printLines, warn } from '../terminal.js';

/** A list of a large subscription waits for the rate limiter. */
const DEADLINE_MS = 180_000;

interface StrayOptions extends SelectOptions {
  output?: 'wide' | 'json' | 'yaml' | 'name';
  headers: boolean;
}

type Item = ReturnType<typeof itemOf>;

const COLUMNS: [string, keyof Item][] = [
  ['KIND', 'kind'],
  ['NAME', 'name'],
  ['STATUS', 'status'],
  ['STATE', 'state'],
  ['PROVIDER', 'provider'],
  ['REGION', 'region'],
  ['ID', 'id'],
];
const WIDE_COLUMNS: typeof COLUMNS = [
  ['TYPE', 'instanceType'],
  ['ZONE', 'zone'],
  ['PROVIDERID', 'providerID'],
];

export async function runGetStrays(options: StrayOptions): Promise<void> {
  if (options.selector || options.filename) throw new UserError('strays cannot be chosen with -l or -f');
  await withService(OversightDefinition, options, async (oversight) => {
    const items: Item[] = [];
    const failures: string[] = [];
    for await (const page of oversight.listStrays({}, { deadlineMs: DEADLINE_MS })) {
      items.push(...page.strays.map(itemOf));
      for (const warning of page.warnings) warn(warning);
      failures.push(...page.failures);
    }
    await show(items, failures.length === 0, options);
    failures.forEach(fail);
  });
}

function itemOf({ kind, id, name, provider, region, released, instance }: Stray) {
  const { state, instanceType, zone, providerId: providerID } = instance ?? {};
  const status = released ? 'Released' : 'Unclaimed';
  return { kind, id, name, status, provider, region, state, instanceType, zone, providerID };
}

async function show(items: Item[], complete: boolean, { output, headers }: StrayOptions): Promise<void> {
  if (output === 'json' || output === 'yaml') {
    await printData(JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'List', items })), output);
  } else if (output === 'name') {
    for (const { id } of items) print(id);
  } else if (items.length > 0) {
    const columns = output === 'wide' ? [...COLUMNS, ...WIDE_COLUMNS] : COLUMNS;
    const rows = items.map((item) => columns.map(([, field]) => item[field] || '<none>'));
    printLines(formatTable(headers ? [columns.map(([heading]) => heading), ...rows] : rows));
  } else if (complete) {
    note('No strays found.');
  }
}
