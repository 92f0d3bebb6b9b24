import { CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { KubeError, nodePath, tolerate } from '../../../libs/kube/api.js';
import type { KubeNode } from '../../../libs/kube/objects.js';
import { event } from '../../../libs/model/common/events.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { stepFailed, stepRecovered } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { candidateNodes, nodeEvents, nodeOf } from './link.js';
import { nodePatch } from './sync.js';

/** Links, updates and deletes Nodes. */
export class NodeWriter {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;

  constructor(shell: Shell, cluster: ClusterConnection) {
    this.#shell = shell;
    this.#cluster = cluster;
  }

  sync(machine: Machine): void {
    const { store, fleet } = this.#shell;
    this.#run(machine, async () => {
      const candidates = candidateNodes(machine, store.world()).map(({ metadata }) => metadata.name);
      const names = new Set([...(machine.node?.exists ? [machine.node.name] : []), ...candidates]);
      await Promise.all([...names].map((name) => this.#cluster.reread(name)));
      await store.changeMachine(machine.ref, { reason: 'node' }, nodeEvents);

      const current = fleet.machine(machine.ref);
      const node = current && nodeOf(current, store.world());
      const body = node && nodePatch(current, node, store.world());
      if (!body || isObserveOnly(fleet)) return;
      // After a conflict the next pass reads the Node again.
      const patched = await this.#cluster.api
        .request<KubeNode>('PATCH', nodePath(node.metadata.name), { body })
        .catch(tolerate(404, 409));
      if (!patched) return;
      this.#cluster.take(patched);
      if (nodePatch(current, patched, store.world()))
        throw new Error('an admission webhook undid the change to the Node');
    });
  }

  /** By uid: a new instance may have registered under the same name. */
  delete(machine: Machine): void {
    const { node } = machine;
    if (!node) return;
    this.#run(machine, async () => {
      // In another cluster, "not found" would pass for "deleted".
      if (!this.#cluster.view.fresh) throw new Error('the Kubernetes API cannot be read');
      const body = { preconditions: { uid: node.uid } };
      await this.#cluster.api.request('DELETE', nodePath(node.name), { body }).catch(tolerate(404, 409));
      await this.#cluster.reread(node.name);
      await this.#shell.store.changeMachine(machine.ref, { reason: 'terminate' }, () => [
        event('nodeDeleted', {}),
      ]);
    });
  }

  #run({ ref }: Machine, work: () => Promise<void>): void {
    const { store, tasks } = this.#shell;
    const origin = { reason: 'node' };
    tasks.run(ref, 'node', () =>
      work().then(
        () => store.changeMachine(ref, origin, (machine) => stepRecovered(machine, Step.NODE)),
        (error: unknown) =>
          store.changeMachine(ref, origin, (machine, world) => [
            stepFailed(machine, Step.NODE, asStepError(error), world),
          ]),
      ),
    );
  }
}

export function asStepError(error: unknown): CloudError {
  const code = error instanceof KubeError ? `Kubernetes${error.code}` : 'KubernetesUnreachable';
  return CloudError.create({ errorClass: ErrorClass.TRANSIENT, code, message: messageOf(error) });
}
