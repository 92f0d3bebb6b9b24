import { newNode } from '../../../services/cloud-simulator/kubelet/node.js';
import type { Cloud } from '../cloud.js';
import type { World } from '../world.js';
import { conditionIn, deleteGracefully, isDaemon, isHealthy, setReady } from './pods.js';
import { type Store, stamp } from './store.js';

const LEASE_RENEWAL_MS = 10_000;
const NODE_MONITOR_GRACE_MS = 40_000;
const DEFAULT_TOLERATION_MS = 300_000;
const TAINTS = { False: 'node.kubernetes.io/not-ready', Unknown: 'node.kubernetes.io/unreachable' };

export const readinessOf = (node) => node && conditionIn(node, 'Ready').status;

/** The kubelets, the node lifecycle controller and the cloud controller manager. */
export class Nodes {
  /** The VMs, by id, whose kubelet reports that it is not ready. */
  readonly ailing = new Set<string>();
  readonly #world: World;
  readonly #store: Store;
  readonly #cloud: Cloud;
  /** When each Node's lease was last renewed. */
  readonly #leases = new Map<string, number>();
  /** The Nodes' names, by their VM's id. */
  readonly #names = new Map<string, string>();
  /** How long the Node of a VM that has ended is left before the cloud controller manager deletes it. */
  readonly #lingerMs: number;
  readonly #podStopMs: number;

  constructor(world: World, store: Store, cloud: Cloud) {
    this.#world = world;
    this.#store = store;
    this.#cloud = cloud;
    this.#lingerMs = world.random.pick([0, 60_000]);
    this.#podStopMs = world.random.pick([0, 20_000]);
  }

  nameOf({ id }: { id: string }): string | undefined {
    return this.#names.get(id);
  }

  of(vm: { id: string }) {
    return this.#store.get('nodes', this.nameOf(vm));
  }

  /** A controller manager that has just started gives each Node its whole grace. */
  restartMonitor(): void {
    for (const name of this.#leases.keys()) this.#leases.set(name, this.#world.now);
  }

  /** Each kubelet that works does what is due. */
  runKubelets(kubelets): void {
    const { now } = this.#world;
    const live = new Set<string>();
    for (const kubelet of kubelets) {
      if (kubelet.registered?.boot !== kubelet.boot) this.#register(kubelet);
      // A kubelet registers only as it starts, so a Node that is deleted stays so.
      const node = this.of(kubelet);
      if (!node) continue;
      const { name } = node.metadata;
      live.add(name);
      if (now - this.#leases.get(name) >= LEASE_RENEWAL_MS) this.#leases.set(name, now);
      const ready = this.#setCondition(node, 'Ready', this.ailing.has(kubelet.id) ? 'False' : 'True');
      if (kubelet.reclaimAt) this.#setCondition(ready, 'Terminating', 'True');
    }
    for (const pod of this.#store.all('pods')) if (live.has(pod.spec.nodeName)) this.#runPod(pod);
  }

  runControllers(): void {
    const { now } = this.#world;
    for (const node of this.#store.all('nodes')) {
      const overdueMs = now - this.#leases.get(node.metadata.name) - NODE_MONITOR_GRACE_MS;
      if (overdueMs <= 0) continue;
      const silent = this.#setCondition(node, 'Ready', 'Unknown');
      const exists = ({ id, state }) => state !== 'terminated' && this.#names.get(id) === node.metadata.name;
      if (overdueMs > this.#lingerMs && !this.#cloud.vms().some(exists)) this.#store.remove('nodes', silent);
    }
    for (const pod of this.#store.all('pods')) if (pod.spec.nodeName) this.#watchOver(pod);
  }

  #register({ id, boot, facts }): void {
    const vm = facts();
    const node = newNode(vm, true, this.#world.now);
    for (const condition of node.status.conditions) condition.lastTransitionTime = stamp(this.#world.now);
    // After a reboot, or with the name of an earlier VM, a kubelet takes over the Node that is there.
    if (!this.#store.get('nodes', vm.name)) this.#store.create('nodes', node);
    this.#names.set(id, vm.name);
    this.#leases.set(vm.name, this.#world.now);
    this.#cloud.kubelets.update(id, { registered: { boot, nodeName: vm.name } });
  }

  #setCondition(node, type: string, status: string) {
    if (conditionIn(node, type)?.status === status) return node;
    const time = stamp(this.#world.now);
    this.#world.note(`Node ${node.metadata.name} has ${type}=${status}`);
    const others = node.status.conditions.filter((each) => each.type !== type);
    const conditions = [...others, { type, status, lastTransitionTime: time }];
    const changed = { ...node, status: { ...node.status, conditions } };
    const taints = (node.spec.taints ?? []).filter(({ key }) => !Object.values(TAINTS).includes(key));
    const key = TAINTS[readinessOf(changed)];
    if (key) taints.push({ key, effect: 'NoSchedule' }, { key, effect: 'NoExecute', timeAdded: time });
    if (status !== 'Unknown') this.#leases.set(node.metadata.name, this.#world.now);
    return this.#store.update('nodes', { ...changed, spec: { ...node.spec, taints } });
  }

  #runPod(pod): void {
    const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (deletionTimestamp) {
      const spareMs = Math.max(0, deletionGracePeriodSeconds * 1000 - this.#podStopMs);
      if (this.#world.now >= Date.parse(deletionTimestamp) - spareMs) this.#store.remove('pods', pod);
    } else if (!isHealthy(pod) && readinessOf(this.#store.get('nodes', pod.spec.nodeName)) === 'True')
      setReady(this.#store, pod, true);
  }

  #watchOver(pod): void {
    const { now } = this.#world;
    const node = this.#store.get('nodes', pod.spec.nodeName);
    if (!node) this.#store.remove('pods', pod);
    if (!node || readinessOf(node) === 'True') return;
    const unreadyMs = now - Date.parse(conditionIn(node, 'Ready').lastTransitionTime);
    if (isHealthy(pod)) setReady(this.#store, pod, false);
    else if (unreadyMs > DEFAULT_TOLERATION_MS && !isDaemon(pod)) deleteGracefully(this.#store, pod, now);
  }
}
