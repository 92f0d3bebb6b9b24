import { CloudError } from '../../../../libs/gen/drover/v1/cloud.js';
import { RemediationFault, type RequestType } from '../../../../libs/gen/drover/v1/removal_log.js';
import { tolerate } from '../../../../libs/kube/api.js';
import type { KubeObject } from '../../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../../libs/model/common/events.js';
import { isObserveOnly } from '../../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import type { Remediation } from '../../../../libs/model/removal/remediation.js';
import { REMOVALS, removalEvent } from '../../../../libs/model/removal/state.js';
import type { RemediationTemplate } from '../../../../libs/resources/machine-health-check.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { messageOf } from '../../../../libs/util/errors.js';
import { jsonEqual } from '../../../../libs/util/json.js';
import type { ClusterConnection } from '../../cluster/connection.js';
import { backoff, type World } from '../../shell/decision.js';
import type { Shell } from '../../shell/shell.js';
import { ended, nextStepOf, requested } from './decide.js';
import { requestFor, typeOfRequest } from './request.js';
import { collectionPath, mayOwn, objectPath, readTemplate, servedType } from './templates.js';
import { deleteRequest } from './withdrawal.js';

/** The same remediation as it stands now. Undefined once it has ended. */
function current({ machine, serial }: Remediation, { fleet }: World): Remediation | undefined {
  const now = removalsOf(fleet).remediations[machine.uid];
  return now?.serial === serial ? now : undefined;
}

/** Commits nothing if the remediation has ended meanwhile. */
export function changeRemediation(
  { store }: Shell,
  remediation: Remediation,
  decide: (now: Remediation, world: World) => DomainEvent[],
) {
  return store.change(REMOVALS, { reason: 'remediation', object: remediation.check }, (world) => {
    const now = current(remediation, world);
    return { events: now ? decide(now, world) : [] };
  });
}

/** Makes and deletes the requests of external remediation. */
export class Remediator {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;

  constructor(shell: Shell, cluster: ClusterConnection) {
    this.#shell = shell;
    this.#cluster = cluster;
  }

  attend(remediation: Remediation): void {
    const { tasks, fleet } = this.#shell;
    tasks.run(REMOVALS, `remediate ${remediation.machine.uid}`, async () => {
      // A retry can come long after the list on which it was granted (P6).
      const node = fleet.machine(remediation.machine)?.node?.name;
      if (node) await this.#cluster.reread(node);
      const step = this.#stepOf(remediation);
      if (step?.type === 'end') await this.#withdraw(remediation, step.outcome);
      if (step?.type !== 'request') return;
      const template = step.check.spec.remediationTemplate;
      await (template ? this.#request(remediation, step.machine, template) : this.#annotate(remediation));
    });
  }

  #stepOf(remediation: Remediation) {
    const world = this.#shell.store.world();
    const now = current(remediation, world);
    return now && !isObserveOnly(world.fleet) ? nextStepOf(now, world) : undefined;
  }

  async #request(remediation: Remediation, machine: Machine, template: RemediationTemplate): Promise<void> {
    const { api } = this.#cluster;
    const { ref } = machine;
    let fault: RemediationFault = RemediationFault.TEMPLATE;
    try {
      const body = await readTemplate(api, template, ref.namespace);
      fault = RemediationFault.CREATION;
      const request = await servedType(api, typeOfRequest(template, body));
      const owned = await mayOwn(api, ref);
      if (remediation.request && !jsonEqual(remediation.request, request))
        return await this.#withdraw(remediation, 'its template now gives another kind');
      await changeRemediation(this.#shell, remediation, (now) =>
        now.request ? [] : [removalEvent('externalRemediationPrepared', { machine: ref, request })],
      );
      if (this.#stepOf(remediation)?.type !== 'request') return;
      await this.#create(request, machine, requestFor(machine, template, body, owned));
    } catch (error) {
      return this.#fail(remediation, fault, error);
    }
    await changeRemediation(this.#shell, remediation, (now) => (now.requestedAt ? [] : [requested(now)]));
  }

  async #create(type: RequestType, { ref }: Machine, body: object): Promise<void> {
    const { api } = this.#cluster;
    if (await api.request('POST', collectionPath(type, ref.namespace), { body }).catch(tolerate(409))) return;
    const { metadata } = await api.request<KubeObject>('GET', objectPath(type, ref));
    if (metadata.deletionTimestamp)
      throw new Error(`an earlier ${type.kind} ${ref.name} is still being deleted`);
  }

  #annotate(remediation: Remediation): Promise<void> {
    const origin = { reason: 'remediation', object: remediation.check, detail: remediation.detail };
    return this.#shell.store.changeMachine(remediation.machine, origin, () =>
      this.#stepOf(remediation)?.type === 'request'
        ? [event('annotationsChanged', { set: { [Annotation.externalRemediation]: '' }, removed: [] })]
        : [],
    );
  }

  async #withdraw(remediation: Remediation, outcome: string): Promise<void> {
    try {
      await deleteRequest(this.#cluster.api, remediation);
    } catch (error) {
      return this.#fail(remediation, RemediationFault.DELETION, error);
    }
    await changeRemediation(this.#shell, remediation, (now) =>
      jsonEqual(now.request, remediation.request) ? [ended(now, outcome)] : [],
    );
  }

  async #fail(remediation: Remediation, fault: RemediationFault, error: unknown): Promise<void> {
    await changeRemediation(
      this.#shell,
      remediation,
      ({ machine, failure, requestedAt }, { now, policy }) => {
        // Another replica has succeeded.
        if (requestedAt && fault !== RemediationFault.DELETION) return [];
        const retryAt =
          now + backoff(failure?.fault === fault ? failure.count : 0, CloudError.create(), policy);
        return [
          removalEvent('externalRemediationFailed', { machine, fault, message: messageOf(error), retryAt }),
        ];
      },
    );
  }
}
