// A MachineSet, as the autoscaler sees it.

import type { Node } from '../../../libs/kube/scheduling.js';
import type { Backoff, SetRecord, SizeBackoff } from '../../../libs/model/autoscaler/state.js';
import { templateKeyOf } from '../../../libs/model/machine-set/autoscaler-template.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { allowedSizesOf } from '../../../libs/model/queries/allowed-sizes.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import type { Offering } from '../../../libs/model/queries/prices.js';
import { namedVictimsOf, successorsIn } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { mostCopiesOf } from '../../../libs/resources/copies.js';
import {
  type GroupOptions,
  type NodeGroupSettings,
  readNodeGroup,
} from '../../../libs/resources/node-group.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import type { World } from '../world.js';
import { nextBackoff } from './backoff.js';
import { hasLostItsNode, isTroubled, type Member, type MemberState } from './members.js';
import { tooManyUnready } from './nodes.js';
import { blameSizes, newlyReclaimed } from './size-backoffs.js';
import { Sizes } from './sizes.js';
import type { NodeTemplate, TemplateContext } from './template.js';
import { type Upcoming, upcomingIn } from './upcoming.js';

/** Any set: its new Nodes take pods whoever asked for them. */
export interface SetState extends Pick<NodeGroupSettings, 'bounds' | 'faults'> {
  set: MachineSet;
  /** As the priority expander matches it. */
  id: string;
  options: GroupOptions;
  record: SetRecord | undefined;
  members: Member[];
  /** Of the template's size. */
  template: NodeTemplate | undefined;
  sizes: Sizes;
  /** The sizes that it may choose from. Empty if it has only its template's. */
  offerings: Offering[];
  upcoming: Upcoming[];
  healthy: boolean;
  /** Its rollout, or the replacement of its old Machines, decides which go. */
  rollingOut: boolean;
  /** Only while it lasts. It may not be in the log yet. */
  backoff: Backoff | undefined;
  /** Those that are not in the log yet. */
  sizeBackoffs: SizeBackoff[];
}

/** A set that the autoscaler may resize. */
export type Group = SetState & Required<Pick<SetState, 'bounds'>>;

export const isGroup = (clusterState: SetState): clusterState is Group => clusterState.bounds !== undefined;

export const inState = (members: Member[], ...states: MemberState[]) =>
  members.filter(({ state }) => states.includes(state));

/** `nodes` is by the Machine's uid. */
export function sizesOf(
  set: MachineSet,
  nodes: ReadonlyMap<string, Node>,
  world: World,
  context: TemplateContext,
): Sizes {
  const { fleet } = world;
  const { bounds, options } = readNodeGroup(set.annotations);
  const retired = new Set(namedVictimsOf(set, fleet).map(({ ref }) => ref.uid));
  const evidence = {
    machines: membersOf(fleet, set).filter(({ ref }) => !retired.has(ref.uid)),
    nodes,
    record: autoscalerOf(fleet).sets[set.ref.uid],
    templateKey: templateKeyOf(set),
    provisionTime: options.provisionTime ?? context.options.group.provisionTime,
    isAutoscaled: bounds !== undefined,
  };
  return new Sizes(set, evidence, world, context);
}

export function setStateOf(sizes: Sizes, world: World, context: TemplateContext): SetState {
  const { fleet, now, tuning } = world;
  const { set, members, record, templateKey } = sizes;
  const { bounds, faults, options: overrides } = readNodeGroup(set.annotations);
  const { suitable: offerings, faults: sizeFaults } = allowedSizesOf(set, fleet);
  const troubled = members.filter(
    (each) => each.trouble && !hasLostItsNode(each) && !isOutdated(each.machine, set),
  );
  const terms = { templateKey, firstMs: tuning.scaleUpBackoff, now };
  const recorded = record?.sizeBackoffs ?? {};
  const { started, telling } =
    offerings.length > 0 ? blameSizes(troubled, recorded, terms) : { started: [], telling: troubled };
  const reclaimed =
    offerings.length > 0 || context.options.optimizeCost
      ? newlyReclaimed(set, recorded, templateKey, world)
      : [];
  const backoff = nextBackoff(telling, record?.backoff, terms) ?? record?.backoff;
  const backedOff = bounds !== undefined && backoff?.templateKey === templateKey && backoff.until > now;
  return {
    set,
    id: `MachineSet/${set.ref.namespace}/${set.ref.name}`,
    bounds: bounds && !awaitsTakeOver(set) ? withinCopyLimit(bounds, set) : undefined,
    faults: [...faults, ...sizeFaults.map((message) => ({ annotation: SetOption.instanceTypes, message }))],
    options: { ...context.options.group, ...overrides },
    record,
    members,
    template: sizes.templateOf(''),
    sizes,
    offerings,
    upcoming: upcomingIn(set, sizes, fleet),
    healthy: !tooManyUnready(members.filter(isTroubled).length, members.length),
    rollingOut: (isRollingOut(set, fleet) && !standsAtItsCount(set)) || successorsIn(set, fleet).length > 0,
    backoff: backedOff ? backoff : undefined,
    // Of two for one size, the later stays.
    sizeBackoffs: [...reclaimed, ...started],
  };
}

/** A paused rollout picks no Machine. One that has kept a surge will take it away, so its room cannot be counted on. */
const standsAtItsCount = ({ rollout }: MachineSet) => rollout?.pause?.surge === 0;

const copyLimitOf = oncePerObject<object, number>(mostCopiesOf);

/** Bounds that were stored before the limit, or at the same moment as the template, may allow more than it does. */
function withinCopyLimit(bounds: Group['bounds'], { spec }: MachineSet): Group['bounds'] {
  const max = Math.min(bounds.max, Math.max(spec.replicas, copyLimitOf(spec.template)));
  return { min: Math.min(bounds.min, max), max };
}
