import { apiPath, type KubeApi, nodePath, tolerate } from '../../../libs/kube/api.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { releasePatch } from '../../../libs/kube/steering.js';

import type { Nomination } from '../decision.js';

/** A pod that has changed since, such as by being bound, is left alone. */
export async function nominate(api: KubeApi, nominations: Nomination[]): Promise<void> {
  await Promise.all(
    nominations.map(({ pod, node }) => {
      const { namespace = '', name, uid, resourceVersion } = pod.metadata;
      const body = { metadata: { uid, resourceVersion }, status: { nominatedNodeName: node } };
      return api
        .request('PATCH', apiPath`/api/v1/namespaces/${namespace}/pods/${name}/status`, { body })
        .catch(tolerate(404, 409));
    }),
  );
}

/** All at once: a pod that is tried while its own Node is still closed loses its nomination. */
export async function openNodes(api: KubeApi, nodes: Node[]): Promise<void> {
  await Promise.all(
    nodes.map((node) =>
      api
        .request('PATCH', nodePath(node.metadata.name), { body: releasePatch(node) })
        .catch(tolerate(404, 409)),
    ),
  );
}
