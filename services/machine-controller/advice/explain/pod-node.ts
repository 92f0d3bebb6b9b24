// What is amiss with the Node that a pod is bound to.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { conditionOf } from '../../../../libs/kube/objects.js';
import { isDaemon, isMirror, ownerOf } from '../../../../libs/kube/pods.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';
import { isLeaving } from '../../../../libs/model/queries/removals.js';
import { tolerates } from '../../../../libs/scheduler/node-rules.js';
import type { World } from '../../shell/decision.js';
import { explainMachine, troublesOf } from './machine.js';
import { liveMachineOfNode } from './node.js';
import { about, point } from './point.js';

/** Empty if the Node is ready and stays. */
export function pointsOnNodeOf(pod: Pod, name: string, world: World): Point[] {
  const { cluster, fleet } = world;
  const machine = liveMachineOfNode(name, world);
  const node = cluster.node(name);
  const readiness = node && conditionOf(node, 'Ready')?.status;
  const leaving = machine !== undefined && isLeaving(machine, fleet);
  const ofMachine =
    machine && (leaving || troublesOf(machine, world).length > 0)
      ? about(`Machine ${machine.ref.name}`, explainMachine(machine, world).points)
      : [];

  if (cluster.fresh && !node) {
    const advice = 'Wait: Kubernetes deletes the pods of such a Node within a minute or two.';
    return [point(`Its Node ${name} does not exist.`, { advice }), ...ofMachine];
  }
  if (node && readiness !== 'True') {
    const [state, taint] =
      readiness === 'Unknown' ? ['has stopped reporting', 'unreachable'] : ['is not ready', 'not-ready'];
    const remedy = machine
      ? `\`drover delete machine ${machine.ref.name}\``
      : 'delete the Node once its host is off';
    const advice = `Bring the Node back, or ${machine ? 'replace it with ' : ''}${remedy}.`;
    return [
      point(`Its Node ${name} ${state}, so the pod may not be running. ${fateOf(pod, taint)}`, { advice }),
      ...ofMachine,
    ];
  }
  return leaving ? [point(`Its Node ${name} is being removed. ${sequelOf(pod)}`), ...ofMachine] : ofMachine;
}

function fateOf(pod: Pod, taint: string): string {
  if (pod.metadata.deletionTimestamp) return 'Its deletion cannot finish until the Node is back or gone.';
  const seconds = (pod.spec.tolerations ?? [])
    .filter((each) => tolerates([each], { key: `node.kubernetes.io/${taint}`, effect: 'NoExecute' }))
    .map(({ tolerationSeconds }) => tolerationSeconds ?? Number.POSITIVE_INFINITY);
  const patience = seconds.length > 0 ? Math.min(...seconds) : 0;
  return Number.isFinite(patience)
    ? `Kubernetes evicts it once that has lasted ${patience}s. ${sequelOf(pod)}`
    : 'It tolerates that without limit, so Kubernetes does not evict it.';
}

function sequelOf(pod: Pod): string {
  if (isDaemon(pod) || isMirror(pod)) return 'It serves that Node alone.';
  return ownerOf(pod)
    ? 'Its controller makes another once it is evicted.'
    : 'It has no controller to make another.';
}
