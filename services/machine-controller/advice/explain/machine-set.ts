import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { Cascade } from '../../../../libs/gen/drover/v1/controller.js';
import { Step } from '../../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { templateKeyOf } from '../../../../libs/model/machine-set/autoscaler-template.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { boundsOf } from '../../../../libs/model/queries/autoscaler-bounds.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import { clusterAutoscalerSpec } from '../../../../libs/model/queries/scale-down.js';
import { placementOf } from '../../../../libs/providers/placement.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { listOf } from '../../../../libs/util/text.js';
import { imageConditions } from '../../../../libs/views/image.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { rolloutConditions } from '../../../../libs/views/rollout.js';
import type { World } from '../../shell/decision.js';
import { holdPoints, protectionPoints, sparedPoints } from './holds.js';
import { troublesOf } from './machine.js';
import { heldRemovalPoints } from './pending-removal.js';
import {
  about,
  type Explanation,
  explanation,
  generalized,
  heldByFinalizers,
  point,
  retrying,
  whileObserving,
} from './point.js';
import { sizePoints } from './sizes.js';

/** Kinds of trouble. A set of thousands is still explained in a few lines. */
const MOST_GROUPS = 5;

export function explainMachineSet(set: MachineSet, world: World): Explanation {
  const { fleet } = world;
  const { ref, spec, deletion } = set;
  const owned = fleet.ownedBy(ref.uid);
  if (deletion) {
    const waits = deletion.cascade === Cascade.FOREGROUND && owned.length > 0;
    const held = owned.flatMap((each) => about(`Machine ${each.ref.name}`, holdPoints(each, fleet)));
    const points = waits
      ? [...held.slice(0, MOST_GROUPS), ...pointsOfMachines(owned, world)]
      : heldByFinalizers(set.finalizers);
    const summary = `MachineSet ${ref.name} is being deleted${waits ? `, and waits for its Machines: ${owned.length} to go` : ''}.`;
    return explanation(summary, [...whileObserving(fleet), ...points], false);
  }

  const members = membersOf(fleet, set);
  const healthy = members.filter((machine) => troublesOf(machine, world).length === 0).length;
  const points = [...ownPoints(set, world), ...pointsOfMachines(owned, world)];
  const counts = `${healthy} of ${spec.replicas} Machines are in service`;
  const guards = [
    ...imagePoints(set, fleet),
    ...sizePoints(set, world),
    ...sparedPoints(set, fleet),
    ...heldRemovalPoints(set, fleet),
    ...protectionPoints(set),
  ];
  if (points.length === 0 && members.length === spec.replicas)
    return explanation(`MachineSet ${ref.name} is healthy: ${counts}.`, guards, true);
  return explanation(
    `MachineSet ${ref.name}: ${counts}.`,
    [...whileObserving(fleet), ...points, ...guards],
    false,
  );
}

/** Machines with the same trouble share a point, which is worded for the first of them. Errors come first. */
export function pointsOfMachines(machines: Machine[], world: World): Point[] {
  const cases = machines
    .toSorted((a, b) => (a.ref.name < b.ref.name ? -1 : 1))
    .flatMap((machine) => troublesOf(machine, world).map((trouble) => ({ machine, trouble })));
  const gravity = ({ error, advice }: Point) => (error ? 2 : 0) + (advice ? 1 : 0);
  const groups = [...groupBy(cases, ({ machine, trouble }) => likenessOf(trouble, machine)).values()];
  const gravest = groups.toSorted(([a], [b]) => gravity(b.trouble) - gravity(a.trouble));
  const shown = new Set(gravest.slice(0, MOST_GROUPS));
  const points = groups
    .filter((group) => shown.has(group))
    .flatMap(([{ machine, trouble }, ...others]) => {
      const alike =
        others.length > 0 ? `, and likewise ${listOf(others.map((each) => each.machine.ref.name))}` : '';
      return about(`Machine ${machine.ref.name}${alike}`, [trouble]);
    });
  const rest = new Set(
    gravest.slice(MOST_GROUPS).flatMap((group) => group.map(({ machine }) => machine.ref.name)),
  );
  return rest.size > 0 ? [...points, point(`There is more to explain of ${listOf([...rest])}.`)] : points;
}

function likenessOf({ about: subject, text, error }: Point, machine: Machine): string {
  return JSON.stringify([subject, generalized(text, machine), error?.code]);
}

/** What keeps the set itself from its work, without the troubles of its Machines. */
export function troublesOfSet(set: MachineSet, world: World): Point[] {
  const { fleet } = world;
  if (set.deletion) return fleet.ownedBy(set.ref.uid).length > 0 ? [] : heldByFinalizers(set.finalizers);
  return [...ownPoints(set, world), ...imagePoints(set, fleet), ...sparedPoints(set, fleet)];
}

function ownPoints(set: MachineSet, { fleet, now }: World): Point[] {
  const { failures, spec, ref } = set;
  const [sizing, linking] = [failures[Step.CAPACITY], failures[Step.NODE]];
  const { provider, region, credentials } = placementOf(spec.template.spec.providerSpec.value, ref.namespace);
  const sizeless = 'The size of its instance type is unknown, so it cannot be autoscaled from zero.';
  return [
    ...rolloutConditions(fleet, set)
      .filter(({ type, status }) => type !== 'RolledOut' || status === 'False')
      .map(({ type, reason, message }) =>
        point(`${LEAD_INS[type] ?? ''}${message}.`, remedyForHold(type, reason)),
      ),
    ...(sizing ? [retrying(sizeless, sizing, { provider, region, credentials })] : []),
    ...(linking ? [point(linking.error.message, { cause: 'NodesUnlinked' })] : []),
    ...minimumPoints(set, fleet),
    ...backoffPoints(set, fleet, now),
  ];
}

export function minimumPoints(set: MachineSet, fleet: Fleet): Point[] {
  const { ref, spec } = set;
  const min = boundsOf(set, fleet)?.min ?? 0;
  if (spec.replicas >= min) return [];
  const below = `Its ${spec.replicas} replicas are below its minimum of ${min}`;
  const scale = `\`drover scale machineset ${ref.name} --replicas ${min}\``;
  const settings = clusterAutoscalerSpec(fleet);
  if (settings?.enforceNodeGroupMinSize !== 'Enabled') {
    const why = settings
      ? 'only pods and Headrooms that lack room make it grow'
      : 'there is no ClusterAutoscaler';
    const advice = `Run ${scale}, or ${settings ? 'set' : 'apply a ClusterAutoscaler with'} enforceNodeGroupMinSize: Enabled.`;
    return [point(`${below}, and ${why}.`, { advice })];
  }
  const advice = `Check that the autoscaler is running, that the ClusterAutoscaler's resourceLimits allow more, and that most of the set's Nodes are ready. Or run ${scale}.`;
  return [point(`${below}, and the autoscaler has not raised them.`, { advice }), ...problemPoints(fleet)];
}

export const problemPoints = (fleet: Fleet) =>
  autoscalerOf(fleet).problems.map((each) =>
    point(`The autoscaler reports: ${each}.`, { cause: 'AutoscalerProblem' }),
  );

/** A set on an older image is still healthy. */
function imagePoints(set: MachineSet, fleet: Fleet): Point[] {
  const unsettled = imageConditions(fleet, set).filter(({ status }) => status !== 'True');
  const failure = set.failures[Step.IMAGE];
  const { provider, region, credentials } = placementOf(
    set.spec.template.spec.providerSpec.value,
    set.ref.namespace,
  );
  return unsettled.map(({ message }) =>
    failure
      ? retrying('It cannot tell whether there is a newer image.', failure, { provider, region, credentials })
      : point(`${message}.`),
  );
}

const LEAD_INS: Record<string, string> = {
  RolledOut: 'A rollout is under way: ',
  RolloutStalled: 'The rollout is stalled: ',
  TakenOver: 'The set holds still: ',
};

/** The other conditions name their remedy themselves. */
function remedyForHold(type: string, reason = ''): Partial<Point> {
  if (type === 'RolloutStalled')
    return { advice: 'Mend what holds its new Machines up, or go back with `drover rollout undo`.' };
  return type === 'RolledOut' || reason === 'Copy' ? {} : { cause: type };
}

export function backoffPoints(set: MachineSet, fleet: Fleet, now: number): Point[] {
  const backoff = autoscalerOf(fleet).sets[set.ref.uid]?.backoff;
  if (!backoff || backoff.until <= now || backoff.templateKey !== templateKeyOf(set)) return [];
  const text = `The autoscaler backed off from it at ${timestamp(backoff.at)}: ${backoff.message}.`;
  return [
    point(text, { nextAttemptAt: backoff.until, advice: 'Mend that cause, or autoscale another set too.' }),
  ];
}
