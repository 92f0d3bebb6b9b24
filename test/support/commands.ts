import { ClientError, Status } from 'nice-grpc';
import { ApplyOutcome, Cascade, ControllerDefinition } from '../../libs/gen/drover/v1/controller.js';
import { readCredential } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { collect } from './collect.js';
import { NAMESPACE } from './manifests.js';

const CLUSTER_SCOPED = new Set(['Infrastructure', 'ClusterAutoscaler']);

const CASCADES = { background: Cascade.BACKGROUND, foreground: Cascade.FOREGROUND, orphan: Cascade.ORPHAN };

const cascadeOf = (given: string) => CASCADES[given as keyof typeof CASCADES] ?? given;
const namespaceOf = (kind: string) => (CLUSTER_SCOPED.has(kind) ? '' : NAMESPACE);
const ref = (kind: string, name: string) => ({ kind, name, namespace: namespaceOf(kind) });

/** The controller's commands, for objects in the default namespace. Kinds are spelled as in manifests. */
export function connectController(address: string, dataDir: string, caFile?: string) {
  const { client: controller, close } = connectGrpc(ControllerDefinition, {
    address,
    caFile,
    token: readCredential(dataDir, 'grpc-token'),
    actor: 'test',
    deadlineMs: 30_000,
    connectMs: 10_000,
  });
  return {
    controller,
    close,

    async apply(...objects: object[]) {
      const responses = [];
      for (const object of objects) {
        const response = await controller.apply({ objectJson: JSON.stringify(object) });
        if (response.outcome === ApplyOutcome.REFUSED) {
          const reasons = response.errors.map(({ path, message }) => `${path.join('.')}: ${message}`);
          throw new Error(`refused: ${reasons.join('; ')}`);
        }
        responses.push(response);
      }
      return responses;
    },

    async get(kind: string, name: string) {
      try {
        return JSON.parse((await controller.get({ object: ref(kind, name) })).objectJson);
      } catch (error) {
        if (error instanceof ClientError && error.code === Status.NOT_FOUND) return undefined;
        throw error;
      }
    },

    async list(kind: string, labelSelector = '') {
      const pages = await collect(
        controller.listObjects({ kind, namespace: namespaceOf(kind), labelSelector }),
      );
      return pages.flatMap(({ objectsJson }) => objectsJson.map((json) => JSON.parse(json)));
    },

    scale: (name: string, replicas: number) =>
      controller.scale({ machineSet: ref('MachineSet', name), replicas }),

    delete: (kind: string, name: string, cascade: Cascade | keyof typeof CASCADES = 'background') =>
      controller.delete({ object: ref(kind, name), cascade: cascadeOf(cascade) }),

    history: (kind: string, name: string) => collect(controller.history({ object: ref(kind, name) })),
  };
}
