import { isReady, type KubeNode } from '../../../libs/kube/objects.js';
import {
  isStartupTaint,
  REGISTERED_TAINTS,
  registeredKeysOf,
  unexplainedTaintsOf,
} from '../../../libs/kube/taints.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { clusterAutoscalerSpec } from '../../../libs/model/queries/scale-down.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { specOf } from '../../../libs/views/machine.js';

/** Later than this, an agent may have lifted a startup taint already, and would not do so again. */
const STARTUP_TAINT_MS = 2 * 60_000;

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
    ? [...registeredKeysOf(node), ...unexplainedTaintsOf(node, taints, configured).map(({ key }) => key)]
    : [];
  const own = {
    [Annotation.machine]: `${machine.ref.namespace}/${machine.ref.name}`,
    ...(registered.length > 0 && { [REGISTERED_TAINTS]: [...new Set(registered)].join(',') }),
  };
  const isNew = isFirst && now - Date.parse(node.metadata.creationTimestamp) < STARTUP_TAINT_MS;
  const labels = lacking(metadata?.labels, node.metadata.labels);
  const annotations = lacking({ ...metadata?.annotations, ...own }, node.metadata.annotations);
  const present = node.spec.taints ?? [];
  const added = taints.filter(
    (taint, index) =>
      (isNew || !isStartupTaint(taint, configured)) &&
      ![...present, ...taints.slice(0, index)].some(
        ({ key, effect }) => key === taint.key && effect === taint.effect,
      ),
  );
  if (!labels && !annotations && added.length === 0) return undefined;

  // A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from.
  const { uid, resourceVersion } = node.metadata;
  return added.length > 0
    ? { metadata: { uid, resourceVersion, labels, annotations }, spec: { taints: [...present, ...added] } }
    : { metadata: { uid, labels, annotations } };
}

function lacking(
  wanted: Record<string, string> = {},
  actual: Record<string, string> = {},
): Record<string, string> | undefined {
  const entries = Object.entries(wanted).filter(([key, value]) => actual[key] !== value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
