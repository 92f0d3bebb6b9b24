import type { KubeObject } from '../kube/objects.js';
import type { CsiNode, PersistentVolume, StorageClass, VolumeClaim } from '../kube/scheduling.js';
import { volumeLimitsOf } from './attachments.js';
import type { Surroundings } from './simulation.js';

/** By name, or for a namespaced kind by `<namespace>/<name>`. */
interface Lookup<T> {
  get(key: string): T | undefined;
}

interface Objects {
  namespaces: Lookup<KubeObject>;
  claims: Lookup<VolumeClaim>;
  volumes: Lookup<PersistentVolume>;
  classes: Lookup<StorageClass>;
  csiNodes: Lookup<CsiNode>;
}

export function surroundingsIn({ namespaces, claims, volumes, classes, csiNodes }: Objects): Surroundings {
  return {
    namespaceLabels: (name) => namespaces.get(name)?.metadata.labels,
    claim: (namespace, name) => claims.get(`${namespace}/${name}`),
    volume: (name) => volumes.get(name),
    storageClass: (name) => classes.get(name),
    volumeLimits: (name) => volumeLimitsOf(csiNodes.get(name)),
  };
}
