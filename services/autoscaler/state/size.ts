// What the Machines of one size in a set show of themselves, and of the next.
import type { Node } from '../../../libs/kube/scheduling.js';
import type { SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { World } from '../world.js';
import { type Member, memberWithNode, memberWithoutNode } from './members.js';
import { expectedOfAny, expectedOfPeer, isUnfinished, nodeStateOf } from './nodes.js';
import { type Peer, peersIn } from './peers.js';
import { judgeTaints } from './set-taints.js';
import { type Shape, shapeOfSet } from './shape.js';
import type { Known, TemplateContext } from './template.js';

export interface SizeState extends Omit<Known, 'absent'> {
  peers: Peer[];
  /** The keys of the labels and devices that a new Node should get. */
  promised: string[];
  /** Of its real Nodes, if any stands for the next. */
  seen: Shape | undefined;
}

interface Evidence {
  machines: Machine[];
  /** By the Machine's uid. */
  nodes: ReadonlyMap<string, Node>;
  record: SetRecord | undefined;
  /** The last shape of this size, if it is of the present template. */
  remembered: Shape | undefined;
  templateKey: string;
  provisionTime: number;
}

/** The template of `set` names the size. */
export function sizeStateOf(
  set: MachineSet,
  evidence: Evidence,
  { fleet, now }: World,
  context: TemplateContext,
): SizeState {
  const { machines, nodes, record, remembered, templateKey, provisionTime } = evidence;
  const { podsByNode, options, volumeLimitsOf } = context;
  const peers = peersIn(set, machines, nodes);
  const {
    lasting: taints,
    lifted: liftedTaints,
    awaited,
  } = judgeTaints(set, {
    peers,
    record: { ...record, shape: remembered },
    podsByNode,
    startupTaints: options.startupTaints,
    provisionTime,
    now,
  });
  const peerNodes = new Set(peers.map(({ node }) => node));
  const [ofPeer, ofAny] = [expectedOfPeer(set, remembered, context.isWanted), expectedOfAny(set)];
  const members = machines.map((machine): Member => {
    const node = nodes.get(machine.ref.uid);
    if (!node) return memberWithoutNode(machine, provisionTime, fleet, now);
    const expected = peerNodes.has(node) ? ofPeer : ofAny;
    const state = nodeStateOf(node, { machine, expected }, options, now);
    const member: Member = {
      machine,
      node,
      state: state === 'ready' && awaited.has(node) ? 'notStarted' : state,
    };
    return memberWithNode(member, isUnfinished(node, expected, options), provisionTime, now);
  });

  const ready = new Set(members.flatMap(({ node, state }) => (state === 'ready' ? node : [])));
  const samples = peers.filter(({ node }) => ready.has(node) && !node.spec.unschedulable);
  const seen = shapeOfSet(set, {
    samples,
    taints,
    liftedTaints,
    remembered,
    templateKey,
    volumeLimitsOf,
    now,
  });
  return {
    members,
    peers,
    samples,
    taints,
    liftedTaints,
    seen,
    shape: seen ?? remembered,
    promised: ofPeer.promised,
  };
}
