import { Step } from '../../../../libs/gen/drover/v1/log.js';
import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import {
  describeImage,
  driftSetback,
  imageRunBy,
  isOlder,
  knownImagesOf,
  onOlderImages,
} from '../../../../libs/model/queries/images.js';
import { liveSetOf } from '../../../../libs/model/queries/ownership.js';
import { followsImage, isPaused } from '../../../../libs/resources/set-options.js';
import type { World } from '../../shell/decision.js';
import { earliest, type Proposals, type Proposer } from '../proposer.js';
import { proposeRenewal, renewableIn, whyNotRenewed } from '../renewal.js';

/** The Machines that run an older image than their set's template matches, where the set follows it. */
export const drift: Proposer = {
  propose(world) {
    const all = world.fleet.machineSets().map((set) => driftIn(set, world));
    return {
      proposals: all.flatMap(({ proposals }) => proposals),
      wakeAt: earliest(all.map(({ wakeAt }) => wakeAt)),
    };
  },
  cause: ({ detail }) => ({ reason: 'drift', detail }),
  // A look-up that goes back is no objection: `vet` deals with that, and its rest keeps a flapping one from looping.
  objection(machine, _, { fleet }) {
    const set = liveSetOf(machine, fleet);
    return whyNotRenewed(set) ?? (set && whyNotFollowed(set));
  },
  vet(successor, machine, { fleet }) {
    const set = liveSetOf(machine, fleet);
    const known = set && knownImagesOf(set);
    const image = known && imageRunBy(successor, known);
    if (!known || !image) return 'undecided';
    if (!isOlder(imageRunBy(machine, known), image))
      return { fault: `runs ${describeImage(image)}, which is no newer` };
    if (!known.newest || isOlder(known.newest, image))
      return { fault: `runs ${describeImage(image)}, which the template no longer matches` };
    return 'fit';
  },
};

function whyNotFollowed(set: MachineSet): string | undefined {
  if (!followsImage(set.annotations) || !knownImagesOf(set)) return 'its set no longer follows an image';
  return isPaused(set.annotations) ? 'its set is paused' : undefined;
}

function driftIn(set: MachineSet, world: World): Proposals {
  const { fleet, now } = world;
  const newest = set.images?.newest;
  // Nothing is destroyed on the strength of a look-up that has failed since (P6).
  if (!newest || whyNotFollowed(set) || set.failures[Step.IMAGE]) return { proposals: [] };
  const behind = new Set(onOlderImages(set, fleet));
  if (behind.size === 0) return { proposals: [] };
  // The next Machine's successor would fare no better, so the whole set rests.
  const retryAt = driftSetback(set, fleet)?.retryAt ?? 0;
  if (retryAt > now) return { proposals: [], wakeAt: retryAt };
  const detail = `its set follows the newer image ${describeImage(newest)}`;
  return {
    proposals: renewableIn(set, world)
      .filter((each) => behind.has(each))
      .map((each) => proposeRenewal(each, set, RemovalReason.DRIFT, detail)),
  };
}
