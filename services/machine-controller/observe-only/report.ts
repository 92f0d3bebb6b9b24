import type { ObjectFinding } from '../../../libs/gen/drover/v1/oversight.js';
import { isObserveOnly, modeOf } from '../../../libs/model/fleet/mode.js';
import { MODE, oversightEvent } from '../../../libs/model/oversight/state.js';
import { groupBy } from '../../../libs/util/collections.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { findingKey, inOrder } from '../shell/finding.js';
import type { Shell } from '../shell/shell.js';

const lineOf = (finding: ObjectFinding) => `${findingKey(finding)} ${finding.detail}`;

/** What Drover would do if it were not observe-only. */
export class WithheldReport {
  readonly #shell: Shell;
  readonly #sources: (() => ObjectFinding[])[] = [];
  #logged = new Set<string>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  addSource(source: () => ObjectFinding[]): void {
    this.#sources.push(source);
  }

  current(): ObjectFinding[] {
    return isObserveOnly(this.#shell.fleet) ? inOrder(this.#sources.flatMap((source) => source())) : [];
  }

  /** Logs what is new, and records the counts for the metrics. */
  async publish(): Promise<void> {
    const { log, store } = this.#shell;
    const findings = this.current();
    for (const { type: action, detail, ...object } of findings.filter((r) => !this.#logged.has(lineOf(r))))
      log.info({ ...object, action }, `observe-only, withheld: ${detail}`);
    this.#logged = new Set(findings.map(lineOf));

    const byType = [...groupBy(findings, ({ type }) => type)];
    const counts = Object.fromEntries(byType.map(([type, some]) => [type, some.length]));
    await store.change(MODE, { reason: 'observe-only' }, ({ fleet }) => {
      const changed = isObserveOnly(fleet) && !jsonEqual(modeOf(fleet).withheld, counts);
      return { events: changed ? [oversightEvent({ $case: 'withheldCounted', value: { counts } })] : [] };
    });
  }
}
