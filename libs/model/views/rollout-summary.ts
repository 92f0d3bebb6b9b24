import type { RolloutEvent } from '../../gen/drover/v1/rollout_log.js';
import type { FamilyEvent } from '../events.js';
import type { Summaries } from './summaries.js';

export const ROLLOUT_SUMMARIES: Summaries<FamilyEvent<RolloutEvent>> = {
  rolloutStarted: () => '',
};
