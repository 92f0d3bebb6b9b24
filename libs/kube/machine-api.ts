// The Machine API that a cluster may serve of its own, as OpenShift does.
import { KINDS } from '../resources/kinds.js';
import { MACHINE_FINALIZER } from '../schema/well-known.js';
import { type KubeApi, tolerate } from './api.js';

const { apiVersion, group } = KINDS.Machine;

export const MACHINE_API_SERVICE = `${apiVersion.slice(group.length + 1)}.${group}`;

/** False also where the group is Drover's, whether aggregated or reached directly. */
export async function servesOwnMachines(api: KubeApi): Promise<boolean> {
  // Discovery alone cannot tell while an aggregated server is down.
  const registered = await api
    .request<{ spec: { service?: object } }>(
      'GET',
      `/apis/apiregistration.k8s.io/v1/apiservices/${MACHINE_API_SERVICE}`,
    )
    .catch(tolerate(403, 404));
  if (registered?.spec.service) return false;
  const served = await api
    .request<{ resources: { name: string; storageVersionHash?: string }[] }>('GET', `/apis/${apiVersion}`)
    .catch(tolerate(404));
  // Only what the cluster itself stores has a storage version.
  return served?.resources.some((each) => each.name === 'machines' && each.storageVersionHash) ?? false;
}

/** The Machine API does nothing more for a deleting Machine that has lost its finalizer. */
export function isLetGo({ metadata }: { metadata: { deletionTimestamp?: string; finalizers?: string[] } }) {
  return metadata.deletionTimestamp !== undefined && !metadata.finalizers?.includes(MACHINE_FINALIZER);
}
