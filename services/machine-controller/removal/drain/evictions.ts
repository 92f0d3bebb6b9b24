// Asks the eviction API, and tells why it refused.

import { DrainCause } from '../../../../libs/gen/drover/v1/log.js';
import { apiPath, type KubeApi, type KubeError, tolerate } from '../../../../libs/kube/api.js';
import { budgetsOn, describeHolding, type PodBudget } from '../../../../libs/kube/disruption.js';
import { type EvictionOptions, evictPod } from '../../../../libs/kube/eviction.js';
import { listAll } from '../../../../libs/kube/informer.js';
import { qualifiedName } from '../../../../libs/kube/objects.js';
import { isPodReady } from '../../../../libs/kube/pods.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';

export interface Refusal {
  pod: Pod;
  cause: DrainCause;
  /** Names the pod, and the budgets that hold it. */
  message: string;
}

export async function evictAll(
  api: KubeApi,
  pods: Pod[],
  optionsFor: (pod: Pod) => EvictionOptions,
): Promise<Refusal[]> {
  const refusals = await Promise.all(
    pods.map(async (pod) => {
      const error = await evictPod(api, pod, optionsFor(pod));
      return error ? [await explainRefusal(api, pod, error)] : [];
    }),
  );
  return refusals.flat();
}

async function explainRefusal(api: KubeApi, pod: Pod, error: KubeError): Promise<Refusal> {
  const name = `pod ${qualifiedName(pod)}`;
  const byBudget = error.status.details?.causes?.find(({ reason }) => reason === 'DisruptionBudget');
  if (byBudget) return { pod, cause: DrainCause.BUDGET, message: `${name}: ${byBudget.message}` };
  // For a pod with several budgets, the API server gives an internal error that names none.
  const budgets = error.code === 500 ? budgetsOn(pod, await budgetsIn(api, pod)) : [];
  if (budgets.length > 1)
    return { pod, cause: DrainCause.SEVERAL_BUDGETS, message: `${name}: it ${describeHolding(budgets)}` };
  return { pod, cause: DrainCause.EVICTION_REFUSED, message: `${name}: ${error.message}` };
}

async function budgetsIn(api: KubeApi, { metadata: { namespace = '' } }: Pod): Promise<PodBudget[]> {
  const path = apiPath`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
  return (await listAll<PodBudget>(api, path).catch(tolerate(403)))?.items ?? [];
}

/**
 * The pods that are evicted even while a check fails. One that is not ready serves nobody, and may be what
 * keeps a budget spent. A webhook that refuses, in order to move a pod itself, starts only on a real request.
 */
export function notHeldBack(pods: Pod[], refusals: Refusal[]): Pod[] {
  const causes = new Map(refusals.map(({ pod, cause }) => [pod, cause]));
  return pods.filter((pod) =>
    causes.has(pod) ? causes.get(pod) === DrainCause.EVICTION_REFUSED : !isPodReady(pod),
  );
}
