// The volumes that count against a node's limit for their CSI driver.
import type { CsiNode, Pod } from '../kube/scheduling.js';
import { CLOUDS } from '../providers/clouds.js';
import { textAt } from '../util/json.js';
import { addCount, obtain } from './memo.js';
import { namespaceOf } from './pod-terms.js';
import { claimNamesOf, classOf, type Storage } from './volumes.js';

/** How many volumes a node can attach, by driver. A driver that is not named has no limit. */
export type VolumeLimits = Record<string, number>;

export interface Attachment {
  driver: string;
  id: string;
}

/** A volume that no other pod uses needs no id, so the pods of a StatefulSet want the same. */
export type WantedAttachment = Pick<Attachment, 'driver'> & Partial<Attachment>;

/** Volumes that were made before CSI count against the driver that has taken them over. */
const IN_TREE = Object.values(CLOUDS).map(({ machine }) => machine.inTreeDisks);
const NONE: readonly never[] = [];

export function volumeLimitsOf(csiNode: CsiNode | undefined): VolumeLimits {
  const limits: VolumeLimits = {};
  for (const { name, allocatable } of csiNode?.spec.drivers ?? NONE) {
    if (allocatable?.count !== undefined) limits[name] = allocatable.count;
  }
  return limits;
}

/** For a PersistentVolume's spec, or a volume in a pod's. */
export function inTreeDiskOf(source: object): Attachment | undefined {
  for (const { driver, field, idField } of IN_TREE) {
    const id = field in source && textAt(source, field, idField);
    if (id) return { driver, id };
  }
  return undefined;
}

export function attachmentsOf(pod: Pod, storage: Storage): readonly Attachment[] {
  if (!pod.spec.volumes?.length) return NONE;
  const all = [
    ...claimNamesOf(pod).map(({ name }) => attachmentOfClaim(namespaceOf(pod), name, storage)),
    ...pod.spec.volumes.map(inTreeDiskOf),
  ].filter((each) => each !== undefined);
  return [...new Map(all.map((each) => [keyOf(each), each])).values()];
}

const keyOf = ({ driver, id }: Attachment) => `${driver}/${id}`;

function attachmentOfClaim(namespace: string, name: string, storage: Storage): Attachment | undefined {
  const claim = storage.claim(namespace, name);
  const volume = claim?.spec.volumeName ? storage.volume(claim.spec.volumeName) : undefined;
  if (volume) {
    const { csi } = volume.spec;
    return csi ? { driver: csi.driver, id: csi.volumeHandle } : inTreeDiskOf(volume.spec);
  }
  const provisioner = claim && classOf(claim, storage)?.provisioner;
  if (!provisioner) return undefined;
  const driver = IN_TREE.find((each) => each.provisioner === provisioner)?.driver ?? provisioner;
  return { driver, id: `claim/${namespace}/${name}` };
}

/** Which volumes more than one of the pods seen so far use. */
export class SharedVolumes {
  private readonly firstUsers = new Map<string, Pod>();
  private readonly shared = new Set<string>();

  /** Grows whenever `wantedOf` may have a new answer. */
  get size(): number {
    return this.shared.size;
  }

  note(pod: Pod, attachments: readonly Attachment[]): void {
    for (const key of attachments.map(keyOf)) {
      if (obtain(this.firstUsers, key, () => pod) !== pod) this.shared.add(key);
    }
  }

  wantedOf(attachments: readonly Attachment[]): WantedAttachment[] {
    return attachments.map((each) => (this.shared.has(keyOf(each)) ? each : { driver: each.driver }));
  }
}

/** The volumes on one node. One that several pods use counts once. */
export class AttachedVolumes {
  private readonly users = new Map<string, Map<string, number>>();

  constructor(private readonly limits: VolumeLimits) {}

  add(attachments: readonly Attachment[], change: number): void {
    for (const { driver, id } of attachments) {
      addCount(
        obtain(this.users, driver, () => new Map<string, number>()),
        id,
        change,
      );
    }
  }

  roomFor(driver: string): number {
    return (this.limits[driver] ?? Number.POSITIVE_INFINITY) - (this.users.get(driver)?.size ?? 0);
  }

  hasRoomFor(wanted: readonly WantedAttachment[]): boolean {
    const added = wanted.filter(({ driver, id }) => id === undefined || !this.users.get(driver)?.has(id));
    return added.every(({ driver }) => {
      const count =
        (this.users.get(driver)?.size ?? 0) + added.filter((each) => each.driver === driver).length;
      return count <= (this.limits[driver] ?? count);
    });
  }
}
