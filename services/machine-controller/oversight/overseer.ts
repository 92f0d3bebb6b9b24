import type { Change } from '../../../libs/model/fleet.js';
import { isObserveOnly, MODE } from '../../../libs/model/oversight.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Shell } from '../core/shell.js';
import { onStart, reasonToObserve } from './mode.js';
import { WithheldReport } from './report.js';
import { StrayKeeper } from './stray-keeper.js';

/** The report goes over the whole fleet, so a larger one gets it less often. */
const REPORT_EVERY_MS = { least: 500, perMachine: 2 };

/** The controller's share of observe-only mode and of strays. */
export class Overseer {
  readonly report: WithheldReport;
  readonly strays: StrayKeeper;
  readonly #shell: Shell;
  #observing = false;

  constructor(shell: Shell) {
    this.#shell = shell;
    this.report = new WithheldReport(shell);
    this.strays = new StrayKeeper(shell);
  }

  /** Records the setting. Nothing may be decided before this has ended. */
  async start(observeOnly: boolean, stop: AbortSignal): Promise<void> {
    const { store, fleet, log } = this.#shell;
    await store.change(MODE, { reason: 'start' }, () => ({
      object: MODE,
      events: onStart(observeOnly, fleet),
    }));
    if (isObserveOnly(fleet)) {
      const advice = '"drover withheld" shows what it would do';
      log.warn(`Drover writes to no cloud and no cluster, because ${reasonToObserve(fleet)}; ${advice}`);
    }
    void this.#keepReporting(stop);
  }

  /** Takes every commit, those of the replay too. Tells whether this one ended observe-only mode. */
  committed(change: Change): boolean {
    const { fleet } = this.#shell;
    this.strays.departures.committed(change, fleet);
    const was = this.#observing;
    this.#observing = isObserveOnly(fleet);
    return was && !this.#observing;
  }

  async #keepReporting(stop: AbortSignal): Promise<void> {
    const { clock, fleet, log } = this.#shell;
    const { least, perMachine } = REPORT_EVERY_MS;
    while (!stop.aborted) {
      await this.report.publish().catch((error: unknown) => log.error({ err: error }, messageOf(error)));
      await clock.sleep(Math.max(least, fleet.count('Machine') * perMachine));
    }
  }
}
