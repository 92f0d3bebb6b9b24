import { RemovalReason } from '../../../../libs/gen/drover/v1/removal_log.js';
import { awaitsGrant } from '../../budget/selection.js';
import { type Proposer, propose } from '../proposer.js';
import { holdOnDeletion } from '../turns.js';

/** The Machines that a user has deleted, where a budget limits that. Any other deletion needs no grant. */
export const deletion: Proposer = {
  propose: ({ fleet }) => ({
    proposals: fleet
      .machines()
      .filter((machine) => awaitsGrant(machine, fleet) && !holdOnDeletion(machine, fleet))
      .sort((a, b) => (a.deletion?.at ?? 0) - (b.deletion?.at ?? 0))
      .map((machine) => propose(machine, RemovalReason.DELETION, undefined)),
  }),
  cause: () => ({ reason: 'delete' }),
};
