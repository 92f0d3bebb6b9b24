import { AuditDefinition, type TrailPosition } from '../../libs/gen/drover/v1/audit.js';
import type { HistoryResponse } from '../../libs/gen/drover/v1/controller.js';
import { findKind } from '../../libs/resources/kinds.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { UserError } from '../../libs/util/errors.js';
import { describeEntry } from '../../libs/views/entry.js';
import { timestamp } from '../../libs/views/metadata.js';
import { withService } from '../client/controller.js';
import { keepLooking } from '../client/watch.js';
import type { SelectOptions } from '../options.js';
import { entryData, timeOf, typeCell } from '../output/history.js';
import { tableLines } from '../output/table.js';
import type { Span } from '../style.js';
import { drained, note, outputClosed, printStyled, warn } from '../terminal.js';

const PAUSE_MS = 500;
/** An export is read only as fast as its pipe takes it. */
const DEADLINE_MS = 24 * 3_600_000;

interface EventsOptions extends SelectOptions {
  since: number;
  until?: number;
  actor?: string[];
  kind?: string[];
  type?: string[];
  watch?: boolean;
  output?: 'wide' | 'json' | 'jsonl';
  headers: boolean;
}

export function runEvents(options: EventsOptions): Promise<void> {
  const { since, until, output } = options;
  if (until !== undefined && until <= since)
    throw new UserError(`--until must be later than --since, which is ${timestamp(since)}`);
  const request = {
    since,
    until,
    namespace: options.allNamespaces ? '' : options.namespace,
    actors: options.actor,
    kinds: options.kind?.map((text) => findKind(text)?.kind ?? text),
    types: options.type,
    labelSelector: options.selector,
  };
  const widths: number[] = [];
  let after: TrailPosition | undefined;
  let [count, told] = [0, ''];

  function show(events: HistoryResponse[]): void {
    if (output === 'json' || output === 'jsonl') {
      printStyled(events.map((event) => [JSON.stringify(entryData(event))]));
    } else if (events.length > 0) {
      const header = count === 0 && options.headers ? [headerOf(output === 'wide')] : [];
      printStyled(tableLines([...header, ...events.map((event) => rowOf(event, output === 'wide'))], widths));
    }
    count += events.length;
  }

  return withService(AuditDefinition, options, async (audit) => {
    async function look(): Promise<void> {
      for await (const page of audit.listEvents({ ...request, after }, { deadlineMs: DEADLINE_MS })) {
        if (page.damage && page.damage !== told) warn(`events may be missing: ${page.damage}`);
        show(page.events);
        [after, told] = [page.position, page.damage];
        await drained();
        if (outputClosed()) return;
      }
    }
    if (options.watch) return keepLooking(PAUSE_MS, look);
    await look();
    if (count === 0) note(`No events found since ${timestamp(since)}.`);
  });
}

const headerOf = (wide: boolean) => [
  ...(wide ? ['SEQ'] : []),
  'TIME',
  'ACTOR',
  ...(wide ? ['CAUSE'] : []),
  'OBJECT',
  'EVENT',
  'SUMMARY',
];

function rowOf(event: HistoryResponse, wide: boolean): Span[] {
  const { sequence, actor, cause, object } = event;
  const { kind = '', namespace = '', name = '' } = object ?? {};
  const named = [kind, namespace === DEFAULT_NAMESPACE ? '' : namespace, name].filter(Boolean).join('/');
  return [
    ...(wide ? [String(sequence || '-')] : []),
    timeOf(event),
    actor || '-',
    ...(wide ? [cause || '-'] : []),
    named || '-',
    typeCell(event),
    describeEntry(event),
  ];
}
