import type {
  NodeSelectorTerm,
  PersistentVolume,
  Pod,
  StorageClass,
  VolumeClaim,
} from '../kube/scheduling.js';
import { allHold, labelOf } from '../resources/selector.js';
import { NodeLabel } from '../schema/well-known.js';
import type { Host } from './host.js';
import { isChosen, type NodeChoice } from './node-rules.js';
import { namespaceOf } from './pod-terms.js';

export interface Storage {
  claim(namespace: string, name: string): VolumeClaim | undefined;
  volume(name: string): PersistentVolume | undefined;
  storageClass(name: string): StorageClass | undefined;
}

/** Where a pod's volumes can be had. It names few claims, so the pods of a StatefulSet share one. */
export interface VolumeNeeds {
  /** Set if no node will do. */
  impossible?: string;
  /** ReadWriteOncePod claims, as `namespace/name`. */
  exclusiveClaims: string[];
  /** Per bound volume, terms of which one must hold. */
  affinities: NodeSelectorTerm[][];
  /** Per volume that is yet to be made, where it can be. */
  provisioning: NodeChoice[];
  zones: { key: string; values: string[] }[];
}

/** Each label, and the one that a node may have in its place. */
const ZONE_LABELS: Record<string, string> = {
  'failure-domain.beta.kubernetes.io/zone': NodeLabel.zone,
  'failure-domain.beta.kubernetes.io/region': NodeLabel.region,
  [NodeLabel.zone]: NodeLabel.zone,
  [NodeLabel.region]: NodeLabel.region,
};

export function claimNamesOf({ metadata, spec }: Pod): { name: string; ephemeral: boolean }[] {
  return (spec.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) =>
    persistentVolumeClaim || ephemeral
      ? [{ name: persistentVolumeClaim?.claimName ?? `${metadata.name}-${name}`, ephemeral: !!ephemeral }]
      : [],
  );
}

export function volumeNeedsOf(pod: Pod, storage: Storage): VolumeNeeds | undefined {
  const names = claimNamesOf(pod);
  if (names.length === 0) return undefined;
  const needs: VolumeNeeds = { exclusiveClaims: [], affinities: [], provisioning: [], zones: [] };
  for (const { name, ephemeral } of names) {
    const claim = storage.claim(namespaceOf(pod), name);
    if (!claim) return { ...needs, impossible: whyMissing(name, ephemeral) };
    const impossible =
      whyUnusable(claim, ephemeral ? pod : undefined) ?? addClaim(needs, claim, ephemeral, storage);
    if (impossible) return { ...needs, impossible };
    if (!ephemeral && claim.spec.accessModes?.includes('ReadWriteOncePod')) {
      needs.exclusiveClaims.push(`${namespaceOf(pod)}/${name}`);
    }
  }
  return needs;
}

function whyMissing(name: string, ephemeral: boolean): string {
  const claim = `persistentvolumeclaim "${name}"`;
  return ephemeral ? `waiting for ephemeral volume controller to create the ${claim}` : `${claim} not found`;
}

function whyUnusable({ metadata, status }: VolumeClaim, owner: Pod | undefined): string | undefined {
  const claim = `persistentvolumeclaim "${metadata.name}"`;
  if (status?.phase === 'Lost') return `${claim} bound to non-existent persistentvolume`;
  if (metadata.deletionTimestamp) return `${claim} is being deleted`;
  const owners: { uid?: string }[] = metadata.ownerReferences ?? [];
  if (owner && !owners.some(({ uid }) => uid === owner.metadata.uid))
    return `${claim} was not created for the pod`;
  return undefined;
}

/** Returns the reason if the claim can be met on no node. */
function addClaim(
  needs: VolumeNeeds,
  claim: VolumeClaim,
  ephemeral: boolean,
  storage: Storage,
): string | undefined {
  const { annotations = {} } = claim.metadata;
  const { volumeName } = claim.spec;
  if (volumeName && 'pv.kubernetes.io/bind-completed' in annotations) {
    const volume = storage.volume(volumeName);
    if (!volume) return `persistentvolume "${volumeName}" not found`;
    const terms = volume.spec.nodeAffinity?.required?.nodeSelectorTerms;
    if (terms) needs.affinities.push(terms);
    // The scheduler reads zone labels only for a claim that the pod names.
    if (!ephemeral) needs.zones.push(...zonesOf(volume));
    return undefined;
  }
  const storageClass = classOf(claim, storage);
  if (volumeName || storageClass?.volumeBindingMode !== 'WaitForFirstConsumer') {
    return 'pod has unbound immediate PersistentVolumeClaims';
  }
  needs.provisioning.push({ selector: [], terms: provisioningTerms(storageClass) });
  const selected = annotations['volume.kubernetes.io/selected-node'];
  if (selected !== undefined) {
    const matchFields = [{ key: 'metadata.name', operator: 'In', values: [selected] }];
    needs.provisioning.push({ selector: [], terms: [{ matchFields }] });
  }
  return undefined;
}

export function classOf({ metadata, spec }: VolumeClaim, storage: Storage): StorageClass | undefined {
  const name = metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec.storageClassName;
  return name ? storage.storageClass(name) : undefined;
}

function provisioningTerms({ provisioner, allowedTopologies }: StorageClass): NodeSelectorTerm[] | undefined {
  if (provisioner === 'kubernetes.io/no-provisioner') return [];
  if (!allowedTopologies?.length) return undefined;
  return allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  }));
}

function zonesOf({ metadata }: PersistentVolume): VolumeNeeds['zones'] {
  return Object.keys(ZONE_LABELS).flatMap((key) => {
    const values = labelOf(metadata.labels, key)?.split('__');
    return values && !values.includes('') ? [{ key, values }] : [];
  });
}

export function whyNotVolumes(
  { affinities, provisioning, zones }: VolumeNeeds,
  host: Host,
): string | undefined {
  if (!affinities.every((terms) => terms.some((term) => reaches(term, host)))) {
    return "node(s) didn't match PersistentVolume's node affinity";
  }
  if (!provisioning.every((choice) => isChosen(choice, host))) {
    return "node(s) didn't find available persistent volumes to bind";
  }
  return zones.length === 0 || isInZones(zones, host) ? undefined : 'node(s) had no available volume zone';
}

/** For a volume, the scheduler passes over `matchFields`. */
function reaches({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, { labels }: Host): boolean {
  return matchExpressions.length + matchFields.length > 0 && allHold(matchExpressions, labels);
}

function isInZones(zones: VolumeNeeds['zones'], { labels }: Host): boolean {
  return (
    zones.every(({ key, values }) => values.includes(labels[key] ?? labels[ZONE_LABELS[key] ?? key] ?? '')) ||
    Object.keys(ZONE_LABELS).every((key) => labels[key] === undefined)
  );
}
