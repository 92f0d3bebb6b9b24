// What damage has taken from the log, as one reader knows it.
import { Commit } from '../gen/drover/v1/log.js';
import type { Loss, OversightEvent } from '../gen/drover/v1/oversight_log.js';
import { UserError } from '../util/errors.js';
import { listOf } from '../util/text.js';
import type { StoredCommit } from './commits.js';
import { contains, sizeOf, union } from './ranges.js';
import type { CompleteSnapshot } from './snapshots.js';

const DAMAGE = { kind: 'Damage', namespace: '', name: 'log', uid: 'damage' };

export const DAMAGE_ADVICE = '"drover restore --review" shows how the clouds differ from what is left';

/** What a reader gets in place of missing commits. It then stands at `sequence`. */
export function standInForLosses(losses: Loss[], sequence: number): StoredCommit {
  return { commit: Commit.create({ object: DAMAGE }), sequence, losses };
}

export function describeDamage(losses: Loss[]): string {
  const ranges = union(losses);
  const listed = listOf(
    ranges.map(({ first, last }) => (first === last ? `${first}` : `${first} to ${last}`)),
  );
  const one = ranges.length === 1 && ranges.every((range) => sizeOf(range) === 1);
  return `the log is damaged: ${one ? `commit ${listed} is` : `commits ${listed} are`} missing`;
}

export class LostSinceRead extends UserError {
  constructor(losses: Loss[]) {
    super(`${describeDamage(losses)}. This process had read further, and must start again`);
  }
}

/** A lost end's sequences are used again, so only its last commit tells it from a later loss. */
const isAmong = (losses: Loss[]) => (loss: Loss) =>
  losses.some((known) => known.commitId === loss.commitId && covers(known, loss));

const covers = (known: Loss, loss: Loss) =>
  loss.commitId === undefined ? contains(known, loss) : known.last === loss.last;

function oversightIn({ events }: Commit): OversightEvent['kind'] {
  const kind = events[0]?.kind;
  return kind?.$case === 'oversight' ? kind.value.kind : undefined;
}

/** Whether the commit records damage or a restore, after which the log may fold into something else. */
export function beginsEpoch(commit: Commit): boolean {
  const happened = oversightIn(commit)?.$case;
  return happened === 'logDamaged' || happened === 'logRestored';
}

export function lossesRecordedBy(commit: Commit): Loss[] {
  const happened = oversightIn(commit);
  return happened?.$case === 'logDamaged' ? happened.value.losses : [];
}

/** A loss is found by each reader, recorded by a controller, and confirmed by a person. */
export class Losses {
  readonly #found: Loss[] = [];
  #unrecorded: Loss[] = [];
  #unconfirmed: Loss[] = [];
  /** The sequence of the last commit that recorded one. */
  #recordedAt = 0;

  note({ commit, sequence, losses }: StoredCommit): void {
    if (losses) {
      this.#found.push(...losses);
      this.#unrecorded = [...this.#unrecorded, ...losses];
    }
    const happened = oversightIn(commit);
    if (happened?.$case === 'restoreConfirmed') this.#unconfirmed = [];
    if (happened?.$case !== 'logDamaged') return;
    this.#recordedAt = sequence;
    const isRecorded = isAmong(happened.value.losses);
    this.#unrecorded = this.#unrecorded.filter((loss) => !isRecorded(loss));
    this.#unconfirmed = [...this.#unconfirmed, ...happened.value.losses];
  }

  /** For a checkpoint. */
  save() {
    const [found, unrecorded, unconfirmed] = [[...this.#found], this.#unrecorded, this.#unconfirmed];
    return { found, unrecorded, unconfirmed, recordedAt: this.#recordedAt };
  }

  load(saved: ReturnType<Losses['save']>): void {
    this.#found.push(...saved.found);
    this.#unrecorded = saved.unrecorded;
    this.#unconfirmed = saved.unconfirmed;
    this.#recordedAt = saved.recordedAt;
  }

  /** Whether this reader has passed a loss, confirmed or not. */
  get any(): boolean {
    return this.#found.length > 0;
  }

  /**
   * Whether the log may come to begin with this snapshot. One from before a loss still holds the lost commits,
   * and all that has been decided since rests on their absence.
   */
  allowPurgeBelow({ horizon, sequence }: CompleteSnapshot): boolean {
    if (this.open.length > 0) return false;
    return sequence > this.#recordedAt || this.#found.every(({ first }) => first > horizon.sequence);
  }

  /** Every process must fold the same commits, so one that has read what is now lost must start again. */
  requireFound(losses: Loss[]): void {
    const unknown = this.unknownAmong(losses);
    if (unknown.length > 0) throw new LostSinceRead(unknown);
  }

  unknownAmong(losses: Loss[]): Loss[] {
    return losses.filter((loss) => !isAmong(this.#found)(loss));
  }

  get unrecorded(): Loss[] {
    return this.#unrecorded;
  }

  /** All that no person has confirmed yet. */
  get open(): Loss[] {
    return [...this.#unconfirmed, ...this.#unrecorded];
  }

  /** Undefined if the log is whole, or its damage has been confirmed. */
  get report(): string | undefined {
    const { open } = this;
    return open.length > 0 ? describeDamage(open) : undefined;
  }
}
