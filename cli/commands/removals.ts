import { AdviceDefinition, type ListedRemoval } from '../../libs/gen/drover/v1/advice.js';
import { formatAge } from '../../libs/resources/columns.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { UserError } from '../../libs/util/errors.js';
import { timestamp } from '../../libs/views/metadata.js';
import { withService } from '../client/controller.js';
import type { SelectOptions } from '../options.js';
import { printData } from '../output/data.js';
import { qualifiedName } from '../output/objects.js';
import { formatTable } from '../output/table.js';
import { note, print, printLines } from '../terminal.js';

interface RemovalOptions extends SelectOptions {
  output?: 'wide' | 'json' | 'yaml' | 'name';
  headers: boolean;
}

type Item = ReturnType<typeof removalData>;
type Column = [heading: string, cell: (item: Item) => string | undefined];

const NAMESPACE: Column = ['NAMESPACE', ({ namespace }) => namespace];
const COLUMNS: Column[] = [
  ['MACHINE', ({ machine }) => machine],
  ['REASON', ({ reason }) => reason],
  ['STATE', ({ state }) => state],
  ['AGE', ({ since }) => since && formatAge(Date.now() - Date.parse(since))],
  ['WAITS FOR', ({ waitsFor }) => waitsFor],
];
const WIDE_COLUMNS: Column[] = [
  ['UNTIL', ({ until }) => until],
  ['NODE', ({ node }) => node],
  ['PROPOSER', ({ proposer }) => proposer],
  ['DETAIL', ({ detail }) => detail],
];

export async function runGetRemovals(options: RemovalOptions): Promise<void> {
  if (options.selector || options.filename) throw new UserError('removals cannot be chosen with -l or -f');
  const namespace = options.allNamespaces ? '' : options.namespace || DEFAULT_NAMESPACE;
  const items: Item[] = [];
  await withService(AdviceDefinition, options, async (advice) => {
    for await (const page of advice.listRemovals({ namespace }))
      items.push(...page.removals.map(removalData));
  });

  const { output, headers, ignoreNotFound } = options;
  if (output === 'json' || output === 'yaml') {
    await printData(JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'List', items })), output);
  } else if (output === 'name') {
    for (const { machine } of items) print(qualifiedName('Machine', machine));
  } else if (items.length > 0) {
    const columns = [
      ...(namespace ? [] : [NAMESPACE]),
      ...COLUMNS,
      ...(output === 'wide' ? WIDE_COLUMNS : []),
    ];
    const rows = items.map((item) => columns.map(([, cell]) => cell(item) || '<none>'));
    printLines(formatTable(headers ? [columns.map(([heading]) => heading), ...rows] : rows));
  } else if (!ignoreNotFound) {
    note(namespace ? `No removals found in ${namespace} namespace.` : 'No removals found.');
  }
}

export function removalData({
  machine,
  node,
  reason,
  state,
  since,
  waitsFor,
  until,
  proposer,
  detail,
}: ListedRemoval) {
  return {
    namespace: machine?.namespace,
    machine: machine?.name ?? '',
    node: node || undefined,
    reason,
    state,
    since: since > 0 ? timestamp(since) : undefined,
    waitsFor: waitsFor || undefined,
    until: until > 0 ? timestamp(until) : undefined,
    proposer: proposer && `${proposer.kind}/${proposer.name}`,
    detail: detail || undefined,
  };
}
