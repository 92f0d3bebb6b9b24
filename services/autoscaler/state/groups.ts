// A MachineSet, as the autoscaler sees it.

import type { Node } from '../../../libs/kube/scheduling.js';
import type { Absence, Backoff, SetRecord } from '../../../libs/model/autoscaler/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { templateKeyOf } from '../../../libs/model/machine-set/autoscaler-template.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { namedVictimsOf, successorsIn } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver, beingReplaced, isRollingOut } from '../../../libs/model/queries/rollout.js';
import {
  type GroupOptions,
  type NodeGroupSettings,
  readNodeGroup,
} from '../../../libs/resources/node-group.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import type { World } from '../world.js';
import { absenceOf } from './absence.js';
import { nextBackoff } from './backoff.js';
import {
  hasLostItsNode,
  isComing,
  isTroubled,
  type Member,
  type MemberState,
  memberWithNode,
  memberWithoutNode,
} from './members.js';
import { expectedOfAny, expectedOfPeer, isUnfinished, nodeStateOf, tooManyUnready } from './nodes.js';
import { peersIn } from './peers.js';
import { judgeTaints } from './set-taints.js';
import { shapeOfSet } from './shape.js';
import { type NodeTemplate, type TemplateContext, templateOf } from './template.js';

/** Any set: its new Nodes take pods whoever asked for them. */
export interface SetState extends Pick<NodeGroupSettings, 'bounds' | 'faults'> {
  set: MachineSet;
  /** As the priority expander matches it. */
  id: string;
  options: GroupOptions;
  record: SetRecord | undefined;
  members: Member[];
  template: NodeTemplate | undefined;
  /** Of its real Nodes, if any stands for the next. */
  shape: SetRecord['shape'];
  /** How many Nodes are on their way and not yet registered. */
  upcoming: number;
  healthy: boolean;
  /** Its rollout, or the replacement of its old Machines, decides which go. */
  rollingOut: boolean;
  /** Only while it lasts. It may not be in the log yet. */
  backoff: Backoff | undefined;
  /** Also after its rest has ended. It may not be in the log yet. */
  absence: Absence | undefined;
}

/** A set that the autoscaler may resize. */
export type Group = SetState & Required<Pick<SetState, 'bounds'>>;

export const isGroup = (clusterState: SetState): clusterState is Group => clusterState.bounds !== undefined;

export const inState = (members: Member[], ...states: MemberState[]) =>
  members.filter(({ state }) => states.includes(state));

/** `nodes` is by the Machine's uid. */
export function setStateOf(
  set: MachineSet,
  nodes: ReadonlyMap<string, Node>,
  { fleet, now, tuning }: World,
  context: TemplateContext,
): SetState {
  const { bounds, faults, options: overrides } = readNodeGroup(set.annotations);
  const options = { ...context.options.group, ...overrides };
  const record = autoscalerOf(fleet).sets[set.ref.uid];
  const retired = new Set(namedVictimsOf(set, fleet).map(({ ref }) => ref.uid));
  const machines = membersOf(fleet, set).filter(({ ref }) => !retired.has(ref.uid));
  const templateKey = templateKeyOf(set);
  const remembered = record?.shape?.templateKey === templateKey ? record.shape : undefined;
  const peers = peersIn(set, machines, nodes);
  const {
    lasting: taints,
    lifted: liftedTaints,
    awaited,
  } = judgeTaints(set, {
    peers,
    record: { ...record, shape: remembered },
    podsByNode: context.podsByNode,
    startupTaints: context.options.startupTaints,
    provisionTime: options.provisionTime,
    now,
  });
  const peerNodes = new Set(peers.map(({ node }) => node));
  const [ofPeer, ofAny] = [expectedOfPeer(set, remembered, context.isWanted), expectedOfAny(set)];
  const members = machines.map((machine): Member => {
    const node = nodes.get(machine.ref.uid);
    if (!node) return memberWithoutNode(machine, options.provisionTime, fleet, now);
    const expected = peerNodes.has(node) ? ofPeer : ofAny;
    const state = nodeStateOf(node, { machine, expected }, context.options, now);
    const member: Member = {
      machine,
      node,
      state: state === 'ready' && awaited.has(node) ? 'notStarted' : state,
    };
    return memberWithNode(member, isUnfinished(node, expected, context.options), options.provisionTime, now);
  });

  const ready = new Set(inState(members, 'ready').map(({ node }) => node));
  const samples = peers.filter(({ node }) => ready.has(node) && !node.spec.unschedulable);
  const { volumeLimitsOf } = context;
  const shape = shapeOfSet(set, {
    samples,
    taints,
    liftedTaints,
    remembered,
    templateKey,
    volumeLimitsOf,
    now,
  });
  const telling = members.filter(
    (each) => each.trouble && !hasLostItsNode(each) && !isOutdated(each.machine, set),
  );
  const backoff =
    nextBackoff(telling, record?.backoff, { templateKey, firstMs: tuning.scaleUpBackoff, now }) ??
    record?.backoff;
  const awaiting = awaitsTakeOver(set);
  const coming = members.filter(isComing);
  const backedOff = bounds !== undefined && backoff?.templateKey === templateKey && backoff.until > now;
  const absence =
    bounds && absenceOf(record?.absence, { peers, members, promised: ofPeer.promised, templateKey, now });
  const absent = absence && absence.until > now ? absence.keys : [];
  return {
    set,
    id: `MachineSet/${set.ref.namespace}/${set.ref.name}`,
    bounds: awaiting ? undefined : bounds,
    faults,
    options,
    record,
    members,
    shape,
    absence,
    template: templateOf(
      set,
      { members, samples, taints, liftedTaints, shape: shape ?? remembered, absent },
      context,
    ),
    upcoming: coming.length + (awaiting ? 0 : aboutToBeCreated(set, machines, fleet)),
    healthy: !tooManyUnready(members.filter(isTroubled).length, members.length),
    rollingOut: (isRollingOut(set, fleet) && !standsAtItsCount(set)) || successorsIn(set, fleet).length > 0,
    backoff: backedOff ? backoff : undefined,
  };
}

/** A paused rollout picks no Machine. One that has kept a surge will take it away, so its room cannot be counted on. */
const standsAtItsCount = ({ rollout }: MachineSet) => rollout?.pause?.surge === 0;

/** As the set counts. With too few, a decision between an order and its Machines would give the order again. */
function aboutToBeCreated(set: MachineSet, members: Machine[], fleet: Fleet): number {
  const {
    rollout,
    spec: { replicas },
  } = set;
  if (!isRollingOut(set, fleet)) {
    const successors = new Set(successorsIn(set, fleet).map(({ uid }) => uid));
    return Math.max(0, replicas - members.filter(({ ref }) => !successors.has(ref.uid)).length);
  }
  // A Machine that is still draining can hold its replacement back.
  const { surge } = rolloutLimits(set.annotations, replicas);
  const slack = replicas + surge - members.length - beingReplaced(set, fleet).length;
  const surges = rollout && !rollout.pause && !rollout.stall?.halts;
  const counted = surges ? members.filter((each) => !isOutdated(each, set)) : members;
  return Math.max(0, Math.min(slack, replicas - counted.length));
}
