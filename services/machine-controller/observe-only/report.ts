import type { Remark } from '../../../libs/gen/drover/v1/oversight.js';
import { isObserveOnly, modeOf } from '../../../libs/model/fleet/mode.js';
import { MODE, oversightEvent } from '../../../libs/model/oversight/state.js';
import { groupBy } from '../../../libs/util/collections.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { findingKey, inOrder } from '../shell/finding.js';
import type { Shell } from '../shell/shell.js';

const lineOf = (remark: Remark) => `${findingKey(remark)} ${remark.detail}`;

/** What Drover would do if it were not observe-only. */
export class WithheldReport {
  readonly #shell: Shell;
  readonly #sources: (() => Remark[])[] = [];
  #logged = new Set<string>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  addSource(source: () => Remark[]): void {
    this.#sources.push(source);
  }

  current(): Remark[] {
    return isObserveOnly(this.#shell.fleet) ? inOrder(this.#sources.flatMap((source) => source())) : [];
  }

  /** Logs what is new, and records the counts for the metrics. */
  async publish(): Promise<void> {
    const { log, store } = this.#shell;
    const remarks = this.current();
    for (const { type: action, detail, ...object } of remarks.filter((r) => !this.#logged.has(lineOf(r))))
      log.info({ ...object, action }, `observe-only, withheld: ${detail}`);
    this.#logged = new Set(remarks.map(lineOf));

    const byType = [...groupBy(remarks, ({ type }) => type)];
    const counts = Object.fromEntries(byType.map(([type, some]) => [type, some.length]));
    await store.change(MODE, { reason: 'observe-only' }, ({ fleet }) => {
      const changed = isObserveOnly(fleet) && !jsonEqual(modeOf(fleet).withheld, counts);
      return { events: changed ? [oversightEvent({ $case: 'withheldCounted', value: { counts } })] : [] };
    });
  }
}
