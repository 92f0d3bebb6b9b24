import { formatAge } from '../../libs/resources/columns.js';
import { groupBy } from '../../libs/util/collections.js';
import { printable } from '../../libs/util/printable.js';
import { counted, listOf } from '../../libs/util/text.js';
import type { Amount, CostReport, Layout, NamedSpend, PriceSource, Spend } from '../../libs/views/cost.js';
import { formatTable } from '../output/table.js';

const MOST_ROWS = 20;

const cells = ({ hourly, monthly }: Pick<Spend, 'hourly' | 'monthly'>) => [
  hourly?.toFixed(4) ?? 'unknown',
  monthly?.toFixed(2) ?? 'unknown',
];

export const describeAmount = ({ hourly, monthly }: Amount, currency: string) =>
  `${hourly.toFixed(4)} ${currency} an hour, ${monthly.toFixed(2)} a month`;

const share = (part: Amount, whole: number | null) =>
  whole ? ` (${Math.round((100 * part.hourly) / whole)}%)` : '';
const lines = (texts: string[]) => texts.map(printable).join('\n');

function table(header: string[], rows: string[][], count = rows.length): string {
  if (rows.length === 0) return '';
  const shown = rows.slice(0, MOST_ROWS);
  const more = count > shown.length ? `\n... and ${count - shown.length} more; see -o yaml` : '';
  return formatTable([header, ...shown]) + more;
}

export function costText(report: CostReport): string {
  const { total, currency, cluster } = report;
  const spend = (title: string, rows: NamedSpend[], idle?: Record<string, Amount>) => {
    const isOneNamespace = new Set(rows.flatMap(({ name }) => name.split('/').slice(0, -1))).size === 1;
    return table(
      [title, 'MACHINES', 'HOURLY', 'MONTHLY', ...(idle ? ['IDLE MONTHLY'] : [])],
      rows.map((row) => [
        (isOneNamespace ? row.name.replace(/^.*\//, '') : row.name) || '<none>',
        `${row.machines}${row.unpriced > 0 && row.hourly !== null ? ` (${row.unpriced} unpriced)` : ''}`,
        ...cells(row),
        ...(idle ? [idle[row.name]?.monthly.toFixed(2) ?? 'unknown'] : []),
      ]),
    );
  };
  const sections = [
    lines(headline(report)),
    spend('SET', report.bySet, cluster?.idleBySet),
    spend('TYPE', report.byType),
    spend('ZONE', report.byZone),
    spend('MARKET', report.byMarket),
    table(
      ['NAMESPACE', 'PODS', 'HOURLY', 'MONTHLY'],
      (cluster?.byNamespace ?? []).map((row) => [row.name, String(row.pods), ...cells(row)]),
    ),
    ...(cluster?.layout && total.machines > 0 ? layoutSections(cluster.layout, total, currency) : []),
    lines(footnotes(report)),
  ];
  return sections.filter(Boolean).join('\n\n');
}

function headline({
  total: { machines, unpriced, hourly, monthly },
  currency,
  cluster,
}: CostReport): string[] {
  if (machines === 0) return ['No Machine has a VM that is billed.'];
  if (hourly === null || monthly === null) return [`The cost of ${counted(machines, 'Machine')} is unknown.`];
  const priced = machines - unpriced;
  const rest = unpriced > 0 ? `; that of ${unpriced} more is unknown` : '';
  return [
    `${counted(priced, 'Machine')} ${priced === 1 ? 'costs' : 'cost'} ${describeAmount({ hourly, monthly }, currency)}${rest}.`,
    ...(cluster ? [`Idle: ${describeAmount(cluster.idle, currency)}${share(cluster.idle, hourly)}.`] : []),
  ];
}

function layoutSections(layout: Layout, total: Spend, currency: string): string[] {
  const { moves, moveCount, saving, cost, enabled } = layout;
  const assumptions = layout.assumptions.map((each) => `This assumes that ${each}.`);
  const staying = table(
    ['NODES', 'STAY BECAUSE'],
    layout.staying.map(({ nodes, reason }) => [String(nodes), reason]),
  );
  if (moveCount === 0) return [lines(['No cheaper layout is within reach.', ...assumptions]), staying];
  const rows = moves.map(({ remove, add, pods, saving: own }) => [
    listOf(remove.map(({ machine, instanceType }) => `${machine} (${instanceType})`)),
    listOf(
      [...groupBy(add, ({ instanceType, set }) => `${instanceType} in ${set}`)].map(
        ([what, all]) => `${all.length} ${what}`,
      ),
    ),
    String(pods),
    own.monthly.toFixed(2),
  ]);
  return [
    lines([
      `${counted(moveCount, 'move')} would save ${describeAmount(saving, currency)}${share(saving, total.hourly)}, and leave ${cost.monthly.toFixed(2)} a month.`,
      ...assumptions,
      enabled
        ? 'Consolidation is on, and makes each move once its Nodes have waited their time.'
        : 'Drover makes these moves only if it acts, scale-down is on, and the ClusterAutoscaler has drover.dev/optimize-cost: "true".',
    ]),
    table(['REMOVE', 'ADD', 'PODS', 'SAVES MONTHLY'], rows, moveCount),
    staying,
  ];
}

function footnotes({ unpriced, sources, priceLists, clusterUnknown, time }: CostReport): string[] {
  return [
    ...unpriced.map(
      ({ machines, market, instanceType, reason }) =>
        `No price for ${counted(machines, `${market} ${instanceType} Machine`)}: ${reason}.`,
    ),
    ...(clusterUnknown ? [`Namespaces, idle spend and savings are unknown: ${clusterUnknown}.`] : []),
    ...sources.flatMap((source) => sourceLines(source, Date.parse(time))),
    ...(priceLists.length > 0 ? [`PriceLists that apply: ${priceLists.join(', ')}.`] : []),
  ];
}

function sourceLines({ account, parts }: PriceSource, now: number): string[] {
  const stateOf = ({ readAt, error }: PriceSource['parts'][number]) => {
    const age = readAt ? `read ${formatAge(now - Date.parse(readAt))} ago` : 'not read';
    return error ? `${age}; ${error.replace(/\.$/, '')}` : age;
  };
  return [...groupBy(parts, stateOf)].map(
    ([state, alike]) => `${account}: ${alike.map(({ part }) => part).join(', ')} ${state}.`,
  );
}
