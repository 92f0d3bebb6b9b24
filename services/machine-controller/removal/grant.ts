// The one decider that lets a removal begin.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { holdOn } from '../../../libs/model/queries/holds.js';
import type { Limit } from '../../../libs/model/queries/limit.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { removalEvent } from '../../../libs/model/removal/state.js';
import { type Decision, together } from '../../../libs/runtime/decision.js';
import { gate } from '../../../libs/runtime/gate.js';
import { unusedNames } from '../machine-set/decide.js';
import type { World } from '../shell/decision.js';
import { closeGrants } from './close.js';
import { BYTES_OF, MOST_IN_A_PASS, thoseThatFit } from './commit-size.js';
import { decideRemediations, type RemediationEffect, requestOf } from './external/decide.js';
import { recordHolds } from './held.js';
import type { Proposed } from './proposer.js';
import { proposeAll } from './proposers.js';
import { deletionOf, remainingWrites } from './writes.js';

export type RemovalsEffect = 'listNodes' | RemediationEffect;

interface Ruling {
  proposal: Proposed;
  machine: Machine;
  /** The limit that has no room for it. */
  full?: Limit;
  /** The limits in which it takes a place. */
  charged: Limit[];
}

/** Nobody would choose these, so they come before those that have waited longer. */
const PRESSING: RemovalReason[] = [RemovalReason.DELETION, RemovalReason.SCALE_DOWN, RemovalReason.UNHEALTHY];

/** `seed` is random, and names the successors. `listed` says that the Nodes have just been listed anew. */
export function decideRemovals(seed: string, listed: boolean, world: World): Decision<RemovalsEffect> {
  const { fleet } = world;
  const { proposals, limits, wakeAt } = proposeAll(world);
  const rulings = rule(inTurn(proposals, fleet), limits, fleet);
  const granted = rulings.filter(({ full }) => !full).slice(0, MOST_IN_A_PASS);
  const granting: Decision<RemovalsEffect> =
    !listed && granted.some(({ proposal }) => proposal.needsFreshNodes)
      ? { effects: ['listNodes'] }
      : {
          events: thoseThatFit(
            granted.map((each) => grant(each, seed, fleet)),
            BYTES_OF.grants,
          ),
        };
  const writes = () =>
    rulings.flatMap(({ proposal, machine }) => {
      if (proposal.external) return requestOf(machine.ref, proposal.detail);
      return machine.deletion ? remainingWrites(machine) : deletionOf(machine, proposal);
    });
  const { events: grants = [], ...rest } = gate({ ...granting, writes }, world);
  const { events: closures = [], ...closing } = together<RemovalsEffect>(
    closeGrants(world),
    decideRemediations(world),
  );
  // A limit that is about to have room again holds nothing.
  const { events: holds = [], ...holding } =
    closures.length + grants.length > 0 ? {} : recordHolds(rulings, world);
  return {
    ...together<RemovalsEffect>(rest, closing, holding, { wakeAt }),
    events: [...closures, ...grants, ...holds],
  };
}

function inTurn(proposals: Proposed[], fleet: Fleet): Proposed[] {
  const { held } = removalsOf(fleet);
  const hasDeadline = (ref: ObjectRef) => fleet.machine(ref)?.notice !== undefined;
  const place = ({ reason, machine }: Proposed) =>
    PRESSING.includes(reason) || hasDeadline(machine)
      ? 0
      : (held[machine.uid]?.proposedAt ?? Number.MAX_SAFE_INTEGER);
  return proposals.toSorted((a, b) => place(a) - place(b));
}

/** One ruling for each Machine: its first proposal that may go, or else its first. */
function rule(proposals: Proposed[], limits: Limit[], fleet: Fleet): Ruling[] {
  const room = new Map(limits.map((limit) => [limit, limit.room]));
  const rulings = new Map<string, Ruling>();
  const going = new Set<string>();
  for (const proposal of proposals) {
    const { uid } = proposal.machine;
    const machine = fleet.machine(proposal.machine);
    if (!machine || going.has(uid)) continue;
    // Each proposer has kept the control plane's majority, but knows nothing of the others.
    // Machines that are deleted already keep it by taking turns.
    if (!machine.deletion && holdOn(machine, fleet, going)) continue;
    const full = limits.find((limit) => (room.get(limit) ?? 0) <= 0 && limit.holds(proposal, machine));
    const charged = full ? [] : limits.filter((limit) => limit.counts(proposal, machine));
    for (const limit of charged) room.set(limit, (room.get(limit) ?? 0) - 1);
    if (!full) going.add(uid);
    if (!full || !rulings.has(uid)) rulings.set(uid, { proposal, machine, full, charged });
  }
  return [...rulings.values()];
}

function grant({ proposal, machine, charged }: Ruling, seed: string, fleet: Fleet): DomainEvent {
  const serial = fleet.position + 1;
  // It is kept apart from the grants, so that nothing which carries those out can take it for one.
  if (proposal.external) {
    const { proposer: check, detail } = proposal;
    return removalEvent('externalRemediationGranted', { machine: machine.ref, check, detail, serial });
  }
  const set = liveSetOf(machine, fleet);
  const earlier = removalsOf(fleet).grants[machine.ref.uid]?.chargedTo ?? [];
  return removalEvent('removalGranted', {
    proposal,
    serial,
    setUid: set?.ref.uid ?? '',
    successor:
      set && proposal.replaceFirst ? unusedNames(set, 1, `${seed}/${machine.ref.uid}`, fleet)[0] : undefined,
    chargedTo: [...new Set([...earlier, ...charged.flatMap(({ object }) => object?.uid ?? [])])],
    replacementTimeoutMs: proposal.replacementTimeoutMs ?? 0,
  });
}
