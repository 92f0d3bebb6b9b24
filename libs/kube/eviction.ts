import { apiPath, type KubeApi, KubeError, tolerate } from './api.js';
import type { KubeObject } from './objects.js';

export interface EvictionOptions {
  /** Unset leaves the pod its own. */
  gracePeriodSeconds?: number;
  /** The API server judges the eviction, and neither ends the pod nor spends its budget. */
  dryRun?: boolean;
}

/** Gives the API server's refusal, if there is one. */
export async function evictPod(
  api: KubeApi,
  { metadata }: KubeObject,
  { gracePeriodSeconds, dryRun }: EvictionOptions,
): Promise<KubeError | undefined> {
  const { namespace = '', name, uid } = metadata;
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name },
    // A StatefulSet's pod may be back under the same name on another Node.
    deleteOptions: { gracePeriodSeconds, preconditions: { uid } },
  };
  try {
    await api
      .request('POST', apiPath`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, {
        body,
        query: { dryRun: dryRun ? 'All' : undefined },
      })
      .catch(tolerate(404, 409));
    return undefined;
  } catch (error) {
    if (error instanceof KubeError) return error;
    throw error;
  }
}
