// What the reasons share that replace a working Machine at Drover's own choice.

import { LimitKind, RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import type { Limit } from '../../../libs/model/queries/limit.js';
import {
  isInterrupted,
  isLeaving,
  placeHoldersOf,
  removalsOf,
} from '../../../libs/model/queries/removals.js';
import type { RemovalProposal } from '../../../libs/model/removal/state.js';
import { asksForRelease, rolloutLimits } from '../../../libs/resources/set-options.js';
import { isSteady } from '../machine-set/decide.js';
import { surplusOf } from '../machine-set/victims.js';
import { availabilityIsKnown } from '../node/availability.js';
import type { World } from '../shell/decision.js';
import { type Proposed, propose } from './proposer.js';

const RENEWALS: (RemovalReason | undefined)[] = [
  RemovalReason.DRIFT,
  RemovalReason.EXPIRY,
  RemovalReason.CONSOLIDATION,
];
const SHARE_AT_A_TIME = 0.1;

/** The successor comes first, and has as long to become ready as a rollout's new Machine. */
export function proposeRenewal(
  machine: Machine,
  set: MachineSet,
  reason: RemovalReason,
  detail: string,
): Proposed {
  const replacementTimeoutMs = rolloutLimits(set.annotations, set.spec.replicas).deadlineMs;
  return propose(machine, reason, set.ref, {
    detail,
    replaceFirst: true,
    abortable: true,
    replacementTimeoutMs,
  });
}

/** The members that may be renewed, oldest first. None while the set has other work, or its Nodes are unknown. */
export function renewableIn(set: MachineSet, world: World): Machine[] {
  const { fleet } = world;
  if (whyNotRenewed(set) || !isSteady(set, fleet)) return [];
  const members = placeHoldersOf(set, fleet);
  if (surplusOf(set, fleet).length > 0 || !availabilityIsKnown(members, world)) return [];
  return members
    .filter((each) => each.vm && !each.failed && !asksForRelease(each.annotations))
    .filter((each) => !isLeaving(each, fleet) && !holdOn(each, fleet))
    .sort((a, b) => a.createdAt - b.createdAt);
}

export function whyNotRenewed(set: MachineSet | undefined): string | undefined {
  if (!set) return 'it has left its set';
  return set.rollout && 'its set is rolling out';
}

/** A share of the fleet, without the successors, which would raise it with each grant. */
export function fleetLimit(fleet: Fleet): Limit {
  const grants = Object.values(removalsOf(fleet).grants).filter(({ reason }) => RENEWALS.includes(reason));
  const machines = fleet.machines();
  const successors = new Set(grants.map(({ successor }) => successor?.uid));
  const size = machines.filter(({ ref, deletion }) => !deletion && !successors.has(ref.uid)).length;
  const allowed = Math.ceil(size * SHARE_AT_A_TIME);
  const deleting = machines.filter((each) => RENEWALS.includes(each.removalReason) || isInterrupted(each));
  const taken = new Set([...grants.map(({ machine }) => machine.uid), ...deleting.map(({ ref }) => ref.uid)]);
  const applies = ({ reason, machine }: RemovalProposal) =>
    RENEWALS.includes(reason) && !taken.has(machine.uid);
  const room = allowed - taken.size;
  return {
    kind: LimitKind.FLEET,
    object: undefined,
    allowed,
    windowEnds: 0,
    room,
    holds: applies,
    counts: applies,
  };
}
