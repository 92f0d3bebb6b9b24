import type { Container, Pod, ResourceList } from '../kube/scheduling.js';
import { parseQuantity } from '../resources/quantity.js';
import { oncePerObject } from './memo.js';

/** Whole amounts by resource name: `cpu` in millicores, the rest in base units. */
export type Resources = Record<string, number>;

/** Without it, 0.07 cores would round up to 71 millicores. */
const FLOAT_ERROR = 1e-7;

/** Rounds up, as the scheduler does. What is not a quantity is left out. */
export function resourcesOf(list: ResourceList | undefined): Resources {
  const resources: Resources = {};
  for (const name in list) {
    const amount = parseQuantity(list[name] ?? '');
    if (amount === undefined) continue;
    resources[name] = Math.max(0, Math.ceil((name === 'cpu' ? amount * 1000 : amount) - FLOAT_ERROR));
  }
  return resources;
}

export const isSidecar = (initContainer: Container): boolean => initContainer.restartPolicy === 'Always';

export const isPodLevelResource = (name: string): boolean =>
  name === 'cpu' || name === 'memory' || name.startsWith('hugepages-');

/** What the pod takes of a node's allocatable resources, with `pods: 1`. The result is shared: do not change it. */
export const requestsOf: (pod: Pod) => Resources = oncePerObject((pod: Pod) => {
  const total = containerRequestsOf(pod);
  for (const [name, amount] of Object.entries(resourcesOf(pod.spec.resources?.requests))) {
    if (isPodLevelResource(name)) total[name] = amount;
  }
  add(total, resourcesOf(pod.spec.overhead));
  total.pods = 1;
  return total;
});

/** The most that the containers need at one time. Each init container runs beside the sidecars before it. */
export function containerRequestsOf(pod: Pod): Resources {
  const running: Resources = {};
  const peak: Resources = {};
  for (const container of pod.spec.initContainers ?? []) {
    if (isSidecar(container)) add(running, heldBy(container, pod));
    else raise(peak, add(resourcesOf(container.resources?.requests), running));
  }
  for (const container of pod.spec.containers ?? []) add(running, heldBy(container, pod));
  return raise(running, peak);
}

/** While it is resized in place, a container holds the larger of its old and new requests. */
function heldBy({ name, resources }: Container, { status }: Pod): Resources {
  const actual =
    status.containerStatuses?.find((container) => container.name === name) ??
    status.initContainerStatuses?.find((container) => container.name === name);
  if (!actual?.resources) return resourcesOf(resources?.requests);
  const held = raise(resourcesOf(actual.resources.requests), resourcesOf(actual.allocatedResources));
  const refused = status.conditions?.some(
    ({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible',
  );
  return refused ? held : raise(held, resourcesOf(resources?.requests));
}

function add(total: Resources, more: Resources): Resources {
  for (const name in more) total[name] = (total[name] ?? 0) + (more[name] ?? 0);
  return total;
}

function raise(total: Resources, least: Resources): Resources {
  for (const name in least) total[name] = Math.max(total[name] ?? 0, least[name] ?? 0);
  return total;
}

export function totalRequest(pods: readonly Pod[], resource: string): number {
  return pods.reduce((sum, pod) => sum + (requestsOf(pod)[resource] ?? 0), 0);
}
