import type { OversightEvent } from '../../gen/drover/v1/oversight_log.js';
import type { FamilyEvent } from '../events.js';
import type { Summaries } from './summaries.js';

export const OVERSIGHT_SUMMARIES: Summaries<FamilyEvent<OversightEvent>> = {
  observingStarted: () => '',
};
