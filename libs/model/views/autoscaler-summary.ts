import type { AutoscalerEvent } from '../../gen/drover/v1/autoscaler_log.js';
import type { FamilyEvent } from '../events.js';
import type { Summaries } from './summaries.js';

export const AUTOSCALER_SUMMARIES: Summaries<FamilyEvent<AutoscalerEvent>> = {
  scaleUpDecided: () => '',
};
