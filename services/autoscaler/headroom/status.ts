// Keeps each Headroom's status in step with what a decision found.

import { HeadroomAssessed } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { DecisionBuilder } from '../decision.js';
import type { Wanted } from './wanted.js';

export type Finding = Partial<
  Pick<HeadroomAssessed, 'ready' | 'upcoming' | 'unknown' | 'hindrance' | 'obstacles'>
>;

export function reportHeadroom(
  { headroom, phase, pods, nextChange, startsFrom }: Wanted,
  finding: Finding,
  decision: DecisionBuilder,
): void {
  const { generation, ref } = headroom;
  const assessment = HeadroomAssessed.create({
    generation,
    phase,
    wanted: pods,
    nextChange,
    startsFrom,
    ...finding,
  });
  if (!jsonEqual(assessment, headroom.assessment))
    decision.act({ type: 'reportHeadroom', headroom: ref, assessment });
}
