// Puts the fit check's random worlds into a real cluster, doing the work of the controllers that are off.
import type { KubeApi } from '../../libs/kube/api.js';
import { OVERHEAD } from '../../libs/scheduler/random-rules.fixture.js';
import { CLASSES } from '../../libs/scheduler/random-storage.fixture.js';

const SIZE = { storage: '1Gi' };
const CLAIM_SPEC = { accessModes: ['ReadWriteOnce'], resources: { requests: SIZE } };

/** A resource that only this node has. A pod that asks for it has one candidate, and the same topology as before. */
const pinTo = (nodeName: string) => `pin.example.com/${nodeName}`;

export const podPath = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

export function create(api: KubeApi, path: string, object) {
  const { name, labels, annotations, ownerReferences } = object.metadata;
  return api.request('POST', path, {
    body: { ...object, metadata: { name, labels, annotations, ownerReferences } },
  });
}

export async function createNode(api: KubeApi, node) {
  await create(api, '/api/v1/nodes', node);
  // Admission has added the not-ready taint.
  await api.request('PATCH', `/api/v1/nodes/${node.metadata.name}`, {
    body: { spec: { taints: node.spec.taints } },
  });
}

export async function createClasses(api: KubeApi) {
  await create(api, '/apis/node.k8s.io/v1/runtimeclasses', {
    metadata: { name: 'sandbox' },
    handler: 'sandbox',
    overhead: { podFixed: OVERHEAD },
  });
  await Promise.all(CLASSES.map((each) => create(api, '/apis/storage.k8s.io/v1/storageclasses', each)));
}

/** The probes are held back by a scheduling gate. */
export async function createWorld(api: KubeApi, world) {
  for (const namespace of world.namespaces) {
    await create(api, '/api/v1/namespaces', namespace);
    await create(api, `/api/v1/namespaces/${namespace.metadata.name}/serviceaccounts`, {
      metadata: { name: 'default' },
    });
  }
  const uids = new Map();
  await Promise.all([
    ...world.nodes.map((node) => {
      const allocatable = { ...node.status.allocatable, [pinTo(node.metadata.name)]: '1000' };
      return createNode(api, { ...node, status: { allocatable, capacity: allocatable } });
    }),
    ...world.csiNodes.map((csiNode) => create(api, '/apis/storage.k8s.io/v1/csinodes', csiNode)),
    ...world.residents.map((pod) => createResident(api, pod)),
    ...world.probes.map(async ({ pod, nodeName }) => {
      const pin = { name: 'pin', resources: { limits: { [pinTo(nodeName)]: '1' } } };
      const containers = [...pod.spec.containers, pin];
      const spec = { ...pod.spec, containers, schedulingGates: [{ name: 'example.com/turn' }] };
      uids.set(pod.metadata.name, (await createPod(api, { ...pod, spec })).metadata.uid);
    }),
    ...world.volumes.map(({ metadata, spec }) =>
      create(api, '/api/v1/persistentvolumes', {
        metadata,
        spec: {
          ...spec,
          capacity: SIZE,
          accessModes: ['ReadWriteOnce'],
          storageClassName: 'taken',
        },
      }),
    ),
  ]);
  await Promise.all(
    world.claims.map(({ metadata, spec }) =>
      create(api, `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims`, {
        metadata: {
          ...metadata,
          ownerReferences: metadata.ownerReferences?.map((owner) => ({
            ...owner,
            uid: uids.get(owner.name),
          })),
        },
        spec: { ...CLAIM_SPEC, ...spec },
      }),
    ),
  );
}

function createPod(api: KubeApi, { metadata, spec }) {
  const withImage = (container) => ({ ...container, image: 'none' });
  return create(api, `/api/v1/namespaces/${metadata.namespace}/pods`, {
    metadata,
    spec: {
      ...spec,
      containers: spec.containers.map(withImage),
      initContainers: spec.initContainers?.map(withImage),
      runtimeClassName: spec.overhead && 'sandbox',
      volumes: spec.volumes?.map((volume) =>
        volume.ephemeral ? { ...volume, ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } } } : volume,
      ),
    },
  });
}

async function createResident(api: KubeApi, pod) {
  await createPod(api, pod);
  const { phase, containerStatuses } = pod.status;
  if (phase !== 'Running' || containerStatuses) {
    await api.request('PATCH', `${podPath(pod)}/status`, { body: { status: pod.status } });
  }
  // With no kubelet to finish it, the pod stays terminating.
  if (pod.metadata.deletionTimestamp) await api.request('DELETE', podPath(pod));
}
