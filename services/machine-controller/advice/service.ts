import { ServerError, type ServiceImplementation, Status } from 'nice-grpc';
import { scanCommits } from '../../../libs/eventlog/commits.js';
import type { AdviceDefinition, CountRequest, PlanRequest } from '../../../libs/gen/drover/v1/advice.js';
import { apiPath, type KubeApi } from '../../../libs/kube/api.js';
import type { KubeList } from '../../../libs/kube/objects.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { chunks } from '../../../libs/util/collections.js';
import { messageOf, required } from '../../../libs/util/errors.js';
import { readWaitingRequests } from '../certificates/waiting.js';
import type { CommandPorts } from '../shell/command-ports.js';
import { costReport } from './cost.js';
import { explain, type Sources } from './explain/explain.js';
import { count } from './plan/count.js';
import { plan } from './plan/plan.js';
import { listRemovals } from './removals.js';
import { sideRead } from './status/side-read.js';
import { awaitsNodes, statusOf } from './status/status.js';

const REMOVALS_PER_PAGE = 500;

export function adviceService(
  ports: CommandPorts,
  kube: KubeApi | undefined,
): ServiceImplementation<AdviceDefinition> {
  const { store, bus, upToDate } = ports;
  const sources: Sources = {
    world: () => store.world(),
    readCommits: (name, after) => scanCommits(bus, name, after),
    // The rest of an explanation is worth having without them.
    readRequests: async () =>
      kube && store.world().cluster.fresh ? readWaitingRequests(kube).catch(() => undefined) : undefined,
    readPod: (namespace, name) => readPod(kube, namespace, name),
  };
  const recentRequests = sideRead(async () => sources.readRequests?.());
  return {
    async explain({ object }) {
      await upToDate();
      return explain(required(object, 'the object'), sources);
    },

    async *plan(stream) {
      const requests: PlanRequest[] = [];
      for await (const request of stream) requests.push(request);
      await upToDate();
      yield* await plan(requests, ports);
    },

    async cost(question) {
      await upToDate();
      return { reportJson: JSON.stringify(await costReport(question, ports)) };
    },

    async *listRemovals({ namespace }) {
      await upToDate();
      for (const removals of chunks(listRemovals(namespace, store.world()), REMOVALS_PER_PAGE))
        yield { removals };
    },

    async status(request) {
      await upToDate();
      const requests = awaitsNodes(store.world()) ? await recentRequests() : undefined;
      return statusOf(request, { ...store.world(), requests });
    },

    async count(stream) {
      const requests: CountRequest[] = [];
      for await (const request of stream) requests.push(request);
      await upToDate();
      return count(requests, store.world(), ports.newId);
    },
  };
}

/** By a list, which a drain needs anyway, so that no further permission is. `name` must be a DNS name. */
async function readPod(kube: KubeApi | undefined, namespace: string, name: string) {
  if (!kube)
    throw new ServerError(Status.FAILED_PRECONDITION, 'no cluster is attached, so Drover knows no Pod');
  try {
    const query = { fieldSelector: `metadata.name=${name}` };
    const path = apiPath`/api/v1/namespaces/${namespace}/pods`;
    return (await kube.request<KubeList<Pod>>('GET', path, { query })).items[0];
  } catch (error) {
    throw new ServerError(
      Status.FAILED_PRECONDITION,
      `cannot read the Pod from the cluster: ${messageOf(error)}`,
    );
  }
}
