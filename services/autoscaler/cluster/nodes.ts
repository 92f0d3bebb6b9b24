// Direct reads of the Nodes that are being removed.
import { type KubeApi, nodePath, tolerate } from '../../../libs/kube/api.js';
import { listAll } from '../../../libs/kube/informer.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Inspection } from '../world.js';

/** The Node first: if it is cordoned, the list has every pod that landed before. */
export async function inspect(api: KubeApi, name: string): Promise<Inspection> {
  const node = await api.request<Node>('GET', nodePath(name)).catch(tolerate(404));
  // A Node's name is a DNS name, so it has none of a field selector's special characters.
  const { items } = await listAll<Pod>(api, '/api/v1/pods', { fieldSelector: `spec.nodeName=${name}` });
  return { node, pods: items };
}
