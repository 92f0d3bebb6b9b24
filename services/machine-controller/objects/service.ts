import type { ServiceImplementation } from 'nice-grpc';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { type ObjectsDefinition, WriteMethod } from '../../../libs/gen/drover/v1/objects.js';
import { StatusError } from '../../../libs/kube/status.js';
import { identify } from '../../../libs/resources/identify.js';
import type { Origin, Proposal } from '../../../libs/runtime/store.js';
import { UserError } from '../../../libs/util/errors.js';
import { type Json, textAt } from '../../../libs/util/json.js';
import { refusalsOf } from '../commands/refusals.js';
import { normalize, parseJson, unavailable, unusedRef } from '../commands/requests.js';
import type { CommandPorts } from '../shell/command-ports.js';
import type { World } from '../shell/decision.js';
import { askingForSecrets } from '../shell/secrets.js';
import { decideRemoval, decideRequest } from './decide.js';
import { invalidFor } from './findings.js';

const REASONS: Partial<Record<WriteMethod, string>> = {
  [WriteMethod.CREATE]: 'create',
  [WriteMethod.REPLACE]: 'replace',
  [WriteMethod.MERGE_PATCH]: 'patch',
  [WriteMethod.JSON_PATCH]: 'patch',
  [WriteMethod.APPLY]: 'apply',
};

const MOST_REFUSALS = 20;

/** The writes of the Kubernetes API. */
export function objectsService(ports: CommandPorts): ServiceImplementation<ObjectsDefinition> {
  const { store, newId, upToDate } = ports;

  async function run<Response>(
    ref: ObjectRef,
    origin: Origin,
    dryRun: boolean,
    decide: (world: World) => Proposal & { response: Response },
  ): Promise<Response> {
    return (dryRun ? decide(store.world()) : await store.change(ref, origin, decide)).response;
  }

  function nameFor(target: ObjectRef, body: Json): ObjectRef {
    if (target.name) return { ...target, uid: newId() };
    const identity = identify(body);
    if ('errors' in identity)
      throw invalidFor({ ...target, name: textAt(body, 'metadata', 'name') }, identity.errors);
    return identity.name
      ? { ...target, name: identity.name, uid: newId() }
      : unusedRef(ports, target.kind, target.namespace, identity.generateName);
  }

  return {
    async write(request, { signal }) {
      const reason = REASONS[request.method];
      if (!reason) throw new UserError('this Drover does not know that method');
      const target = normalize(request.object);
      const body = parseJson(request.bodyJson) as Json;
      await upToDate();
      try {
        const fresh = nameFor(target, body);
        const origin = { reason: request.scale ? 'scale' : reason, actor: request.actor, signal };
        return await askingForSecrets(ports.cloud, (hasSecret) =>
          run(fresh, origin, request.dryRun, (world) =>
            decideRequest(request, body, fresh, { ...world, hasSecret }),
          ),
        );
      } catch (error) {
        return refuse(error);
      }
    },

    async remove(request, { signal }) {
      const ref = normalize(request.object);
      if (request.cascade === Cascade.UNRECOGNIZED)
        throw new UserError('this Drover does not know that cascade policy');
      await upToDate();
      const origin = { reason: 'delete', actor: request.actor, signal };
      return run(ref, origin, request.dryRun, (world) => decideRemoval(request, ref, world)).catch(refuse);
    },

    async checkRemovals({ objects, cascade }) {
      await upToDate();
      const { fleet } = store.world();
      const selection = objects.flatMap((ref) => fleet.get(normalize(ref)) ?? []);
      const refusals = refusalsOf(selection, cascade, fleet);
      return {
        refusals: refusals.slice(0, MOST_REFUSALS).map(({ refusal }) => refusal),
        refused: refusals.length,
      };
    },
  };
}

function refuse(error: unknown) {
  return error instanceof StatusError ? { refusal: error.refusal } : unavailable(error);
}
