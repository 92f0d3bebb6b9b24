import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { type HeadroomAssessed, HeadroomPhase } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { type Headroom, isWhole } from '../../../../libs/model/headroom/state.js';
import { describeRoom } from '../../../../libs/views/headroom.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import type { World } from '../../shell/decision.js';
import {
  CHECK_THE_AUTOSCALER,
  grownPoints,
  hopefulPoints,
  obstaclePoints,
  TURN_AUTOSCALING_ON,
} from './growth.js';
import { problemPoints } from './machine-set.js';
import { type Explanation, explanation, heldByFinalizers, point, whileObserving } from './point.js';

export function explainHeadroom(headroom: Headroom, world: World): Explanation {
  const { ref, assessment, deletion, generation } = headroom;
  const subject = `Headroom ${ref.name}`;
  if (deletion)
    return explanation(
      `${subject} is being deleted, and keeps no room.`,
      heldByFinalizers(headroom.finalizers),
    );
  if (world.fleet.count('ClusterAutoscaler') === 0) {
    const off = point('Autoscaling is off, since there is no ClusterAutoscaler.', {
      advice: TURN_AUTOSCALING_ON,
    });
    return explanation(`${subject} keeps no room.`, [off]);
  }
  if (assessment?.generation !== generation) {
    const unseen = point('The autoscaler has not counted its room yet.', { advice: CHECK_THE_AUTOSCALER });
    return explanation(`${subject} is new, or has changed.`, [unseen]);
  }
  const whole = isWhole(assessment);
  const points = [...windowPoints(assessment), ...(whole ? [] : shortagePoints(headroom, assessment, world))];
  return explanation(
    `${subject}: ${describeRoom({ ...assessment, ...(!assessment.unknown && { hindrance: '' }) })}.`,
    points,
    whole,
  );
}

function windowPoints({ phase, nextChange }: HeadroomAssessed): Point[] {
  const verb = phase === HeadroomPhase.ACTIVE ? 'closes' : 'opens';
  return nextChange > 0 ? [point(`Its window ${verb} at ${timestamp(nextChange)}.`)] : [];
}

function shortagePoints(
  { ref }: Headroom,
  { upcoming, hindrance, obstacles }: HeadroomAssessed,
  world: World,
): Point[] {
  const grown = grownPoints(`${ref.namespace}/${ref.kind}/${ref.name}`, 'it', world);
  return [
    ...whileObserving(world.fleet),
    ...(obstacles.length > 0 ? obstaclePoints('the rest', hindrance, obstacles, world) : []),
    ...(upcoming > 0 && grown.length === 0 ? hopefulPoints(world) : grown),
    ...problemPoints(world.fleet),
  ];
}
