// What decides where a pod runs, and the simulation cannot judge.
import type { Pod } from '../kube/scheduling.js';
import { namespaceOf } from './pod-terms.js';
import { claimNamesOf, classOf, type Storage } from './volumes.js';

const DEFAULT_SCHEDULER = 'default-scheduler';

/** Why a fit in the simulation does not show that the pod's replacement would run. Follows the pod's name. */
export function blindSpotOf(
  pod: Pod,
  storage: Storage,
  tracksCapacity: (driver: string) => boolean,
): string | undefined {
  const { schedulerName, resourceClaims: [deviceClaim] = [] } = pod.spec;
  if (schedulerName && schedulerName !== DEFAULT_SCHEDULER)
    return `is placed by another scheduler, ${schedulerName}`;
  if (deviceClaim) return `has the resource claim ${deviceClaim.name}`;
  for (const { name, ephemeral } of claimNamesOf(pod)) {
    const claim = storage.claim(namespaceOf(pod), name);
    // A volume that exists and outlives the pod needs no more capacity.
    if (!claim || (claim.spec.volumeName && !ephemeral)) continue;
    const { provisioner = '', volumeBindingMode } = classOf(claim, storage) ?? {};
    if (volumeBindingMode === 'WaitForFirstConsumer' && tracksCapacity(provisioner))
      return `needs storage capacity from ${provisioner} for a new volume`;
  }
  return undefined;
}
