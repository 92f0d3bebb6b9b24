import { type Point, Severity } from '../../../../libs/gen/drover/v1/advice.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { counted, listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { diagnose, type HealthWait } from '../../health-check/diagnosis.js';
import type { World } from '../../shell/decision.js';
import { outagePoint } from './machine-running.js';
import { type Explanation, explanation, heldByFinalizers, point, whileObserving } from './point.js';

const names = (objects: ObjectRef[]) => listOf(objects.map(({ name }) => name).sort());

export function explainHealthCheck(check: HealthCheck, world: World): Explanation {
  const subject = `MachineHealthCheck ${check.ref.name}`;
  if (check.deletion)
    return explanation(`${subject} is being deleted, and heals nothing.`, heldByFinalizers(check.finalizers));
  const { selected, assessment, due, waits } = diagnose(check, world);
  const points = [
    ...[...groupBy(waits, ({ reason }) => reason).values()].map((alike) => waitPoint(alike, world)),
    ...(due.length > 0
      ? [duePoint(due.map(({ machine }) => machine.ref)), ...whileObserving(world.fleet)]
      : []),
    ...(assessment?.backoffMessage
      ? [point(`${assessment.backoffMessage}.`, { advice: 'See `drover explain machineset NAME` for why.' })]
      : []),
    ...(selected.length === 0 ? [point('Its selector matches no Machine in its namespace.')] : []),
  ];
  const health = assessment
    ? `: ${assessment.healthy} healthy, and at most ${assessment.limit} may not be`
    : '';
  return explanation(`${subject} selects ${counted(selected.length, 'Machine')}${health}.`, points);
}

const duePoint = (machines: ObjectRef[]) =>
  point(`These are due for repair, as \`drover get removals\` shows: ${names(machines)}.`);

function waitPoint([first, ...others]: [HealthWait, ...HealthWait[]], { fleet }: World): Point {
  const alike = [first, ...others];
  const machines = names(alike.flatMap(({ objects }) => objects));
  switch (first.reason) {
    case 'Timeout': {
      const soonest = alike.reduce((least, { until = least }) => Math.min(least, until), Infinity);
      return point(
        `These are repaired if they stay unhealthy, the first at ${timestamp(soonest)}: ${machines}.`,
      );
    }
    case 'Paused':
      return point('It is paused, and repairs nothing.', {
        advice: `Remove its annotation ${Annotation.paused} to resume.`,
      });
    case 'NodesUnknown': {
      const { outage, attached } = fleet.cluster();
      if (outage) return outagePoint(outage);
      return attached
        ? point("It repairs nothing until the cluster's Nodes have been read.")
        : point('It repairs nothing, since no cluster is attached.', {
            advice: 'Start Drover with --kubeconfig.',
          });
    }
    case 'Held':
      return point(`These are unhealthy, but cannot be deleted: ${machines}.`, {
        advice: 'See `drover explain machine NAME` for what holds each.',
      });
    case 'TooManyUnhealthy': {
      const { expected, healthy, limit } = first.assessment;
      const text = `It repairs nothing while ${expected - healthy} Machines are unhealthy or not started, since maxUnhealthy allows ${limit}.`;
      const advice =
        'Look for a cause that they share, such as the network or a zone, or raise maxUnhealthy.';
      // New Machines count as unhealthy too, so every large scale-up passes through this state.
      const wasInService = (ref: ObjectRef) =>
        fleet.machine(ref)?.node?.wasEverReady || fleet.machine(ref)?.failed;
      return point(text, first.objects.some(wasInService) ? { advice, severity: Severity.ERROR } : {});
    }
  }
}
