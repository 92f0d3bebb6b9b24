// What a reason for removal has to provide. Each file in reasons/ is one.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { Limit } from '../../../libs/model/queries/limit.js';
import type { Grant, RemovalProposal } from '../../../libs/model/removal/state.js';
import type { Origin } from '../../../libs/runtime/store.js';
import type { World } from '../shell/decision.js';

export interface Proposed extends RemovalProposal {
  /** It rests on what a watch has shown of a Node, so the Nodes are listed anew before it is granted (P6). */
  needsFreshNodes?: boolean;
  /** How long the replacement has to become ready. Until then the removal keeps its places. */
  replacementTimeoutMs?: number;
}

export interface Proposals {
  /** The most pressing first. */
  proposals: Proposed[];
  /** Those that hold with no budget object. */
  limits?: Limit[];
  /** When time alone brings another proposal. */
  wakeAt?: number;
}

export interface Proposer {
  propose(world: World): Proposals;
  /** What the Machine's history names as the cause of its deletion. */
  cause(grant: Grant): Pick<Origin, 'reason' | 'detail'>;
  /** Why a removal that has been granted is no longer wanted. Asked at every step until the deletion. */
  objection?(machine: Machine, grant: Grant, world: World): string | undefined;
  /** Whether a successor is worth the change, beyond being ready. A fault completes "its successor ...". */
  vet?(successor: Machine, machine: Machine, world: World): 'fit' | 'undecided' | { fault: string };
  /** Whether the proposer has yet to record something before the Machine is touched. */
  isBehind?(grant: Grant, world: World): boolean;
}

export function propose(
  { ref }: Machine,
  reason: RemovalReason,
  proposer: ObjectRef | undefined,
  rest: Partial<Proposed> = {},
): Proposed {
  return { machine: ref, reason, proposer, detail: '', replaceFirst: false, abortable: false, ...rest };
}

export function earliest(times: (number | undefined)[]): number | undefined {
  return times.reduce(
    (first, time) => (time === undefined ? first : Math.min(first ?? time, time)),
    undefined,
  );
}
