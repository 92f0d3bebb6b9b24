import { replayBackup, restoredEntries } from '../../cli/restore/restored-log.js';
import { modeOf } from '../../libs/model/fleet/mode.js';
import { nextEpoch } from '../../libs/model/oversight/state.js';
import { machineSet } from '../support/manifests.js';
import { PROTECT } from './manifests.js';
import type { System } from './run.js';

const REVIEW_EVERY_MS = 10_000;
const REVIEWS_BEFORE_DELETING = 12;

/** A person who restores a backup or finds the log damaged, and then reviews and confirms. */
export class Recovery {
  readonly #system: System;
  readonly #onNewLog: () => void;
  #backup;
  #happened = false;

  constructor(system: System, onNewLog: () => void) {
    this.#system = system;
    this.#onNewLog = onNewLog;
  }

  edits() {
    const { restore, damage } = this.#system.world.features;
    return {
      ...(restore && { 'back up or restore': () => this.#backUpOrRestore() }),
      ...(damage && { 'find the log damaged': () => this.#damage() }),
    };
  }

  /** So that no seed with one of the features goes without. */
  async makeUpForNone(): Promise<void> {
    const { restore, damage } = this.#system.world.features;
    if (restore && !this.#backup) await this.#backUpOrRestore();
    if (this.#happened || !(restore || damage)) return;
    await this.#system.world.scheduler.sleep(20_000);
    await (restore ? this.#backUpOrRestore() : this.#damage());
  }

  /** Drover must report each VM that the log has lost, and leave it to the person. */
  async endStrays(): Promise<void> {
    const { world, cloud, referee, terminal } = this.#system;
    const forgotten = cloud.vms().filter((vm) => vm.live && referee.isForgotten(vm));
    if (forgotten.length === 0) return;
    // A log that has lost all its objects knows of no account to look in.
    if (referee.fleet.machineSets().length === 0) {
      const providerSpec = cloud.profile.providerSpec(0);
      await terminal.apply(machineSet('lookout', { replicas: 0, providerSpec }));
      this.#onNewLog();
    }
    const reported = (await terminal.strays()).map(({ id }) => id.toLowerCase());
    for (const vm of forgotten) {
      if (!reported.includes(vm.id.toLowerCase()) || !referee.isForgotten(vm)) continue;
      world.count('stray ended by the user');
      cloud.reclaim(vm);
    }
  }

  async #backUpOrRestore(): Promise<void> {
    const { clocks, log, referee } = this.#system;
    if (!this.#backup) {
      this.#backup = log.backUp();
      return;
    }
    await this.#whileStopped('restore', async () => {
      const replayed = await replayBackup(this.#backup);
      const now = clocks.timeOn('drover restore');
      const epoch = nextEpoch([replayed.log.epoch, modeOf(referee.fleet).restore?.epoch ?? 0], now);
      await log.replaceWith(restoredEntries(replayed, epoch, now));
      return true;
    });
  }

  #damage(): Promise<void> {
    return this.#whileStopped('damage', () => this.#system.log.damage());
  }

  /** `change` tells whether the log now lacks something. */
  async #whileStopped(what: string, change: () => Promise<boolean>): Promise<void> {
    const { world, log, referee, supervisor } = this.#system;
    this.#happened = true;
    world.count(what);
    const start = supervisor.stop();
    await world.scheduler.sleep(world.random.between(1000, 30_000));
    await world.scheduler.outsideTime(async () => {
      const incomplete = await change();
      referee.beginAgain(await log.read(), incomplete);
    });
    this.#onNewLog();
    start();
    await world.scheduler.sleep(world.random.between(5000, 70_000));
    await this.#reviewAndConfirm();
    this.#onNewLog();
  }

  async #reviewAndConfirm(): Promise<void> {
    const { world, referee, terminal } = this.#system;
    await terminal.review(false);
    for (let tries = 1; ; tries++) {
      const review = await terminal.review(true);
      if (!review || review.confirmed) return;
      world.note(`the review has obstacles: ${review.obstacles.join('; ')}`);
      // The review's advice where it cannot tell whose an instance is.
      if (tries % REVIEWS_BEFORE_DELETING === 0) {
        for (const { ref, annotations } of referee.fleet.machines().filter(({ vm }) => !vm)) {
          if (annotations[PROTECT]) await terminal.annotate(ref, { [PROTECT]: null });
          referee.removals.askedFor.add(ref.uid);
          await terminal.delete(ref);
        }
      }
      await world.scheduler.sleep(REVIEW_EVERY_MS);
    }
  }
}
