import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { rolloutLimits } from '../../../../libs/resources/set-options.js';
import { isSteady } from '../../machine-set/decide.js';
import { assessRollout } from '../../machine-set/rollout.js';
import { surplusOf } from '../../machine-set/victims.js';
import type { World } from '../../shell/decision.js';
import { type Proposed, type Proposer, propose } from '../proposer.js';

const DETAIL = "The Machine differed from its set's template";

/** The outdated members that a rollout's own surge and unavailability let go. */
export const rollout: Proposer = {
  propose: (world) => ({ proposals: world.fleet.machineSets().flatMap((set) => victimsOf(set, world)) }),
  cause: ({ detail }) => ({ reason: 'rollout', detail }),
};

function victimsOf(set: MachineSet, world: World): Proposed[] {
  const { fleet } = world;
  // A surplus goes first, and may take the same Machines.
  if (!set.rollout || !isSteady(set, fleet) || surplusOf(set, fleet).length > 0) return [];
  const { unavailable, deadlineMs } = rolloutLimits(set.annotations, set.spec.replicas);
  // With no unavailability, the replacement is ready before its Machine is proposed.
  const terms = { detail: DETAIL, replacementTimeoutMs: unavailable > 0 ? deadlineMs : 0 };
  const { victims } = assessRollout(set, set.rollout, world);
  return victims.map((each) => propose(each, RemovalReason.ROLLOUT, set.ref, terms));
}
