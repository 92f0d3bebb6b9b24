import { CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import type { ObjectFinding } from '../../../libs/gen/drover/v1/oversight.js';
import { apiPath, tolerate } from '../../../libs/kube/api.js';
import { Informer } from '../../../libs/kube/informer.js';
import type { KubeNode } from '../../../libs/kube/objects.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { event } from '../../../libs/model/common/events.js';
import { type Change, machineOf } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import { internalNamesOf } from '../../../libs/model/machine/addresses.js';
import { withCorrelation } from '../../../libs/service/logger.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { backoff } from '../shell/decision.js';
import { finding } from '../shell/finding.js';
import type { Shell } from '../shell/shell.js';
import type { Store } from '../shell/store.js';
import { backlogEvents, backlogOf, isOverLimit } from './backlog.js';
import { type Approval, decideCertificate, type Verdict } from './decide.js';
import { type Pending, PendingRequests } from './pending.js';
import { REQUESTS, type ReadPkcs10, type SigningRequest } from './request.js';

const ORIGIN = { reason: 'certificate' };
const TICK_MS = 1000;
/** Lets a burst of changes share one count of the backlog. */
const SETTLE_MS = 50;
const AT_ONCE = 16;

/** With approval off, an earlier run's backlog must not stay in the metrics. */
export async function clearBacklog(store: Store): Promise<void> {
  await store.change(CLUSTER, ORIGIN, (world) => ({ events: backlogEvents(undefined, world) }));
}

/** Watches the kubelets' certificate requests, and approves those that are a Machine's. */
export class Approver {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;
  readonly #readPkcs10: ReadPkcs10;
  readonly #pending = new PendingRequests();
  readonly #requests: Informer<SigningRequest>;
  #listFailure = '';

  constructor(shell: Shell, cluster: ClusterConnection, readPkcs10: ReadPkcs10) {
    this.#shell = shell;
    this.#cluster = cluster;
    this.#readPkcs10 = readPkcs10;
    this.#requests = new Informer<SigningRequest>(cluster.api, {
      path: REQUESTS,
      onChange: (before, after) => {
        this.#pending.replace(before, after);
        this.#work();
      },
      onFresh: () => {
        this.#listFailure = '';
        this.#work();
      },
      onFailure: (error) => {
        const message = `cannot list certificate requests: ${messageOf(error)}`;
        if (message !== this.#listFailure) shell.log.warn(message);
        this.#listFailure = message;
      },
    });
  }

  start(stop: AbortSignal): void {
    void this.#requests.run(stop);
    void this.#keepTicking(stop);
  }

  committed({ before, after }: Change): void {
    for (const machine of [machineOf(before), machineOf(after)]) {
      for (const name of internalNamesOf(machine)) this.#pending.markNode(name);
      if (machine?.node) this.#pending.markNode(machine.node.name);
    }
    this.#work();
  }

  nodeChanged(before: KubeNode | undefined, after: KubeNode | undefined): void {
    const node = before ?? after;
    if (!node || before?.metadata.uid === after?.metadata.uid) return;
    this.#pending.markNode(node.metadata.name);
    this.#work();
  }

  withheld(): ObjectFinding[] {
    return this.#pending.all().flatMap(({ request, withheldFor }) => {
      const object = { kind: 'CertificateSigningRequest', namespace: '', name: request.metadata.name };
      return withheldFor ? finding('approve', object, `Approve it for Node ${withheldFor}`) : [];
    });
  }

  /** Observe-only mode has ended. */
  resume(): void {
    for (const pending of this.#pending.all()) this.#pending.markDue(pending);
    this.#work();
  }

  get #fresh(): boolean {
    return this.#requests.fresh && this.#cluster.view.fresh;
  }

  /** Records the backlog, and takes up what an outage, the limit or a failed call held back. */
  async #keepTicking(stop: AbortSignal): Promise<void> {
    const { clock, store, log } = this.#shell;
    for (let hadNodes = false; !stop.aborted; await clock.sleep(TICK_MS)) {
      // What silenced the watch of the Nodes may have silenced this one too.
      if (hadNodes && !this.#cluster.view.fresh) this.#requests.doubt();
      hadNodes = this.#cluster.view.fresh;
      this.#pending.markRetries(clock.now());
      this.#work();
      await store
        .change(CLUSTER, ORIGIN, (world) => ({
          object: CLUSTER,
          events: this.#fresh ? backlogEvents(backlogOf(this.#pending.all(), world), world) : [],
        }))
        .catch((error: unknown) => log.error({ err: error }, messageOf(error)));
    }
  }

  #work(): void {
    const { tasks, clock, store, newId } = this.#shell;
    const ready = () => this.#pending.anyDue && this.#fresh;
    if (!ready()) return;
    tasks.run(CLUSTER, 'certificates', async () => {
      await clock.sleep(SETTLE_MS);
      while (ready() && !isOverLimit(backlogOf(this.#pending.all(), store.world()))) {
        const batch = this.#pending.takeDue(AT_ONCE);
        await Promise.all(batch.map((pending) => withCorrelation(newId(), () => this.#consider(pending))));
      }
    });
  }

  async #consider(pending: Pending): Promise<void> {
    const { store, clock } = this.#shell;
    try {
      if (!pending.asked) this.#pending.parsed(pending, await this.#readPkcs10(pending.request.spec.request));
      let verdict = this.#decide(pending);
      if ('machine' in verdict) {
        // Either copy may lag, and a certificate cannot be taken back.
        await store.catchUp();
        await this.#cluster.reread(verdict.node);
        verdict = this.#decide(pending);
      }
      const observing = isObserveOnly(store.world().fleet);
      pending.withheldFor = observing && 'machine' in verdict ? verdict.node : undefined;
      if (pending.withheldFor) return;
      if (!this.#fresh || !this.#pending.has(pending)) this.#pending.markDue(pending);
      else if ('machine' in verdict) await this.#approve(pending.request, verdict);
      else this.#report(pending, 'info', verdict.reason);
    } catch (error) {
      pending.retryAt = clock.now() + backoff(pending.failures++, CloudError.create(), store.world().policy);
      this.#report(pending, 'warn', `approving it failed: ${messageOf(error)}`);
    }
  }

  #decide({ request, asked = { reason: 'it has not been read' } }: Pending): Verdict {
    return 'reason' in asked ? asked : decideCertificate(request, asked, this.#shell.store.world());
  }

  /** The request's own uid and version go with it, so the server refuses if it has changed. */
  async #approve(request: SigningRequest, { machine, node }: Approval): Promise<void> {
    const { name } = request.metadata;
    const path = REQUESTS + apiPath`/${name}`;
    const approved = {
      type: 'Approved',
      status: 'True',
      reason: 'NodeCSRApprove',
      message: `Approved by Drover for the Machine ${machine.namespace}/${machine.name}`,
    };
    const body = { ...request, status: { conditions: [...(request.status?.conditions ?? []), approved] } };
    const updated = await this.#cluster.api
      .request<SigningRequest>('PUT', `${path}/approval`, { body })
      .catch(tolerate(404, 409));
    if (!updated) {
      // A request that has changed is looked at again anyway. Nothing but a retry brings back one that has not.
      if ((await this.#requests.reread(name, path)) === request)
        throw new Error(
          'the API server answered "not found" or "conflict", though the request has not changed',
        );
      return;
    }
    this.#requests.take(updated);
    await this.#shell.store.changeMachine(machine, ORIGIN, () => [
      event('certificateApproved', { request: name, signer: request.spec.signerName, node }),
    ]);
  }

  #report(pending: Pending, level: 'info' | 'warn', reason: string): void {
    if (pending.reason === reason) return;
    pending.reason = reason;
    const { name } = pending.request.metadata;
    this.#shell.log[level]({ kind: 'CertificateSigningRequest', name }, `left pending: ${reason}`);
  }
}
