import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { RemediationStarted_Target } from '../../../libs/gen/drover/v1/log.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { requestDeletion } from '../removal/request.js';
import type { Shell } from '../shell/shell.js';
import { decideHealthCheck, type HealthEffect } from './decide.js';

export function runHealthEffect(
  shell: Shell,
  cluster: ClusterConnection,
  check: ObjectRef,
  effect: HealthEffect,
): void {
  shell.tasks.run(check, effect.type, () =>
    effect.type === 'confirm' ? confirm(shell, cluster, check) : remediate(shell, check, effect.targets),
  );
}

/** A watch can be stale without anyone knowing, so the decision is made again on a consistent list (P6). */
async function confirm({ store }: Shell, cluster: ClusterConnection, check: ObjectRef): Promise<void> {
  await cluster.refresh();
  await store.change(check, { reason: 'health-check' }, (world) => {
    const aggregate = world.fleet.get(check);
    return aggregate?.type === 'healthCheck' ? decideHealthCheck(aggregate.state, true, world) : {};
  });
}

function remediate(
  { store }: Shell,
  check: ObjectRef,
  targets: RemediationStarted_Target[],
): Promise<unknown> {
  return Promise.all(
    targets.map(
      ({ machine, reason }) =>
        machine &&
        store.changeMachine(machine, { reason: `remediation: ${reason}`, object: check }, requestDeletion),
    ),
  );
}
