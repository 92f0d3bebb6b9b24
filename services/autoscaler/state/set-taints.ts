// Taints that no manifest names: the kubelet's, which stay; an agent's, which go; and those put on by hand.
import { isDaemon, isMirror } from '../../../libs/kube/pods.js';
import type { Node, Pod, Taint } from '../../../libs/kube/scheduling.js';
import {
  isReservingTaint,
  keysIn,
  LIFTED_TAINTS,
  parseTaint,
  REGISTERED_TAINTS,
  unexplainedTaintsOf,
} from '../../../libs/kube/taints.js';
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
  /** The keys of those that it will lose, though their names do not tell. */
  lifted: string[];
  /** The new Nodes with a taint that an agent may yet lift. */
  awaited: ReadonlySet<Node>;
}

const has = ({ node }: Peer, taint: Taint) => node.spec.taints?.some((each) => isSame(each, taint)) ?? false;
const isSame = (a: Taint, b: Taint) => a.key === b.key && a.effect === b.effect;

export const remembersTaints = ({ order }: Pick<SetRecord, 'order'>, now: number) =>
  now - (order?.at ?? 0) < MEMORY_MS;

export function judgeTaints(set: MachineSet, evidence: Evidence): SetTaints {
  const { peers, record, startupTaints, provisionTime, now } = evidence;
  const remembered = (record.shape?.taints ?? []).flatMap((text) => parseTaint(text) ?? []);
  const lifted = liftedKeysOf(evidence);
  const isRecent = remembersTaints(record, now);
  if (peers.length === 0) return { lasting: isRecent ? remembered : [], lifted, awaited: new Set() };

  const declared = [...(set.spec.template.spec.taints ?? []), ...hintedTaints(set)];
  // An agent that is known to come, such as one that builds a driver, gets more time.
  const isOldEnough = ({ node }: Peer, { key }: Taint) =>
    ageOf(node, now) >= Math.min(lifted.includes(key) ? STARTUP_MS : LIFTING_MS, provisionTime);
  const standing = declared.filter(({ key }) => !lifted.includes(key));
  const seen: Taint[] = [];
  for (const { node } of peers) {
    for (const taint of unexplainedTaintsOf(node, standing, startupTaints))
      if (!seen.some((each) => isSame(each, taint))) seen.push(taint);
  }
  // When the Nodes that showed a taint have gone unused, older ones without it must not have them bought again.
  const { grownAt = 0 } = record;
  const lasting: Taint[] =
    isRecent && peers.every(({ machine }) => machine.createdAt < grownAt) ? [...remembered] : [];
  const awaited = new Set<Node>();
  for (const taint of seen) {
    if (lasting.some((each) => isSame(each, taint))) continue;
    const firstWithout = peers.findIndex((peer) => !has(peer, taint));
    const newest = firstWithout < 0 ? peers : peers.slice(0, firstWithout);
    const cameWith = (peer: Peer) =>
      declared.some(({ key }) => key === taint.key) ||
      keysIn(peer.node, REGISTERED_TAINTS).includes(taint.key) ||
      gotItAtOnce(peer, taint, firstWithout < 0, evidence);
    const staysOn = (peer: Peer) =>
      isOldEnough(peer, taint) || (!lifted.includes(taint.key) && setsAside(peer.node, taint));
    const kept = newest.some((peer) => staysOn(peer) && cameWith(peer));
    // One Node alone does not outweigh those before it. Nobody saw how a Node that was taken over registered.
    const lasts =
      newest.length > 1
        ? kept || newest.every(({ machine }) => machine.vm?.takenOver)
        : kept && !record.shape;
    if (lasts || (newest.length > 0 && remembered.some((each) => isSame(each, taint)))) lasting.push(taint);
    else
      for (const peer of peers)
        if (has(peer, taint) && !staysOn(peer) && cameWith(peer)) awaited.add(peer.node);
  }
  return { lasting, lifted, awaited };
}

/** No pod need wait to see whether such a taint goes. One that is also a label marks a pool. */
const setsAside = ({ metadata }: Node, { key, value }: Taint) =>
  isReservingTaint({ key }) || metadata.labels?.[key] === (value ?? '');

/** Learned from most of the Nodes that can tell, and kept until two have shown otherwise and none still bears it out. */
function liftedKeysOf({ peers, record, now }: Evidence): string[] {
  const remembered = record.shape?.liftedTaints ?? [];
  const isOn = (node: Node, key: string) => node.spec.taints?.some((taint) => taint.key === key);
  const lost = peers.flatMap(({ node }) =>
    [...keysIn(node, LIFTED_TAINTS), ...keysIn(node, REGISTERED_TAINTS)].filter((key) => !isOn(node, key)),
  );
  return [...new Set([...remembered, ...lost])].sort().filter((key) => {
    const losers = lost.filter((each) => each === key).length;
    const keepers = peers.filter(({ node }) => isOn(node, key) && ageOf(node, now) >= STARTUP_MS).length;
    return remembered.includes(key) ? losers > 0 || keepers < 2 : losers > keepers;
  });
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
