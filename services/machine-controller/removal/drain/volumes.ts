// Which attached volumes a drain waits for.
import { apiPath, type KubeApi, tolerate } from '../../../../libs/kube/api.js';
import { isReady, type KubeNode } from '../../../../libs/kube/objects.js';
import type { Pod, VolumeClaim } from '../../../../libs/kube/scheduling.js';
import { claimNamesOf } from '../../../../libs/scheduler/volumes.js';

interface VolumeSource {
  csi?: { volumeHandle?: string };
  awsElasticBlockStore?: { volumeID: string };
  azureDisk?: { diskURI: string };
}

/** All but those of the pods that stay, which never detach. So one whose pod has just gone is waited for too. */
export async function volumesToDetach(api: KubeApi, node: KubeNode, staying: Pod[]): Promise<string[]> {
  const attached = (node.status.volumesAttached ?? []).map(({ name }) => name);
  // Only a live kubelet can unmount.
  if (attached.length === 0 || !isReady(node)) return [];
  const sources = await Promise.all(staying.map((pod) => sourcesOf(api, pod)));
  const kept = sources.flat().flatMap((source) => idOf(source) ?? []);
  // The name is PLUGIN/ID, or for CSI PLUGIN/DRIVER^ID.
  const isKept = (name: string) => kept.some((id) => name.endsWith(`^${id}`) || name.endsWith(`/${id}`));
  return attached.filter((name) => !isKept(name));
}

/** A volume that cannot be looked up is waited for. */
async function sourcesOf(api: KubeApi, pod: Pod): Promise<VolumeSource[]> {
  const read = <T>(path: string) => api.request<T>('GET', path).catch(tolerate(403, 404));
  const { namespace = '' } = pod.metadata;
  const claimed = await Promise.all(
    claimNamesOf(pod).map(async ({ name }) => {
      const claim = await read<VolumeClaim>(
        apiPath`/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`,
      );
      const volume = claim?.spec.volumeName;
      return volume ? read<{ spec: VolumeSource }>(apiPath`/api/v1/persistentvolumes/${volume}`) : undefined;
    }),
  );
  return [...((pod.spec.volumes ?? []) as VolumeSource[]), ...claimed.flatMap((each) => each?.spec ?? [])];
}

function idOf({ csi, awsElasticBlockStore, azureDisk }: VolumeSource): string | undefined {
  return csi?.volumeHandle ?? awsElasticBlockStore?.volumeID.split('/').at(-1) ?? azureDisk?.diskURI;
}
