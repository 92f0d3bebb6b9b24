// A fleet's way through a checkpoint, without NATS.
import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { standInOf } from '../../libs/eventlog/fleet-checkpoints.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { IMAGE_VERSION } from '../../libs/model/fleet/image.js';
import { canonicalJson } from '../../libs/util/json.js';

/** What a process would begin with. Without the shelf, it is what shows the past. */
export function checkpointOf(fleet: Fleet, { withShelf = true } = {}): StoredCommit {
  const saved = Object.entries(fleet.save()).filter(([section]) => withShelf || section !== 'shelf');
  const sections = Object.fromEntries(
    saved.map(([section, pieces]) => [section, Buffer.concat([...pieces])]),
  );
  const content = { commitId: 'id', latestTime: 0, imageVersion: IMAGE_VERSION, sections };
  return standInOf({ sequence: fleet.position, time: 0 } as never, content as never);
}

/** All that a fleet holds, on its shelf or off it, in a form that can be compared. */
export function stateOf(fleet: Fleet) {
  const { aggregates, sequences, membershipSequences, graves, formerNodes, released, ...rest } =
    fleet.image(0);
  const sorted = (list) => list.map((each) => canonicalJson(JSON.parse(JSON.stringify(each)))).sort();
  return {
    ...rest,
    // Only launches may change places.
    objects: aggregates.flatMap(({ type, state }) => (type === 'launch' ? [] : state.ref.uid)),
    lists: [aggregates, sequences, membershipSequences, graves, formerNodes, released].map(sorted),
    compaction: [fleet.horizon, fleet.compactedAt, fleet.dispensableAfter(0)],
    losses: fleet.losses.save(),
  };
}
