import type { CloudError } from '../gen/drover/v1/cloud.js';
import type { ResourceSighting } from '../gen/drover/v1/network_actuator.js';
import type { NetworkEvent, TeardownBlocked } from '../gen/drover/v1/network_log.js';
import type { FamilyEvent } from '../model/common/events.js';
import { describeError } from '../model/common/failures.js';
import { describeWait } from '../model/machine/network-wait.js';
import { lastWord } from '../util/enums.js';
import { timestamp } from './metadata.js';
import type { Summaries } from './summaries.js';

const inZones = (zones: string[]) => (zones.length > 0 ? ` in ${zones.join(', ')}` : '');

function failure({ error, retryAt = 0 }: { error?: CloudError | undefined; retryAt?: number }): string {
  return `${error && describeError(error)}${retryAt ? `; next try at ${timestamp(retryAt)}` : ''}`;
}

function sighted({ key, sighting }: { key: string; sighting?: ResourceSighting | undefined }): string {
  const borrowed = sighting?.borrowed ? ', and was there before' : '';
  return `${key}: ${sighting?.id} is ${lastWord(sighting?.state ?? '')}${borrowed}`;
}

export function describeBlock({ machines, count }: TeardownBlocked): string {
  const more = count > machines.length ? ` and ${count - machines.length} more` : '';
  return `nothing is deleted while Machines use the network: ${machines.join(', ')}${more}`;
}

export const NETWORK_SUMMARIES: Summaries<FamilyEvent<NetworkEvent>> = {
  networkPlanned: ({ resources, zones }) => `${resources.length} resources to create${inZones(zones)}`,
  networkPlanFailed: failure,
  networkMoved: ({ accountId }) => `nothing exists yet, so it follows its credentials to ${accountId}`,
  networkReady: ({ zones }) => `ready${inZones(zones)}`,
  networkRetried: () => 'what has failed is tried again',
  teardownBlocked: describeBlock,
  teardownStarted: () => 'no Machine uses the network',
  resourceCreateStarted: ({ key, attempt }) => `${key}: attempt ${attempt}`,
  resourceCreateFailed: (failed) =>
    `${failed.key}: attempt ${failed.attempt} ${failed.unclear ? 'may have worked' : 'was refused'}: ${failure(failed)}`,
  resourceCreated: sighted,
  resourceRead: ({ key, missed }) => `${key}: a complete read${missed ? ' did not show it' : ''}`,
  resourceReadFailed: (failed) => `${failed.key}: ${failure(failed)}`,
  resourceObserved: sighted,
  resourceChosen: ({ key, id }) => `${key}: uses ${id}`,
  resourceSearchStarted: ({ key }) => `${key}: looking for what the restored log may have lost`,
  resourceSearchEnded: ({ key }) => `${key}: nothing more can appear`,
  resourceFailed: (failed) => `${failed.key}: ${failed.id && `${failed.id} failed: `}${failure(failed)}`,
  resourceReplaced: ({ key, retryAt }) => `${key}: another is created from ${timestamp(retryAt)}`,
  resourceDeleteStarted: ({ key, id }) => `${key}: deleting ${id}`,
  resourceDeleteAccepted: ({ key, id }) => `${key}: the cloud is deleting ${id}`,
  resourceDeleteFailed: (failed) => `${failed.key}: ${failed.id} is not deleted yet: ${failure(failed)}`,
  resourceGone: ({ key, id }) => `${key}: ${id} is gone`,
  networkAwaited: describeWait,
  networkWaitEnded: () => 'no longer waits for a Network',
};
