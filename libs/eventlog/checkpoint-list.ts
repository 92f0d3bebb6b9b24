// All that choosing a checkpoint needs is in its subjects, so one request lists them all.
import { groupBy } from '../util/collections.js';

/** The API folds more than the fleet, and so keeps its own. All other services read the controller's. */
export type Owner = 'machine-controller' | 'api';

/** Checkpoints are interchangeable only within a series. Each field is one token of a subject. */
export interface Series {
  /** Of Drover and its formats. Another version might fold the same commits into another state. */
  version: string;
  logId: string;
  /** Rises with each restore, and each time that damage is recorded. */
  epoch: number;
}

export interface CheckpointName extends Series {
  owner: Owner;
  /** Of the last commit that it includes. */
  sequence: number;
  /** It includes no commit that is later. */
  time: number;
  machines: number;
  writtenAt: number;
  /** Tells two replicas' apart. */
  id: string;
}

/** `head` is written last. `rest` is what only a start needs, and what older checkpoints do without. */
export type Piece = 'head' | 'fleet' | 'rest';

export interface Listed extends CheckpointName {
  pieces: Piece[];
}

export const CHECKPOINT_SUBJECTS = 'checkpoint.>';

/** A start replays at most about this many commits. */
export const CHECKPOINT_EVERY = 5000;
/** The second serves if the first is corrupt, or is ahead of the metrics' counters. */
const KEPT_WHOLE = 2;
const ABANDONED_AFTER_MS = 600_000;

/** A large fleet waits longer, so that checkpoints cost the same for each commit. */
export const intervalFor = (machines: number, every = CHECKPOINT_EVERY) => Math.max(every, machines / 2);

export function subjectFor(name: CheckpointName, piece: Piece | '*'): string {
  const { owner, version, logId, epoch, sequence, time, machines, writtenAt, id } = name;
  return ['checkpoint', owner, version, logId, epoch, sequence, time, machines, writtenAt, id, piece].join(
    '.',
  );
}

/** Oldest first. */
export function listed(subjects: string[]): Listed[] {
  const groups = groupBy(subjects, (subject) => subject.slice(0, subject.lastIndexOf('.')));
  const all = [...groups].flatMap(([stem, own]): Listed[] => {
    const [, owner, version = '', logId = '', ...rest] = stem.split('.');
    const [epoch = 0, sequence = 0, time = 0, machines = 0, writtenAt = 0] = rest.map(Number);
    const pieces = own.map((subject) => subject.slice(stem.length + 1) as Piece);
    const name = { owner: owner as Owner, version, logId, epoch, sequence, time, machines, writtenAt };
    const entry = { ...name, id: rest[5] ?? '', pieces };
    return subjectFor(entry, '*') === `${stem}.*` ? [entry] : [];
  });
  return all.sort((a, b) => a.sequence - b.sequence || a.writtenAt - b.writtenAt || a.id.localeCompare(b.id));
}

export const isOf = (series: Series) => (each: Series) =>
  each.version === series.version && each.logId === series.logId && each.epoch === series.epoch;

export const isFinished = ({ pieces }: Listed) => pieces.includes('head');

export const isWhole = (each: Listed) => isFinished(each) && each.pieces.includes('rest');

/** The log, as read after the list was. */
export interface Extent extends Series {
  horizon: number;
  end: number;
  every?: number;
}

function usable(all: Listed[], log: Extent, owner: Owner): Listed[] {
  const isInLog = ({ sequence }: Listed) => sequence > log.horizon && sequence <= log.end;
  return all.filter((each) => each.owner === owner && isOf(log)(each) && isFinished(each) && isInLog(each));
}

/** The subjects to purge. Replicas agree on them, so two that race never remove each other's. */
export function obsolete(all: Listed[], log: Extent, now: number): string[] {
  const isRepeated = (each: Listed, next: Listed | undefined) =>
    next !== undefined &&
    next.sequence - each.sequence < intervalFor(each.machines, log.every) / 4 &&
    (isWhole(next) || !isWhole(each));
  const distinct = (owner: Owner) =>
    usable(all, log, owner).filter((each, at, own) => !isRepeated(each, own[at + 1]));
  const history = distinct('machine-controller');
  const kept = new Set([...history, ...distinct('api').slice(-KEPT_WHOLE)]);
  const isUnderWay = (each: Listed) =>
    !isFinished(each) && Math.abs(now - each.writtenAt) < ABANDONED_AFTER_MS;
  const unneeded = all.filter((each) => !kept.has(each) && !isUnderWay(each));
  const older = history.filter(isWhole).slice(0, -KEPT_WHOLE);
  return [...unneeded.map((each) => subjectFor(each, '*')), ...older.map((each) => subjectFor(each, 'rest'))];
}

/** The stretches of the history that lack checkpoints, as after an upgrade or a restore. Newest first. */
export function holes(all: Listed[], log: Extent): { after: number; before: number }[] {
  const history = usable(all, log, 'machine-controller');
  const found = history.flatMap((each, at) => {
    const { sequence: after, machines } = history[at - 1] ?? { sequence: log.horizon, machines: 0 };
    const isWide = each.sequence - after > 2 * intervalFor(Math.max(machines, each.machines), log.every);
    return isWide ? { after, before: each.sequence } : [];
  });
  return found.reverse();
}
