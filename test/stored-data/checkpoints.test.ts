// The recorded logs hold every kind of event, so they show that neither the shelf nor a checkpoint loses anything.
import { describe, expect, it } from 'vitest';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { standInForLosses } from '../../libs/eventlog/losses.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { objectView } from '../../libs/views/object.js';
import { listingsDue } from '../../services/machine-controller/account/listings.js';
import { checkpointOf, stateOf } from '../support/checkpoints.js';
import { loadRecording, recordedLogs } from './recording.js';

const NEVER = Number.POSITIVE_INFINITY;
const CUT_EVERY = 23;

const asJson = (value) => JSON.parse(JSON.stringify(value));
const served = (fleet: Fleet) => asJson(fleet.everything().flatMap((each) => objectView(fleet, each) ?? []));

function resumed(fleet: Fleet, options?): Fleet {
  const next = new Fleet(1);
  next.apply(checkpointOf(fleet, options));
  return next;
}

/** Asks for each thing that the log has ever named, which `image` would find even if no look-up did. */
function answers(fleet: Fleet, refs, now: number) {
  const listings = [...listingsDue({ fleet, now } as never, [])].map(([key, { clusterIds }]) => [
    key,
    [...clusterIds].sort(),
  ]);
  const about = (ref) => [
    fleet.sequenceOf(ref),
    fleet.tombstone(ref.uid),
    fleet.launch(ref.name),
    fleet.hadHolderNamed(ref.name),
    fleet.launchesNamedAfter(ref.name).filter(({ members }) => members[0].uid === ref.uid),
  ];
  return asJson([Object.fromEntries(listings), refs.map(about)]);
}

describe.each(recordedLogs())('a log of %s', (log) => {
  const commits = loadRecording(log).messages.map(({ data }, index) => decodeCommit(data, index + 1));
  const refs = [...new Map(commits.map(({ commit: { object } }) => [object.uid, object])).values()];
  const withoutCompaction = commits.filter(({ commit }) => commit.object.kind !== 'Snapshot');
  const damaged = commits.map((stored) => {
    const { sequence } = stored;
    return sequence % 50 ? stored : standInForLosses([{ first: sequence, last: sequence }], sequence);
  });

  it.each([
    ['as it is', commits],
    ['never compacted', withoutCompaction],
    ['damaged', damaged],
  ])('%s, folds through checkpoints and the shelf into the same fleet as without them', (_, all) => {
    const whole = new Fleet(NEVER);
    let [fleet, shelved] = [new Fleet(1), 0];
    for (const [index, stored] of all.entries()) {
      whole.apply(stored);
      fleet.apply(stored);
      if (index % CUT_EVERY > 0 && index < all.length - 1) continue;
      fleet = resumed(fleet);
      expect(answers(fleet, refs, stored.commit.time)).toEqual(answers(whole, refs, stored.commit.time));
      expect(stateOf(fleet)).toEqual(stateOf(whole));
      shelved = Math.max(shelved, whole.launches().length - fleet.launches().length);
    }
    expect(shelved).toBeGreaterThan(0);
  });

  it('shows the same objects from a checkpoint without its shelf', () => {
    const whole = new Fleet(NEVER);
    const shelving = new Fleet(1);
    let past = new Fleet();
    for (const [index, stored] of withoutCompaction.entries()) {
      for (const fleet of [whole, shelving, past]) fleet.apply(stored);
      if (index % CUT_EVERY > 0) continue;
      expect(served(past)).toEqual(served(whole));
      past = resumed(shelving, { withShelf: false });
    }
  });
});
