import { CLUSTER } from '../../../libs/model/cluster/state.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import { REMOVALS } from '../../../libs/model/removal/state.js';
import { type Reconciled, refsOf, settlingFleet } from '../shell/kind.js';
import { decideHealthCheck } from './decide.js';

const CONCERNS = ['Machine', 'MachineSet', CLUSTER.kind, REMOVALS.kind];

export const healthChecks: Reconciled<HealthCheck, never, unknown> = {
  decide: decideHealthCheck,
  affectedBy: ({ object }, fleet) => (CONCERNS.includes(object.kind) ? refsOf(fleet.healthChecks()) : []),
  affectedByNode: (_, __, fleet) => refsOf(fleet.healthChecks()),
  settleMs: settlingFleet,
};
