// Direct reads of, and writes to, the Nodes that are being removed.
import { type KubeApi, nodePath, tolerate } from '../../../libs/kube/api.js';
import { evictPod } from '../../../libs/kube/eviction.js';
import { listAll } from '../../../libs/kube/informer.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Inspection } from '../world.js';

const DEFAULT_GRACE_SECONDS = 30;

/** The Node first: if it is cordoned, the list has every pod that landed before. */
export async function inspect(api: KubeApi, name: string): Promise<Inspection> {
  const node = await api.request<Node>('GET', nodePath(name)).catch(tolerate(404));
  // A Node's name is a DNS name, so it has none of a field selector's special characters.
  const { items } = await listAll<Pod>(api, '/api/v1/pods', { fieldSelector: `spec.nodeName=${name}` });
  return { node, pods: items };
}

/** A Node that has changed or gone in the meantime is left to the next decision. */
export async function patchNode(api: KubeApi, { metadata }: Node, body: object): Promise<void> {
  await api.request('PATCH', nodePath(metadata.name), { body }).catch(tolerate(404, 409));
}

/** False if the API server refused, as it does for a budget. */
export async function evict(api: KubeApi, pod: Pod, maxGraceSeconds: number): Promise<boolean> {
  const grace = Math.min(pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS, maxGraceSeconds);
  return (await evictPod(api, pod, grace)) === undefined;
}
