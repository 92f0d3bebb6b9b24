import type { PersistentVolume, StorageClass, Volume, VolumeClaim } from '../kube/scheduling.js';
import type { Dice } from './dice.fixture.js';
import { meta, ZONE } from './objects.fixture.js';

export const ZONES = ['a', 'b', 'c'];
export const OLD_ZONE = 'failure-domain.beta.kubernetes.io/zone';

export type StorageKind = 'affinity' | 'zone' | 'delayed' | 'odd';

export const DRIVER = 'disk.example.com';
/** It has taken over the volumes that were made before CSI. */
export const EBS = 'ebs.csi.aws.com';

const WAITING = { provisioner: DRIVER, volumeBindingMode: 'WaitForFirstConsumer' };
const inZones = (...values: string[]) => ({ matchLabelExpressions: [{ key: ZONE, values }] });

export const CLASSES: StorageClass[] = [
  { metadata: meta('anywhere'), ...WAITING },
  { metadata: meta('only-a'), ...WAITING, allowedTopologies: [inZones('a')] },
  { metadata: meta('b-or-c'), ...WAITING, allowedTopologies: [inZones('b'), inZones('c', 'd')] },
  { metadata: meta('local'), ...WAITING, provisioner: 'kubernetes.io/no-provisioner' },
  { metadata: meta('immediate'), ...WAITING, volumeBindingMode: 'Immediate' },
];

/** Makes a volume for each pod that asks, with the claim and the PersistentVolume behind it. */
export class RandomStorage {
  readonly claims: VolumeClaim[] = [];
  readonly volumes: PersistentVolume[] = [];

  constructor(
    private readonly dice: Dice,
    private readonly nodeNames: string[],
  ) {}

  volumeFor(podName: string, namespace: string, kind: StorageKind): Volume {
    const { dice } = this;
    if (kind === 'odd' && dice.chance(50)) return this.exclusiveVolume(namespace);
    const name = `${podName}-data`;
    const ephemeral = dice.chance(25);
    const owner = { apiVersion: 'v1', kind: 'Pod', name: podName, uid: `uid-${podName}`, controller: true };
    const claim: VolumeClaim = {
      metadata: { ...meta(name, namespace), ownerReferences: ephemeral ? [owner] : undefined },
      spec: { accessModes: ['ReadWriteOnce'] },
    };
    const oddity = kind === 'odd' ? dice.pick(['missing', 'unbound', 'half bound', 'no volume']) : undefined;
    if (kind === 'delayed') {
      claim.spec.storageClassName = dice.pick(['anywhere', 'only-a', 'only-a', 'b-or-c', 'b-or-c', 'local']);
    } else if (oddity === 'unbound') {
      claim.spec.storageClassName = dice.pick(['immediate', 'unknown', '']);
    } else {
      this.bind(claim, kind, oddity !== 'no volume');
      if (oddity === 'half bound') claim.metadata.annotations = {};
    }
    if (oddity !== 'missing') this.claims.push(claim);
    return {
      name: 'data',
      ...(ephemeral ? { ephemeral: {} } : { persistentVolumeClaim: { claimName: name } }),
    };
  }

  /** Volumes that any node can reach: the pod's own, or one that others have too. */
  attachedTo(podName: string, namespace: string): Volume[] {
    const { dice } = this;
    return dice.several(3, (index) => {
      const kind = dice.pick(['own', 'own', 'shared', 'shared', 'in-tree', 'inline', 'other driver']);
      const claimName = kind === 'shared' ? `${namespace}-shared-${index}` : `${podName}-disk-${index}`;
      const name = `disk-${index}`;
      const inTree = { awsElasticBlockStore: { volumeID: `vol-${Buffer.from(claimName).toString('hex')}` } };
      if (kind === 'inline') return { name, ...inTree };
      if (!this.claims.some(({ metadata }) => metadata.name === claimName)) {
        const claim = { metadata: meta(claimName, namespace), spec: { accessModes: ['ReadWriteOnce'] } };
        const csi = {
          driver: kind === 'other driver' ? 'files.example.com' : DRIVER,
          volumeHandle: claimName,
        };
        this.bind(claim, 'odd', false);
        this.claims.push(claim);
        this.volumes.push({
          metadata: meta(claimName),
          spec: kind === 'in-tree' ? { csi: undefined, ...inTree } : { csi },
        });
      }
      return { name, persistentVolumeClaim: { claimName } };
    });
  }

  private exclusiveVolume(namespace: string): Volume {
    const name = `${namespace}-exclusive`;
    if (!this.claims.some(({ metadata }) => metadata.name === name)) {
      const claim = { metadata: meta(name, namespace), spec: { accessModes: ['ReadWriteOncePod'] } };
      this.bind(claim, 'odd', true);
      this.claims.push(claim);
    }
    return { name: 'data', persistentVolumeClaim: { claimName: name } };
  }

  private bind(claim: VolumeClaim, kind: StorageKind, exists: boolean): void {
    const { dice } = this;
    const { name } = claim.metadata;
    claim.spec.volumeName = name;
    claim.metadata.annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
    const labels = { [dice.pick([ZONE, ZONE, OLD_ZONE])]: dice.pick([...ZONES, 'a__c']) };
    const nodeSelectorTerms = dice.several(2, () => ({
      matchExpressions: [{ key: ZONE, operator: 'In', values: [dice.pick(ZONES)] }],
      matchFields: dice.maybe(20, [
        { key: 'metadata.name', operator: 'In', values: [dice.pick(this.nodeNames)] },
      ]),
    }));
    if (!exists) return;
    this.volumes.push({
      metadata: { ...meta(name), labels: kind === 'zone' ? labels : undefined },
      spec: {
        csi: { driver: DRIVER, volumeHandle: name },
        ...(kind === 'affinity' && { nodeAffinity: { required: { nodeSelectorTerms } } }),
      },
    });
  }
}
