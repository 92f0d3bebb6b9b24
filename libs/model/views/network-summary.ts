import type { NetworkEvent } from '../../gen/drover/v1/network_log.js';
import type { FamilyEvent } from '../events.js';
import type { Summaries } from './summaries.js';

export const NETWORK_SUMMARIES: Summaries<FamilyEvent<NetworkEvent>> = {
  networkPlanned: () => '',
};
