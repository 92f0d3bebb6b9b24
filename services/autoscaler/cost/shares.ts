// Divides each VM's price among the pods on its Node, by what they request. The rest is idle.
import { isFinished } from '../../../libs/kube/pods.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { type Bill, billsOf } from '../../../libs/model/queries/spend.js';
import { hostOf } from '../../../libs/scheduler/host.js';
import { type Resources, requestsOf, totalRequest } from '../../../libs/scheduler/resources.js';
import { groupBy } from '../../../libs/util/collections.js';
import { amountOf, type ClusterCost, setNameOf, type Use } from '../../../libs/views/cost.js';
import { GIB } from '../options.js';
import { acceleratorsIn } from '../state/accelerators.js';
import { machineOfNode } from '../state/claims.js';
import type { ClusterState } from '../state/cluster-state.js';

/** In cores, about as both clouds price them. */
const WORTH_OF_GIB = 1 / 8;
const WORTH_OF_GPU = 30;
/** Keeps an answer within one NATS message. */
const MOST_NAMESPACES = 2000;

type View = Pick<ClusterState, 'fleet' | 'podsByNode'> & { cluster: { nodes: Node[] } };

interface Share {
  bill: Bill;
  idle: number;
  pods: { namespace: string; hourly: number }[];
}

function worthOf(resources: Resources): number {
  const gpus = acceleratorsIn(resources).reduce((sum, name) => sum + (resources[name] ?? 0), 0);
  return (resources.cpu ?? 0) / 1000 + ((resources.memory ?? 0) / GIB) * WORTH_OF_GIB + gpus * WORTH_OF_GPU;
}

/** One for each VM that has a price. One without a Node is all idle. */
export function sharesOf({ fleet, cluster, podsByNode }: View): Share[] {
  const nodes = new Map(cluster.nodes.map((node) => [machineOfNode(node, fleet)?.ref.uid, node]));
  return billsOf(fleet).flatMap((bill) => {
    if (!bill.price) return [];
    const node = nodes.get(bill.machine.ref.uid);
    const requests = ((node && podsByNode.get(node.metadata.name)) ?? [])
      .filter((pod) => !isFinished(pod))
      .map((pod) => ({ namespace: pod.metadata.namespace ?? '', worth: worthOf(requestsOf(pod)) }));
    const used = requests.reduce((sum, { worth }) => sum + worth, 0);
    const whole = Math.max(used, node ? worthOf(hostOf(node).allocatable) : 0);
    const rate = whole > 0 ? bill.price.hourly / whole : 0;
    const pods = requests.map(({ namespace, worth }) => ({ namespace, hourly: worth * rate }));
    return { bill, pods, idle: Math.max(0, bill.price.hourly - used * rate) };
  });
}

const idleOf = (shares: Share[]) => shares.reduce((sum, { idle }) => sum + idle, 0);

export function spendByNamespace(shares: Share[]) {
  const pods = shares.flatMap((share) => share.pods);
  return [...groupBy(pods, ({ namespace }) => namespace)]
    .map(([name, own]) => ({ name, pods: own.length, hourly: own.reduce((sum, pod) => sum + pod.hourly, 0) }))
    .sort((a, b) => b.hourly - a.hourly || a.name.localeCompare(b.name));
}

export function clusterCostOf(view: View): ClusterCost {
  const shares = sharesOf(view);
  const all = spendByNamespace(shares);
  const rest = all.splice(MOST_NAMESPACES);
  const sum = (field: 'pods' | 'hourly') => rest.reduce((total, each) => total + each[field], 0);
  if (rest.length > 0)
    all.push({ name: `(${rest.length} others)`, pods: sum('pods'), hourly: sum('hourly') });
  const bySet = groupBy(shares, ({ bill }) => setNameOf(bill, view.fleet));
  return {
    byNamespace: all.map(({ hourly, ...each }) => ({ ...each, ...amountOf(hourly) })),
    idle: amountOf(idleOf(shares)),
    idleBySet: Object.fromEntries([...bySet].map(([name, own]) => [name, amountOf(idleOf(own))])),
  };
}

/** By the Machine's uid, whether or not it has a price. */
export function useOf({ fleet, cluster, podsByNode }: View): Record<string, Use> {
  const entries = cluster.nodes.flatMap((node) => {
    const uid = machineOfNode(node, fleet)?.ref.uid;
    const pods = (podsByNode.get(node.metadata.name) ?? []).filter((pod) => !isFinished(pod));
    const shareOf = (resource: string) =>
      Number(
        (
          totalRequest(pods, resource) / (hostOf(node).allocatable[resource] || Number.POSITIVE_INFINITY)
        ).toFixed(2),
      );
    return uid ? [[uid, { cpu: shareOf('cpu'), memory: shareOf('memory') }] as const] : [];
  });
  return Object.fromEntries(entries);
}
