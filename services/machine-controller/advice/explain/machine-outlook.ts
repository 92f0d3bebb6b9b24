// What the health checks and the autoscaler mean to do with a Machine.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { NodeVerdict } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { conditionOf, type KubeNode } from '../../../../libs/kube/objects.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { remediationOf, removalsOf } from '../../../../libs/model/queries/removals.js';
import { listOf } from '../../../../libs/util/text.js';
import { selects } from '../../../../libs/views/machine.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { diagnose, type HealthWait, remediatesExternally } from '../../health-check/diagnosis.js';
import type { World } from '../../shell/decision.js';
import { movePoints, restPoints } from './moves.js';
import { point, whileObserving } from './point.js';

export function healingPoints(machine: Machine, world: World): Point[] {
  const { fleet } = world;
  // The points on the mode and on the removal say what happens instead.
  if (whileObserving(fleet).length > 0 || removalsOf(fleet).held[machine.ref.uid]) return [];
  return checksOn(machine, fleet).flatMap((check) => {
    const external = remediatesExternally(check, machine);
    if (external && remediationOf(machine, fleet)) return [];
    const verb = external ? 'remediate' : 'replace';
    const { due, waits } = diagnose(check, world);
    const own = waits.find(({ objects }) => objects.some(({ uid }) => uid === machine.ref.uid));
    const dueAt = due.find((each) => each.machine === machine)?.dueAt;
    const intent = own ? intentOf(own, verb) : dueAt !== undefined && actsAt(verb, dueAt);
    return intent ? point(`MachineHealthCheck ${check.ref.name} ${intent}.`) : [];
  });
}

/** A Node can be ready, and yet have a condition for which a health check deletes its Machine. */
export function conditionPoints(
  machine: Machine,
  node: KubeNode | undefined,
  { fleet, cluster }: World,
): Point[] {
  if (!node || !cluster.fresh) return [];
  const { name } = node.metadata;
  return fleet.healthChecks().flatMap((check) => {
    const { ref, spec } = check;
    const found = spec.unhealthyConditions
      .filter(({ type, status }) => conditionOf(node, type)?.status === status)
      .map(({ type, status }) => `${type}=${status}`);
    if (found.length === 0 || !isOn(check, machine)) return [];
    const text = `Its Node ${name} has ${listOf(found)}, which MachineHealthCheck ${ref.name} counts as unhealthy.`;
    return point(text, { advice: `See \`kubectl describe node ${name}\`.`, cause: 'NodeCondition' });
  });
}

const isOn = (check: HealthCheck, machine: Machine) => !check.deletion && selects(check, machine);

function checksOn(machine: Machine, fleet: Fleet): HealthCheck[] {
  return fleet.healthChecks().filter((check) => isOn(check, machine));
}

const actsAt = (verb: string, time = 0) => `${verb}s it at ${timestamp(time)} if this lasts`;

function intentOf(wait: HealthWait, verb: string): string {
  switch (wait.reason) {
    case 'Timeout':
      return actsAt(verb, wait.until);
    case 'Paused':
      return `would ${verb} it, but is paused`;
    case 'NodesUnknown':
      return `${verb}s nothing while the cluster's Nodes cannot be read`;
    case 'Held':
      return `does not ${verb} it while it cannot be deleted`;
    case 'TooManyUnhealthy': {
      const { expected, healthy, limit } = wait.assessment;
      return `${verb}s nothing while ${expected - healthy} Machines are unhealthy, since maxUnhealthy allows ${limit}`;
    }
  }
}

export function autoscalerPoints(machine: Machine, world: World): Point[] {
  const [{ ref, deletion }, { fleet }] = [machine, world];
  if (deletion) return [];
  const inMoves = movePoints(machine, world);
  if (inMoves.length > 0) return inMoves;
  const { verdict, detail, since = 0 } = autoscalerOf(fleet).verdicts[ref.uid] ?? {};
  switch (verdict) {
    case undefined:
      return [];
    case NodeVerdict.UNNEEDED:
      return [point(`The autoscaler has found its Node unneeded since ${timestamp(since)}: ${detail}.`)];
    case NodeVerdict.DUE:
      return [point(`The autoscaler wants its Node removed: ${detail}.`)];
    case NodeVerdict.REPLACEABLE:
      return [
        point(
          `A cheaper layout has done without its Node since ${timestamp(since)}. The move found then: ${detail}.`,
        ),
        ...restPoints(world),
      ];
    case NodeVerdict.NO_MOVE:
      return [point(`Consolidation keeps its Node: ${detail}.`)];
    case NodeVerdict.CALLED_OFF:
      return [point(`The autoscaler has called off the removal of its Node: ${detail}.`)];
    default:
      return [point(`Its Node is underused, but the autoscaler keeps it: ${detail}.`)];
  }
}
