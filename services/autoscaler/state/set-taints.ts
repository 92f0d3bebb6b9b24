// Taints that no manifest names: the kubelet's, which stay; an agent's, which go; and those put on by hand.
import { isDaemon, isMirror } from '../../../libs/kube/pods.js';
import type { Node, Pod, Taint } from '../../../libs/kube/scheduling.js';
import { parseTaint, registeredKeysOf, unexplainedTaintsOf } from '../../../libs/kube/taints.js';
import { type SetRecord, workloadOf } from '../../../libs/model/autoscaler/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { tolerates } from '../../../libs/scheduler/node-rules.js';
import { MINUTE } from '../options.js';
import { hintedTaints } from './from-zero.js';
import { ageOf, STARTUP_MS } from './nodes.js';
import type { Peer } from './peers.js';

/** A taint that a Node came with, and still has after this long, is not going to be lifted. */
const LIFTING_MS = 5 * MINUTE;
/** An agent may only have been broken, so a set without Nodes is tried again after this long. */
const MEMORY_MS = 180 * MINUTE;

interface Evidence {
  peers: Peer[];
  /** With a shape only if that is of the present template. */
  record: Pick<SetRecord, 'shape' | 'order' | 'grownAt'>;
  podsByNode: ReadonlyMap<string, Pod[]>;
  startupTaints: string[];
  provisionTime: number;
  now: number;
}

interface SetTaints {
  /** The next Node will have these too, and keep them. */
  lasting: Taint[];
  /** The new Nodes with a taint that an agent may yet lift. */
  awaited: ReadonlySet<Node>;
}

const has = ({ node }: Peer, taint: Taint) => node.spec.taints?.some((each) => isSame(each, taint)) ?? false;
const isSame = (a: Taint, b: Taint) => a.key === b.key && a.effect === b.effect;

export function judgeTaints(set: MachineSet, evidence: Evidence): SetTaints {
  const { peers, record, startupTaints, provisionTime, now } = evidence;
  const remembered = (record.shape?.taints ?? []).flatMap((text) => parseTaint(text) ?? []);
  if (peers.length === 0)
    return { lasting: now - (record.order?.at ?? 0) < MEMORY_MS ? remembered : [], awaited: new Set() };

  const declared = [...(set.spec.template.spec.taints ?? []), ...hintedTaints(set)];
  const isOldEnough = ({ node }: Peer) => ageOf(node, now) >= Math.min(LIFTING_MS, provisionTime);
  const seen: Taint[] = [];
  for (const { node } of peers) {
    for (const taint of unexplainedTaintsOf(node, declared, startupTaints))
      if (!seen.some((each) => isSame(each, taint))) seen.push(taint);
  }
  const lasting: Taint[] = [];
  const awaited = new Set<Node>();
  for (const taint of seen) {
    const firstWithout = peers.findIndex((peer) => !has(peer, taint));
    const newest = firstWithout < 0 ? peers : peers.slice(0, firstWithout);
    const cameWith = (peer: Peer) =>
      registeredKeysOf(peer.node).includes(taint.key) || gotItAtOnce(peer, taint, firstWithout < 0, evidence);
    const kept = newest.some((peer) => isOldEnough(peer) && cameWith(peer));
    // One Node alone does not outweigh those before it. Nobody saw how a Node that was taken over registered.
    const lasts =
      newest.length > 1
        ? kept || newest.every(({ machine }) => machine.vm?.takenOver)
        : kept && !record.shape;
    if (lasts || (newest.length > 0 && remembered.some((each) => isSame(each, taint)))) lasting.push(taint);
    else
      for (const peer of peers)
        if (has(peer, taint) && !isOldEnough(peer) && cameWith(peer)) awaited.add(peer.node);
  }
  return { lasting, awaited };
}

/**
 * Something may taint each Node just after it has joined, and then more Nodes would not help. That shows in a Node
 * of the last scale-up with no pod that minds the taint: its pods still wait, or the set's earlier Nodes had it too.
 */
function gotItAtOnce({ machine, node }: Peer, taint: Taint, isOnAll: boolean, evidence: Evidence): boolean {
  const { peers, record, podsByNode, now } = evidence;
  const { grownAt = Number.POSITIVE_INFINITY, order } = record;
  const minds = (pod: Pod) =>
    !isDaemon(pod) && !isMirror(pod) && !tolerates(pod.spec.tolerations ?? [], taint);
  const askedForIt = (pod: Pod) =>
    Date.parse(pod.metadata.creationTimestamp) <= grownAt &&
    order?.workloads.includes(workloadOf(pod)) &&
    minds(pod);
  if (machine.createdAt < grownAt || ageOf(node, now) >= STARTUP_MS) return false;
  if (podsByNode.get(node.metadata.name)?.some(minds)) return false;
  return (
    (isOnAll && peers.some((peer) => peer.machine.createdAt < grownAt)) ||
    (podsByNode.get('') ?? []).some(askedForIt)
  );
}
