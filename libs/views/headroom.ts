import { type HeadroomAssessed, HeadroomPhase } from '../gen/drover/v1/autoscaler_log.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { type Headroom, isWhole } from '../model/headroom/state.js';
import { counted } from '../util/text.js';
import { condition, headerOf, timestamp } from './metadata.js';

const PHASES: Partial<Record<HeadroomPhase, string>> = {
  [HeadroomPhase.ACTIVE]: 'Active',
  [HeadroomPhase.PREPARING]: 'Preparing',
  [HeadroomPhase.IDLE]: 'Idle',
};

/** The Headroom as Kubernetes clients see it. */
export function headroomView(fleet: Fleet, headroom: Headroom) {
  const { ref, spec, assessment, transitionAt } = headroom;
  const status = assessment && statusOf(assessment, transitionAt);
  return { ...headerOf(headroom, fleet.sequenceOf(ref)), spec, status };
}

function statusOf(assessment: HeadroomAssessed, transitionAt: number) {
  const { generation, phase, wanted, ready, upcoming, unknown, nextChange } = assessment;
  const truth = unknown ? 'Unknown' : isWhole(assessment) ? 'True' : 'False';
  const detail = { reason: reasonOf(assessment), message: describeRoom(assessment) };
  return {
    conditions: [condition('Ready', truth, transitionAt, detail)],
    nextWindowChange: nextChange > 0 ? timestamp(nextChange) : undefined,
    observedGeneration: generation,
    phase: PHASES[phase],
    readyPods: unknown ? undefined : ready,
    upcomingPods: unknown ? undefined : upcoming,
    wantedPods: wanted,
  };
}

function reasonOf(assessment: HeadroomAssessed): string {
  if (assessment.unknown) return 'NotAutoscaling';
  if (assessment.phase === HeadroomPhase.IDLE) return 'OutsideWindow';
  if (isWhole(assessment)) return 'RoomReady';
  return assessment.hindrance ? 'CannotGrow' : 'NodesUpcoming';
}

export function describeRoom(assessment: HeadroomAssessed): string {
  const { phase, wanted, ready, upcoming, unknown, hindrance, startsFrom } = assessment;
  if (unknown) return `no room is kept or counted: ${hindrance}`;
  if (phase === HeadroomPhase.IDLE) return `no room is kept before ${timestamp(startsFrom)}`;
  return [
    `room for ${ready} of ${counted(wanted, 'pod')} is ready`,
    ...(upcoming > 0 ? [`room for ${upcoming} is on its way`] : []),
    ...(hindrance ? [`no set can grow for the rest: ${hindrance}`] : []),
  ].join('; ');
}
