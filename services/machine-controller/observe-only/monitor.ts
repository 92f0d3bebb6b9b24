import { DAMAGE_ADVICE } from '../../../libs/eventlog/losses.js';
import type { Change } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly, recordDamage } from '../../../libs/model/fleet/mode.js';
import { MODE } from '../../../libs/model/oversight/state.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Shell } from '../shell/shell.js';
import { StrayRecorder } from '../strays/recorder.js';
import { onStart, reasonToObserve } from './mode.js';
import { WithheldReport } from './report.js';

/** The report goes over the whole fleet, so a larger one gets it less often. */
const REPORT_EVERY_MS = { least: 500, perMachine: 2 };

/** The controller's share of observe-only mode and of strays. */
export class ModeMonitor {
  readonly report: WithheldReport;
  readonly strays: StrayRecorder;
  readonly #shell: Shell;
  #observing = false;
  #recording = false;

  constructor(shell: Shell) {
    this.#shell = shell;
    this.report = new WithheldReport(shell);
    this.strays = new StrayRecorder(shell);
  }

  /** Records the setting. Nothing may be decided before this has ended. */
  async start(observeOnly: boolean, stop: AbortSignal): Promise<void> {
    const { store, fleet } = this.#shell;
    await this.#recordDamage();
    await store.change(MODE, { reason: 'start' }, () => ({
      object: MODE,
      events: onStart(observeOnly, fleet),
    }));
    this.#sayIfObserving();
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

  #sayIfObserving(): void {
    const { fleet, log } = this.#shell;
    if (!isObserveOnly(fleet)) return;
    const held = `Drover writes to no cloud and no cluster, because ${reasonToObserve(fleet)}`;
    if (fleet.losses.report) log.error(`${held}; ${DAMAGE_ADVICE}`);
    else log.warn(`${held}; "drover withheld" shows what it would do`);
  }

  /** Tells whether there was any. A server that cannot give the record back is not sent another. */
  async #recordDamage(): Promise<boolean> {
    const { store, fleet } = this.#shell;
    if (this.#recording || fleet.losses.unrecorded.length === 0) return false;
    this.#recording = true;
    try {
      await store.change(MODE, { reason: 'damage' }, ({ now }) => ({
        object: MODE,
        events: recordDamage(fleet.losses.unrecorded, fleet, now),
      }));
    } catch (error) {
      this.#recording = false;
      throw error;
    }
    this.#recording = fleet.losses.unrecorded.length > 0;
    return true;
  }

  async #report(): Promise<void> {
    if (await this.#recordDamage()) this.#sayIfObserving();
    if (!this.#recording) await this.report.publish();
  }

  async #keepReporting(stop: AbortSignal): Promise<void> {
    const { clock, fleet, log } = this.#shell;
    const { least, perMachine } = REPORT_EVERY_MS;
    while (!stop.aborted) {
      await this.#report().catch((error: unknown) => log.error({ err: error }, messageOf(error)));
      await clock.sleep(Math.max(least, fleet.count('Machine') * perMachine));
    }
  }
}
