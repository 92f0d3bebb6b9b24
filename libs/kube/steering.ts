// The marks by which Drover leads kube-scheduler to a planned layout. Each says when it ends, so that whoever
// finds it later can take it off, whatever has crashed.
import { isTainted } from './marks.js';
import { conditionOf, isReady, type KubeNode } from './objects.js';

/** On a new Node that is cordoned until its pods have been nominated. */
const HELD = 'drover.dev/held-until';
/** Asks the scheduler to prefer other Nodes, and keeps no pod off. */
export const SHUNNED = 'drover.dev/steering';

const CORDON = 'node.kubernetes.io/unschedulable';
const HOLD_MS = 3 * 60_000;
const HOLD_WHEN_READY_MS = 30_000;
const SHUN_MS = 2 * 60_000;

const heldUntil = ({ metadata }: KubeNode) => metadata.annotations?.[HELD];
const shunOf = ({ spec }: KubeNode) => spec.taints?.find(({ key }) => key === SHUNNED);
const without = ({ spec }: KubeNode, key: string) => (spec.taints ?? []).filter((taint) => taint.key !== key);
/** A patch replaces the whole list of taints, so it must not land on a newer Node than it was made from. */
const identityOf = ({ metadata: { uid, resourceVersion } }: KubeNode) => ({ uid, resourceVersion });

export const isHeld = (node: KubeNode) => heldUntil(node) !== undefined;

export const isSteered = (node: KubeNode) => isHeld(node) || shunOf(node) !== undefined;

/** A cordon, since DaemonSets tolerate it: the Node gets its agents, and turns ready, as it would without. */
export const holdAnnotation = (now: number) => ({ [HELD]: new Date(now + HOLD_MS).toISOString() });

/** The cordon's taint goes at once, so that Nodes which are opened together open at the same moment. */
export function releasePatch(node: KubeNode): object {
  return {
    metadata: { ...identityOf(node), annotations: { [HELD]: null } },
    spec: { unschedulable: false, taints: without(node, CORDON) },
  };
}

export function shunPatch(node: KubeNode, shunned: boolean, now: number): object | undefined {
  if (!shunned && !shunOf(node)) return undefined;
  const value = String(Math.ceil((now + SHUN_MS) / 1000));
  const added = shunned ? [{ key: SHUNNED, value, effect: 'PreferNoSchedule' }] : [];
  return { metadata: identityOf(node), spec: { taints: [...without(node, SHUNNED), ...added] } };
}

/** The patch that takes off the mark that ends first, and when it is due. A drain keeps its cordon. */
export function expiryOf(node: KubeNode, isDraining: boolean): { at: number; patch: object } | undefined {
  const patch = shunPatch(node, false, 0);
  if (patch) return { at: Number(shunOf(node)?.value) * 1000 || 0, patch };
  // Someone has opened it. A later cordon is theirs, and the end of the hold must not take that off.
  if (isHeld(node) && !node.spec.unschedulable)
    return { at: 0, patch: { metadata: { uid: node.metadata.uid, annotations: { [HELD]: null } } } };
  if (!isHeld(node) || isDraining || isTainted(node)) return undefined;
  const readyAt = isReady(node)
    ? Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '')
    : Number.NaN;
  const at = Math.min(
    Date.parse(heldUntil(node) ?? '') || 0,
    readyAt + HOLD_WHEN_READY_MS || Number.POSITIVE_INFINITY,
  );
  return { at, patch: releasePatch(node) };
}
