import type { Pod } from '../kube/scheduling.js';
import { oncePerObject } from './memo.js';
import { namespaceOf, type Term, termsOf } from './pod-terms.js';
import { isSidecar, requestsOf } from './resources.js';

export interface HostPort {
  port: number;
  protocol: string;
  address: string;
}

/** What a pod takes from others once it is on a node. Every pod has one, so it is cheap to make. */
export interface Footprint {
  cpu: number;
  memory: number;
  otherResources: readonly (readonly [name: string, amount: number])[];
  ports: readonly HostPort[];
  /** Each as `namespace/name`. */
  claims: readonly string[];
  antiAffinity: readonly (Term & { key: string })[];
}

const ANY_ADDRESS = '0.0.0.0';
const NONE: readonly never[] = [];

export const footprintOf = oncePerObject((pod: Pod): Footprint => {
  const requests = requestsOf(pod);
  const otherResources: [string, number][] = [];
  for (const name in requests) {
    const amount = requests[name];
    if (amount && name !== 'cpu' && name !== 'memory' && name !== 'pods') otherResources.push([name, amount]);
  }
  return {
    cpu: requests.cpu ?? 0,
    memory: requests.memory ?? 0,
    otherResources: compact(otherResources.sort(([a], [b]) => (a < b ? -1 : 1))),
    ports: compact(portsOf(pod)),
    claims: compact(claimsOf(pod)),
    antiAffinity: compact(
      termsOf(pod, 'podAntiAffinity').map((term) => ({ ...term, key: JSON.stringify(term) })),
    ),
  };
});

const compact = <T>(list: T[]): readonly T[] => (list.length > 0 ? list : NONE);

function portsOf({ spec }: Pod): HostPort[] {
  const found: HostPort[] = [];
  for (const { ports } of [
    ...(spec.initContainers?.filter(isSidecar) ?? NONE),
    ...(spec.containers ?? NONE),
  ]) {
    for (const { hostPort, protocol, hostIP } of ports ?? NONE) {
      if (hostPort)
        found.push({ port: hostPort, protocol: protocol || 'TCP', address: hostIP || ANY_ADDRESS });
    }
  }
  return found;
}

function claimsOf(pod: Pod): string[] {
  const found: string[] = [];
  for (const { persistentVolumeClaim } of pod.spec.volumes ?? NONE) {
    if (persistentVolumeClaim) found.push(`${namespaceOf(pod)}/${persistentVolumeClaim.claimName}`);
  }
  return found;
}

export function clash(a: HostPort, b: HostPort): boolean {
  return (
    a.port === b.port &&
    a.protocol === b.protocol &&
    (a.address === b.address || a.address === ANY_ADDRESS || b.address === ANY_ADDRESS)
  );
}
