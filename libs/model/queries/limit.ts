import type { RemovalLimit } from '../../gen/drover/v1/removal_log.js';
import type { Machine } from '../machine/state.js';
import type { RemovalProposal } from '../removal/state.js';

/** A bound on the Machines that may be out of service at a time, as it stands now. */
export interface Limit extends RemovalLimit {
  /** How many more may go. */
  room: number;
  /** Whether this removal needs room in it. */
  holds(proposal: RemovalProposal, machine: Machine): boolean;
  /** Whether this removal takes a place in it, even if it needs no room. */
  counts(proposal: RemovalProposal, machine: Machine): boolean;
}
