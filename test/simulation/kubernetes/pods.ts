// The ReplicaSet and DaemonSet controllers, the scheduler and the disruption controller.
import { isDeepStrictEqual } from 'node:util';
import type { World } from '../world.js';
import { type Store, stamp } from './store.js';

const BUDGETS = 'poddisruptionbudgets';

export const conditionIn = ({ status }, type: string) =>
  status.conditions?.find((each) => each.type === type);
export const isHealthy = (pod) =>
  !pod.metadata.deletionTimestamp && conditionIn(pod, 'Ready')?.status === 'True';
export const isDaemon = ({ metadata }) => metadata.ownerReferences[0].kind === 'DaemonSet';

const millicpu = (quantity: string) => Number.parseInt(quantity, 10);
const requestOf = ({ spec }) => millicpu(spec.containers[0].resources.requests.cpu);

const covers = ({ spec }, pod) =>
  Object.entries(spec.selector.matchLabels).every(([key, value]) => pod.metadata.labels[key] === value);

const podsOf = (store: Store, owner) =>
  store.all('pods').filter(({ metadata }) => metadata.ownerReferences[0].uid === owner.metadata.uid);

export const budgetsOver = (store: Store, pod) => store.all(BUDGETS).filter((budget) => covers(budget, pod));

export function setReady(store: Store, pod, ready: boolean): void {
  const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False' }];
  store.update('pods', { ...pod, status: { phase: 'Running', conditions } });
}

/** A pod on a Node stays until its kubelet has stopped it. */
export function deleteGracefully(store: Store, pod, now: number, seconds = 30): void {
  if (!pod.spec.nodeName || seconds === 0) store.remove('pods', pod);
  else if (!pod.metadata.deletionTimestamp) {
    const ending = { deletionTimestamp: stamp(now + seconds * 1000), deletionGracePeriodSeconds: seconds };
    store.update('pods', { ...pod, metadata: { ...pod.metadata, ...ending } });
  }
}

export function runWorkloadControllers(world: World, store: Store): void {
  const create = (kind: string, { metadata: { namespace, name, uid }, spec: { template } }, nodeName?) =>
    store.create('pods', {
      metadata: {
        ...template.metadata,
        namespace,
        name: `${name}-${world.random.hex(5)}`,
        ownerReferences: [{ kind, name, uid, controller: true }],
      },
      spec: { ...template.spec, nodeName },
      status: { phase: 'Pending' },
    });

  for (const set of store.all('replicasets')) {
    const pods = podsOf(store, set).filter(({ metadata }) => !metadata.deletionTimestamp);
    for (let count = pods.length; count < set.spec.replicas; count++) create('ReplicaSet', set);
    pods.sort((a, b) => isHealthy(b) - isHealthy(a));
    for (const pod of pods.slice(set.spec.replicas)) deleteGracefully(store, pod, world.now);
  }
  for (const set of store.all('daemonsets')) {
    const served = new Set(podsOf(store, set).map(({ spec }) => spec.nodeName));
    for (const { metadata } of store.all('nodes'))
      if (!served.has(metadata.name)) create('DaemonSet', set, metadata.name);
  }
  for (const pod of store.all('pods')) if (!pod.spec.nodeName) schedule(store, pod);
  updateBudgets(store);
}

/** In millicores, for each Node that takes pods which tolerate no taint. */
export function freeRoom(store: Store): Map<string, number> {
  const free = new Map<string, number>();
  for (const { metadata, spec, status } of store.all('nodes'))
    if (!spec.unschedulable && !spec.taints?.some(({ effect }) => effect !== 'PreferNoSchedule'))
      free.set(metadata.name, millicpu(status.allocatable.cpu));
  for (const other of store.all('pods')) {
    const { nodeName } = other.spec;
    if (free.has(nodeName)) free.set(nodeName, free.get(nodeName) - requestOf(other));
  }
  return free;
}

/** To the Node that it is nominated for, or else the emptiest with room. One that it should avoid comes last. */
function schedule(store: Store, pod): void {
  const rankOf = (name: string) =>
    name === pod.status.nominatedNodeName ? -1 : (store.get('nodes', name).spec.taints?.length ?? 0);
  const [[nodeName] = []] = [...freeRoom(store)]
    .filter(([, room]) => room >= requestOf(pod))
    .sort((a, b) => rankOf(a[0]) - rankOf(b[0]) || b[1] - a[1]);
  if (nodeName)
    store.update('pods', { ...pod, spec: { ...pod.spec, nodeName }, status: { phase: 'Pending' } });
  else if (!conditionIn(pod, 'PodScheduled')) {
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
    store.update('pods', { ...pod, status: { phase: 'Pending', conditions } });
  }
}

export function updateBudgets(store: Store): void {
  for (const budget of store.all(BUDGETS)) {
    const owners = store.all('replicasets').filter(({ spec }) => covers(budget, spec.template));
    const expectedPods = owners.reduce((sum, { spec }) => sum + spec.replicas, 0);
    const currentHealthy = store.all('pods').filter((pod) => covers(budget, pod) && isHealthy(pod)).length;
    const desiredHealthy = Math.max(0, expectedPods - budget.spec.maxUnavailable);
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    const status = { expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed };
    if (!isDeepStrictEqual(status, budget.status)) store.update(BUDGETS, { ...budget, status });
  }
}
