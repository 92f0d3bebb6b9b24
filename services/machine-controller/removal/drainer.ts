import type { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { nodePath } from '../../../libs/kube/api.js';
import { evictPod } from '../../../libs/kube/eviction.js';
import { listAll } from '../../../libs/kube/informer.js';
import { isReady, type KubeNode, type KubePod, qualifiedName } from '../../../libs/kube/objects.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { lookDueAt } from '../../../libs/model/queries/next-step.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { markControlPlane } from '../cluster/membership.js';
import { nodeEvents, nodeOf } from '../node/link.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { type DrainPass, onDrainError, onDrainPass, onNoNode } from './drain.js';
import { describeRefusal, planEvictions } from './pods.js';
import { mayLeaveService } from './turns.js';

type ReadLifecycle = (machine: Machine) => Promise<Lifecycle | undefined>;

/** Runs one pass of a drain. A pass never waits for a pod, so no Node holds up another. */
export class Drainer {
  readonly #shell: Shell;
  readonly #cluster: ClusterConnection;
  readonly #askCloud: ReadLifecycle;

  constructor(shell: Shell, cluster: ClusterConnection, askCloud: ReadLifecycle) {
    this.#shell = shell;
    this.#cluster = cluster;
    this.#askCloud = askCloud;
  }

  drain(machine: Machine): void {
    const record = (decide: (current: Machine, world: World) => DomainEvent[]) =>
      this.#shell.store.changeMachine(machine.ref, { reason: 'drain' }, decide);
    this.#shell.tasks.run(machine.ref, 'drain', () =>
      this.#pass(machine).then(record, (error: unknown) =>
        record((current, world) => onDrainError(current, `Kubernetes API: ${messageOf(error)}`, world)),
      ),
    );
  }

  /** Gives the decision that follows from what the pass found. */
  async #pass(machine: Machine): Promise<(current: Machine, world: World) => DomainEvent[]> {
    const { store } = this.#shell;
    if (!machine.node?.exists) {
      await this.#cluster.refresh();
      return (current, world) => [...nodeEvents(current, world), ...onNoNode(current, world)];
    }
    await this.#cluster.reread(machine.node.name);
    const world = store.world();
    const node = nodeOf(machine, world);
    const latest = world.fleet.machine(machine.ref) ?? machine;
    const waits = markControlPlane(latest, world.cluster).length > 0 || !mayLeaveService(latest, world);
    if (node?.metadata.uid !== machine.node.uid || waits) return nodeEvents;

    await this.#cordon(node);
    const pods = await this.#evictPods(node, machine.drain?.podsCreatedUntil);
    const stuck = pods.leaving.length + pods.refusals.length > 0 && !isReady(node);
    const pass = { node, ...pods, lifecycle: stuck ? await this.#readLifecycle(machine) : undefined };
    return (current, world) => onDrainPass(current, pass, world);
  }

  async #cordon({ metadata: { name, uid }, spec }: KubeNode): Promise<void> {
    if (spec.unschedulable) return;
    const body = { metadata: { uid }, spec: { unschedulable: true } };
    this.#cluster.take(await this.#cluster.api.request<KubeNode>('PATCH', nodePath(name), { body }));
  }

  async #evictPods(node: KubeNode, firstFound: number | undefined): Promise<Omit<DrainPass, 'node'>> {
    // A Node's name is a DNS name, so it has none of a field selector's special characters.
    const fieldSelector = `spec.nodeName=${node.metadata.name}`;
    const { items } = await listAll<KubePod>(this.#cluster.api, '/api/v1/pods', { fieldSelector });
    const { evict, ending, createdUntil, gracePeriodSeconds } = planEvictions(
      items,
      node,
      firstFound,
      this.#shell.clock.now(),
    );
    const refusals = await Promise.all(evict.map((pod) => this.#evict(pod, gracePeriodSeconds)));
    return {
      podsCreatedUntil: createdUntil,
      leaving: [...ending, ...evict.filter((_, index) => !refusals[index])].map(qualifiedName).sort(),
      refusals: refusals.filter((refusal) => refusal !== undefined),
    };
  }

  /** Gives the refusal, if there is one. */
  async #evict(pod: KubePod, gracePeriodSeconds: number | undefined): Promise<string | undefined> {
    const refusal = await evictPod(this.#cluster.api, pod, gracePeriodSeconds);
    return refusal && describeRefusal(pod, refusal);
  }

  /** Overriding a budget takes the cloud's word now, not that of an earlier list. A waiting look keeps its time (P2). */
  async #readLifecycle(machine: Machine): Promise<DrainPass['lifecycle']> {
    if (!machine.vm || isGone(machine.vm) || lookDueAt(machine) > this.#shell.clock.now()) return undefined;
    return this.#askCloud(machine);
  }
}
