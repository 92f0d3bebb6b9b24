import { isReady, type KubeNode } from '../../../libs/kube/objects.js';
import { holdAnnotation } from '../../../libs/kube/steering.js';
import {
  isReservingTaint,
  isStartupTaint,
  keysIn,
  LIFTED_TAINTS,
  REGISTERED_TAINTS,
  unexplainedTaintsOf,
  WATCHED_TAINTS,
} from '../../../libs/kube/taints.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { clusterAutoscalerSpec } from '../../../libs/model/queries/scale-down.js';
import { loadOfMachine } from '../../../libs/model/queries/sizes.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { specOf } from '../../../libs/views/machine.js';

/** Later than this, an agent may have lifted a startup taint already, and would not do so again. */
const STARTUP_TAINT_MS = 2 * 60_000;
/** On an older Node, whoever takes a taint off is not an agent that starts with it. */
const LIFTING_MS = 15 * 60_000;

type TaintId = { key: string; effect: string };

/** The merge patch that gives the Node its Machine's labels, annotations and taints. It removes nothing. */
export function nodePatch(
  machine: Machine,
  node: KubeNode,
  { fleet, now }: { fleet: Fleet; now: number },
): object | undefined {
  if (node.metadata.deletionTimestamp) return undefined;
  const { metadata, taints = [] } = specOf(machine);
  const configured = clusterAutoscalerSpec(fleet)?.startupTaints ?? [];
  const isFirst = node.metadata.annotations?.[Annotation.machine] === undefined;
  // The autoscaler tells these from the taints that are put on by hand later.
  const isBooting = isFirst || !(machine.node?.wasEverReady || machine.vm?.takenOver || isReady(node));
  const registered = isBooting
    ? [
        ...keysIn(node, REGISTERED_TAINTS),
        ...unexplainedTaintsOf(node, taints, configured).map(({ key }) => key),
      ]
    : [];
  const age = now - Date.parse(node.metadata.creationTimestamp);
  const present = node.spec.taints ?? [];
  const { watched, lifted } = followLifting(
    taints.filter((taint) => !isStartupTaint(taint, configured) && !isReservingTaint(taint)),
    node,
    { isFirst, age },
  );
  // Until the autoscaler has nominated the pods that it was bought for.
  const holds =
    isFirst && age < STARTUP_TAINT_MS && !node.spec.unschedulable && loadOfMachine(machine, fleet);
  const own = {
    ...(holds && holdAnnotation(now)),
    [Annotation.machine]: `${machine.ref.namespace}/${machine.ref.name}`,
    ...listing(REGISTERED_TAINTS, registered),
    ...listing(WATCHED_TAINTS, watched),
    ...listing(LIFTED_TAINTS, lifted),
  };
  const labels = lacking(metadata?.labels, node.metadata.labels);
  const annotations = lacking({ ...metadata?.annotations, ...own }, node.metadata.annotations);
  const added = taints.filter(
    (taint, index) =>
      (isStartupTaint(taint, configured) ? isFirst && age < STARTUP_TAINT_MS : !lifted.includes(taint.key)) &&
      !isAmong([...present, ...taints.slice(0, index)], taint),
  );
  if (!labels && !annotations && added.length === 0) return undefined;

  // A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from.
  const { uid, resourceVersion } = node.metadata;
  // A hold races the scheduler, so a change to the Node meanwhile must not turn it back.
  const cordon = holds ? { unschedulable: true } : undefined;
  return added.length > 0
    ? {
        metadata: { uid, resourceVersion, labels, annotations },
        spec: { ...cordon, taints: [...present, ...added] },
      }
    : { metadata: { uid, labels, annotations }, ...(cordon && { spec: cordon }) };
}

/**
 * A taint's name may not tell that it is an agent's. It is taken for one if it goes from a new Node that came
 * with it, or goes again after it was put back. The Node holds the tally, so that replicas and restarts agree.
 */
function followLifting(
  taints: TaintId[],
  node: KubeNode,
  { isFirst, age }: { isFirst: boolean; age: number },
) {
  const [watched, lifted] = [keysIn(node, WATCHED_TAINTS), keysIn(node, LIFTED_TAINTS)];
  if (age >= LIFTING_MS) return { watched, lifted };
  const keysOf = (isOn: boolean) =>
    taints.filter((taint) => isAmong(node.spec.taints ?? [], taint) === isOn).map(({ key }) => key);
  const [on, off] = [keysOf(true), keysOf(false)];
  return {
    watched: [...watched, ...(isFirst ? on : off)],
    lifted: [...lifted, ...off.filter((key) => watched.includes(key) && !on.includes(key))],
  };
}

const isAmong = (taints: TaintId[], taint: TaintId) =>
  taints.some(({ key, effect }) => key === taint.key && effect === taint.effect);

const listing = (annotation: string, keys: string[]): Record<string, string> =>
  keys.length > 0 ? { [annotation]: [...new Set(keys)].join(',') } : {};

function lacking(
  wanted: Record<string, string> = {},
  actual: Record<string, string> = {},
): Record<string, string> | undefined {
  const entries = Object.entries(wanted).filter(([key, value]) => actual[key] !== value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
