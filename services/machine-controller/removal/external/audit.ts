// Compares the cluster's requests with the log's. Anyone may delete one, and the log may lack one that was
// made before a restore, or that arrived after it had been given up.

import { MAX_OBJECTS_PER_MESSAGE } from '../../../../libs/eventlog/streams.js';
import { type KubeApi, tolerate } from '../../../../libs/kube/api.js';
import { listAll } from '../../../../libs/kube/informer.js';
import type { KubeObject } from '../../../../libs/kube/objects.js';
import { isObserveOnly } from '../../../../libs/model/fleet/mode.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import { mayBeRemediated } from '../../../../libs/model/queries/ownership.js';
import { remediationOf, removalsOf } from '../../../../libs/model/queries/removals.js';
import type { Remediation } from '../../../../libs/model/removal/remediation.js';
import { REMOVALS, removalEvent } from '../../../../libs/model/removal/state.js';
import type { RemediationTemplate } from '../../../../libs/resources/machine-health-check.js';
import { messageOf } from '../../../../libs/util/errors.js';
import { selects } from '../../../../libs/views/machine.js';
import type { ClusterConnection } from '../../cluster/connection.js';
import type { Shell } from '../../shell/shell.js';
import { ended } from './decide.js';
import { changeRemediation } from './remediator.js';
import { isLeftBehind, isMadeFrom, typeOfRequest } from './request.js';
import { collectionPath, objectPath, readTemplate, servedType } from './templates.js';

export function auditRequests(shell: Shell, { api, view }: ClusterConnection): void {
  const { fleet, tasks, log } = shell;
  const checks = fleet.healthChecks().filter(({ spec, deletion }) => spec.remediationTemplate && !deletion);
  if (checks.length === 0 || !view.fresh || isObserveOnly(fleet)) return;
  // What keeps a request from being made shows on its check.
  const passOver = (error: unknown) => log.debug(`cannot read remediation requests: ${messageOf(error)}`);
  tasks.run(REMOVALS, 'audit-requests', async () => {
    for (const each of Object.values(removalsOf(fleet).remediations))
      await endIfDeleted(shell, api, each).catch(passOver);
    for (const check of checks)
      if (check.spec.remediationTemplate)
        await takeOverRequests(shell, api, check, check.spec.remediationTemplate).catch(passOver);
  });
}

/** A Machine that is still due is then proposed again, so a new request passes the limits too. */
async function endIfDeleted(shell: Shell, api: KubeApi, remediation: Remediation): Promise<void> {
  const { request, requestedAt, machine } = remediation;
  if (!request || !requestedAt) return;
  if (await api.request('GET', objectPath(request, machine)).catch(tolerate(404))) return;
  await changeRemediation(shell, remediation, (now) => [ended(now, `its ${request.kind} was deleted`)]);
}

async function takeOverRequests(
  { store, fleet: folded }: Shell,
  api: KubeApi,
  check: HealthCheck,
  template: RemediationTemplate,
) {
  const { namespace } = check.ref;
  const request = await servedType(
    api,
    typeOfRequest(template, await readTemplate(api, template, namespace)),
  );
  const { items } = await listAll<KubeObject>(api, collectionPath(request, namespace));
  const own = items.filter(
    ({ metadata }) => !metadata.deletionTimestamp && isMadeFrom(template, metadata.annotations),
  );
  const names = new Set<string>();
  for (const { name, uid, annotations } of own.map(({ metadata }) => metadata)) {
    if (!isLeftBehind(folded, annotations)) names.add(name);
    else
      await api
        .request('DELETE', objectPath(request, { namespace, name }), { body: { preconditions: { uid } } })
        .catch(tolerate(404, 409));
  }
  if (names.size === 0) return;
  await store.change(REMOVALS, { reason: 'remediation', object: check.ref }, ({ fleet }) => {
    const unrecorded = fleet
      .machines()
      .filter((each) => names.has(each.ref.name) && selects(check, each))
      .filter((each) => mayBeRemediated(each, fleet) && !remediationOf(each, fleet));
    const found = {
      check: check.ref,
      detail: 'its request was found in the cluster',
      serial: fleet.position + 1,
    };
    const events = unrecorded
      .slice(0, MAX_OBJECTS_PER_MESSAGE / 4)
      .flatMap(({ ref: machine }) => [
        removalEvent('externalRemediationGranted', { machine, ...found }),
        removalEvent('externalRemediationPrepared', { machine, request }),
        removalEvent('externalRemediationRequested', { machine, request }),
      ]);
    return { object: REMOVALS, events };
  });
}
