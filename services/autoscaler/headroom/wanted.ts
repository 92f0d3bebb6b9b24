// How much room each Headroom asks for now.

import { HeadroomPhase } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Headroom } from '../../../libs/model/headroom/state.js';
import { headroomsOf } from '../../../libs/model/queries/autoscaler.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { largestFirst } from '../../../libs/scheduler/move.js';
import { nodeChoiceOf, whyNotNode } from '../../../libs/scheduler/node-rules.js';
import { requestsOf } from '../../../libs/scheduler/resources.js';
import { windowAt } from '../../../libs/schema/schedule.js';
import type { DecisionBuilder } from '../decision.js';
import type { Options } from '../options.js';
import type { Group } from '../state/groups.js';
import type { NodeTemplate } from '../state/template.js';

export interface Wanted {
  headroom: Headroom;
  phase: HeadroomPhase;
  /** Stands for each of the pods. It exists only in the simulation. */
  pod: Pod;
  pods: number;
  nextChange: number;
  startsFrom: number;
}

/**
 * In the order in which they take room: those that fit the fewest sets first, or another would take the only
 * room that they can use, and then the largest pods.
 */
export function wantedRoom(
  { fleet, now, groups, options }: { fleet: Fleet; now: number; groups: Group[]; options: Options },
  decision: DecisionBuilder,
): Wanted[] {
  const all = headroomsOf(fleet).map((headroom): Wanted => {
    const pod = standInFor(headroom);
    const { open, until = 0, wakeAt } = windowAt(headroom.spec, now);
    if (wakeAt) decision.hasPassed(wakeAt);
    const wanted = { headroom, pod, pods: headroom.spec.pods, nextChange: until, startsFrom: 0 };
    if (open) return { ...wanted, phase: HeadroomPhase.ACTIVE };
    const startsFrom = until - leadTimeOf(pod, groups, options);
    return decision.hasPassed(startsFrom)
      ? { ...wanted, phase: HeadroomPhase.PREPARING }
      : { ...wanted, phase: HeadroomPhase.IDLE, pods: 0, startsFrom };
  });
  const order = largestFirst(all.map(({ pod }) => pod));
  return all
    .map((wanted) => ({
      wanted,
      choice: groupsFor(wanted.pod, groups).length,
      rank: order.indexOf(wanted.pod),
    }))
    .sort((a, b) => a.choice - b.choice || a.rank - b.rank)
    .map(({ wanted }) => wanted);
}

function groupsFor(pod: Pod, groups: Group[]): Group[] {
  const { spec } = pod;
  const requests = Object.entries(requestsOf(pod));
  const fits = (template: NodeTemplate | undefined) =>
    template &&
    !whyNotNode(nodeChoiceOf(spec), spec.tolerations ?? [], template.host) &&
    requests.every(([name, amount = 0]) => amount <= (template.host.allocatable[name] ?? 0));
  return groups.filter(({ template, offerings, sizes }) =>
    offerings.length > 0
      ? offerings.some(({ instanceType }) => fits(sizes.templateOf(instanceType)))
      : fits(template),
  );
}

/** The longest that a Node for it may take to come, before it counts as failed. */
function leadTimeOf(pod: Pod, groups: Group[], options: Options): number {
  const times = groupsFor(pod, groups).map((group) => group.options.provisionTime);
  return times.length > 0 ? Math.max(...times) : options.group.provisionTime;
}

const standInFor = oncePerObject(({ ref: { kind, namespace, name, uid }, spec }: Headroom): Pod => {
  const requests = Object.fromEntries(
    Object.entries(spec.requests).map(([key, amount]) => [key, `${amount}`]),
  );
  const ownerReferences = [{ kind, name, controller: true }];
  return {
    metadata: { namespace, name, uid, resourceVersion: '', creationTimestamp: '', ownerReferences },
    spec: {
      containers: [{ name, resources: { requests } }],
      nodeSelector: spec.nodeSelector,
      tolerations: spec.tolerations,
    },
    status: {},
  };
});
