// What the health checks and the autoscaler mean to do with a Machine.

import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { NodeVerdict, RemovalStage } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { conditionOf } from '../../../../libs/kube/objects.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { isObserveOnly } from '../../../../libs/model/fleet/mode.js';
import { type HealthCheck, isRestricted } from '../../../../libs/model/health-check/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { holdOn } from '../../../../libs/model/queries/holds.js';
import { mayBeRemediated } from '../../../../libs/model/queries/ownership.js';
import { matches } from '../../../../libs/resources/selector.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { lastWord } from '../../../../libs/util/enums.js';
import { listOf } from '../../../../libs/util/text.js';
import { labelsOf } from '../../../../libs/views/machine.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { backoffOf } from '../../health-check/backoff.js';
import { judge } from '../../health-check/verdict.js';
import { nodeOf } from '../../node/link.js';
import type { World } from '../../shell/decision.js';
import { point } from './point.js';

export function healingPoints(machine: Machine, world: World): Point[] {
  const { fleet, cluster } = world;
  if (!cluster.fresh || isObserveOnly(fleet) || !mayBeRemediated(machine, fleet)) return [];
  return checksOn(machine, fleet).flatMap((check) => {
    const { due } = judge(machine, check, world);
    if (!due) return [];
    if (holdOn(machine, fleet))
      return point(`MachineHealthCheck ${check.ref.name} does not replace it while it cannot be deleted.`);
    const at = Math.max(due.at, machine.createdAt) + backoffOf(machine, check, fleet);
    return point(`MachineHealthCheck ${check.ref.name} ${intentOf(check, at)}.`);
  });
}

/** A Node can be ready, and yet have a condition for which a health check deletes its Machine. */
export function conditionPoints(machine: Machine, world: World): Point[] {
  const node = world.cluster.fresh ? nodeOf(machine, world) : undefined;
  if (!node) return [];
  const { name } = node.metadata;
  return checksOn(machine, world.fleet).flatMap(({ ref, spec }) => {
    const found = spec.unhealthyConditions
      .filter(({ type, status }) => conditionOf(node, type)?.status === status)
      .map(({ type, status }) => `${type}=${status}`);
    if (found.length === 0) return [];
    const text = `Its Node ${name} has ${listOf(found)}, which MachineHealthCheck ${ref.name} counts as unhealthy.`;
    return point(text, { advice: `See \`kubectl describe node ${name}\`.` });
  });
}

function checksOn(machine: Machine, fleet: Fleet): HealthCheck[] {
  return fleet
    .healthChecks()
    .filter(({ ref, deletion }) => !deletion && ref.namespace === machine.ref.namespace)
    .filter(({ spec }) => matches(spec.selector, labelsOf(machine)));
}

function intentOf({ annotations, assessment }: HealthCheck, at: number): string {
  if (Object.hasOwn(annotations, Annotation.paused)) return 'would replace it, but is paused';
  if (!assessment || !isRestricted(assessment)) return `replaces it at ${timestamp(at)} if this lasts`;
  const { expected, healthy, limit } = assessment;
  return `replaces nothing while ${expected - healthy} Machines are unhealthy, since maxUnhealthy allows ${limit}`;
}

export function autoscalerPoints({ ref, deletion }: Machine, { fleet }: World): Point[] {
  if (deletion) return [];
  const { removals, verdicts } = autoscalerOf(fleet);
  const [removal, verdict] = [removals[ref.uid], verdicts[ref.uid]];
  if (removal?.stage === RemovalStage.CALLED_OFF)
    return [point(`The autoscaler has called off the removal of its Node: ${removal.detail}.`)];
  if (removal)
    return [point(`The autoscaler is removing its Node (${lastWord(removal.stage)}): ${removal.detail}.`)];
  if (!verdict) return [];
  return verdict.verdict === NodeVerdict.UNNEEDED
    ? [
        point(
          `The autoscaler has found its Node unneeded since ${timestamp(verdict.since)}: ${verdict.detail}.`,
        ),
      ]
    : [point(`Its Node is underused, but the autoscaler keeps it: ${verdict.detail}.`)];
}
