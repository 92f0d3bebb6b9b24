import { linesOf, listsIn } from '../../libs/checkpoints/lines.js';
import { checkpointToResume } from '../../libs/checkpoints/read.js';
import { CheckpointWriter } from '../../libs/checkpoints/writer.js';
import type { Bus } from '../../libs/eventlog/bus.js';
import type { Listed } from '../../libs/eventlog/checkpoint-list.js';
import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { followLog } from '../../libs/eventlog/replay.js';
import type { SavedTrend, Trend } from './console/trend.js';
import { type Projection, REPLAYED_COMMITS, type SavedProjection } from './projection/projection.js';

/** The API's checkpoints also hold its Events and the console's chart, which no other service folds. */
export function followWithCheckpoints(bus: Bus, projection: Projection, trend: Trend, logEnd: number) {
  const checkpoints = new CheckpointWriter({
    bus,
    fleet: projection.fleet,
    owner: 'api',
    now: Date.now,
    saveOwn: () => linesOf({ ...projection.save(), ...trend.save() }),
  });
  const handle = (stored: StoredCommit) => {
    trend.note(stored);
    projection.apply(stored);
    checkpoints.saw(stored);
    if (!stored.checkpoint?.own) return;
    const saved = listsIn<SavedProjection & SavedTrend>(stored.checkpoint.own);
    projection.load(saved);
    trend.load(saved);
  };
  // No watch can resume from before the checkpoint, so such a one is the last resort.
  const isNearEnd = ({ sequence }: Listed) => sequence > logEnd - REPLAYED_COMMITS;
  const findCheckpoint = () =>
    checkpointToResume(bus, 'api', (all) => [
      ...all.filter(isNearEnd),
      ...all.filter((each) => !isNearEnd(each)),
    ]);
  return { checkpoints, commits: followLog(bus, handle, { findCheckpoint }) };
}
