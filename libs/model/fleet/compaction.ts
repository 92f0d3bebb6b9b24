import type { StoredCommit } from '../../eventlog/commits.js';
import { extend, without } from '../../eventlog/ranges.js';
import { snapshotIn } from '../../eventlog/snapshots.js';
import type { Commit } from '../../gen/drover/v1/log.js';
import type { Horizon, SequenceRange } from '../../gen/drover/v1/snapshot.js';
import type { FleetImage } from './image.js';

/** What the log says of its own compaction. */
export class Compaction {
  /** Of the newest complete snapshot. */
  horizon: Horizon = { sequence: 0, time: 0 };
  finishedAt = 0;
  /** The highest horizon that was ever set, whether or not its snapshot followed. */
  fence = 0;
  /** Never forgotten while the process runs: a writer may ask late, and there are hardly any. */
  readonly #void = new Set<number>();
  /** The gaps and the snapshots' parts that this reader has passed since the horizon. */
  #dispensable: SequenceRange[] = [];

  /** Takes all that follows `position`, in order. */
  pass(position: number, { commit, sequence, losses }: StoredCommit): void {
    const last = losses || snapshotIn(commit)?.part ? sequence : sequence - 1;
    if (last > position) extend(this.#dispensable, { first: position + 1, last });
  }

  /** What a snapshot with this horizon tells its readers not to miss. */
  dispensableAfter(horizon: number): SequenceRange[] {
    return this.#dispensable.flatMap((range) => without(range, [{ first: 0, last: horizon }]));
  }

  /**
   * An expected sequence proves nothing on a subject that has been emptied, so a writer that had
   * not read up to the horizon could repeat what was done since. Every reader ignores its commit,
   * and likewise one decided before the commit `redatedBy`, whose times may be by the old clock.
   */
  admit({ basis }: Commit, sequence: number, redatedBy = 0): boolean {
    if (basis === undefined || basis >= Math.max(this.fence, redatedBy)) return true;
    this.annul(sequence);
    return false;
  }

  annul(sequence: number): void {
    this.#void.add(sequence);
  }

  isVoid(sequence: number): boolean {
    return this.#void.has(sequence);
  }

  /** Gives the horizon up to which the commit asks readers to forget, if any. */
  note(commit: Commit): Horizon | undefined {
    const { horizon, part } = snapshotIn(commit) ?? {};
    if (!horizon) return undefined;
    if (!part) this.fence = Math.max(this.fence, horizon.sequence);
    // The snapshot that this reader began with has already done what an earlier one asks.
    if (horizon.sequence < this.horizon.sequence) return undefined;
    if (!part) return horizon;
    if (part.index === part.count - 1) {
      this.horizon = horizon;
      this.finishedAt = commit.time;
      this.#dispensable = this.dispensableAfter(horizon.sequence);
    }
    return undefined;
  }

  /** For a checkpoint. */
  save() {
    const { horizon, finishedAt, fence } = this;
    return { horizon, finishedAt, fence, void: [...this.#void], dispensable: this.dispensableAfter(0) };
  }

  load(saved: ReturnType<Compaction['save']>): void {
    this.horizon = saved.horizon;
    this.finishedAt = saved.finishedAt;
    this.fence = saved.fence;
    for (const sequence of saved.void) this.#void.add(sequence);
    this.#dispensable = saved.dispensable;
  }

  restore({ horizon, fence }: FleetImage): void {
    this.horizon = horizon;
    this.fence = fence;
  }
}
