// The two parties to a move, behind one interface.

import { Cascade } from '../../libs/gen/drover/v1/controller.js';
import { DoctorDefinition, type Examined, type Location } from '../../libs/gen/drover/v1/doctor.js';
import { ObjectsDefinition, type Refusal, WriteMethod } from '../../libs/gen/drover/v1/objects.js';
import { apiPath, type KubeApi, KubeError, tolerate } from '../../libs/kube/api.js';
import { listAll } from '../../libs/kube/informer.js';
import type { KubeObject } from '../../libs/kube/objects.js';
import { KINDS, type KindName } from '../../libs/resources/kinds.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { CHECKS_MS } from '../advice/checks.js';
import { listObjects, osUser, withController, withService } from '../client/controller.js';
import type { GlobalOptions } from '../options.js';
import type { Item } from './objects.js';

/** The object has changed since it was read. The step is decided again. */
export class Outdated extends Error {}

export interface Side {
  list(kind: KindName): Promise<Item[]>;
  create(item: Item): Promise<void>;
  /** A JSON merge patch. */
  patch(item: Item, patch: { metadata?: object; spec?: object }): Promise<void>;
  /** In the cluster a set's Machines stay. In Drover they go with it. */
  delete(item: Item): Promise<void>;
}

/** Each write holds only while the object is as it was read. */
export interface ClusterSide extends Side {
  uid(): Promise<string>;
  may(verb: string, kind: KindName): Promise<boolean>;
  /** Why the cluster would refuse to create it. */
  objectionTo(item: Item): Promise<string | undefined>;
}

export interface DroverSide extends Side {
  replaceSpec(item: Item, spec: Item['spec']): Promise<void>;
  examine(items: Item[]): Promise<Examined[]>;
  /** By the Machine's name. */
  locate(machines: Item[]): Promise<Map<string, Location>>;
}

const titleOf = ({ kind, metadata }: Item) => `${kind} ${metadata.name}`;

export function clusterSide(api: KubeApi, namespace: string): ClusterSide {
  const collection = (kind: KindName) => {
    const { apiVersion, namespaced, plural } = KINDS[kind];
    return `/apis/${apiVersion}${namespaced ? apiPath`/namespaces/${namespace}` : ''}/${plural}`;
  };
  const pathOf = ({ kind, metadata }: Item) => collection(kind) + apiPath`/${metadata.name}`;
  const asRead = ({ metadata: { uid, resourceVersion } }: Item) => ({ uid, resourceVersion });
  const failure = (what: string) => (error: unknown) => {
    throw new UserError(`cannot ${what} in the cluster: ${messageOf(error)}`);
  };
  const write = async (verb: string, item: Item, request: Promise<unknown>, outdated = [404, 409]) => {
    await request.catch((error: unknown) => {
      if (error instanceof KubeError && outdated.includes(error.code)) throw new Outdated(error.message);
      failure(`${verb} ${titleOf(item)}`)(error);
    });
  };
  return {
    async list(kind) {
      const list = await listAll<Item>(api, collection(kind))
        .catch(tolerate(...(kind === 'Machine' || kind === 'MachineSet' ? [] : [404])))
        .catch(failure(`list ${KINDS[kind].plural}`));
      const { onlyName } = KINDS[kind];
      return (list?.items ?? [])
        .filter(({ metadata }) => !onlyName || metadata.name === onlyName)
        .map((item) => ({ ...item, kind, spec: item.spec ?? {} }));
    },
    create: (item) =>
      write('create', item, api.request('POST', collection(item.kind), { body: item }), [409]),
    patch(item, patch) {
      const body = { ...patch, metadata: { ...patch.metadata, ...asRead(item) } };
      return write('change', item, api.request('PATCH', pathOf(item), { body }));
    },
    delete(item) {
      const propagationPolicy = item.kind === 'MachineSet' ? 'Orphan' : 'Background';
      const body = { propagationPolicy, preconditions: asRead(item) };
      return write('delete', item, api.request('DELETE', pathOf(item), { body }));
    },
    uid: () =>
      api
        .request<KubeObject>('GET', '/api/v1/namespaces/kube-system')
        .then(({ metadata }) => metadata.uid, failure('read the namespace kube-system')),
    may(verb, kind) {
      const { group, plural: resource } = KINDS[kind];
      const body = { spec: { resourceAttributes: { verb, group, resource, namespace } } };
      return api
        .request<{ status: { allowed: boolean } }>(
          'POST',
          '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          { body },
        )
        .then(({ status }) => status.allowed, failure('review your rights'));
    },
    objectionTo: (item) =>
      api.request('POST', collection(item.kind), { body: item, query: { dryRun: 'All' } }).then(
        () => undefined,
        (error: unknown) => `the cluster would refuse ${titleOf(item)}: ${messageOf(error)}`,
      ),
  };
}

export function withDroverSide(
  options: GlobalOptions,
  namespace: string,
  work: (drover: DroverSide) => Promise<void>,
): Promise<void> {
  const scopeOf = (kind: KindName) => ({ kind, namespace: KINDS[kind].namespaced ? namespace : '' });
  const refOf = ({ kind, metadata: { name, uid = '' } }: Item) => ({ ...scopeOf(kind), name, uid });
  const accept = (item: Item, { refusal }: { refusal?: Refusal }) => {
    if (!refusal) return;
    if (['Conflict', 'NotFound', 'AlreadyExists'].includes(refusal.reason))
      throw new Outdated(refusal.message);
    throw new UserError(`Drover refused a change to ${titleOf(item)}: ${refusal.message}`);
  };
  const actor = osUser();
  return withController(options, (controller) =>
    withService(ObjectsDefinition, options, (objects) =>
      withService(DoctorDefinition, options, (doctor) => {
        // Not an apply: a user's next one would then remove the move's annotation.
        const write = async (method: WriteMethod, item: Item, body: object) => {
          const object = method === WriteMethod.CREATE ? scopeOf(item.kind) : refOf(item);
          const bodyJson = JSON.stringify(body);
          accept(item, await objects.write({ object, method, bodyJson, actor, fieldManager: 'drover-move' }));
        };
        return work({
          list: async (kind) => (await listObjects(controller, scopeOf(kind))) as unknown as Item[],
          create: (item) => write(WriteMethod.CREATE, item, item),
          patch: (item, patch) =>
            write(WriteMethod.MERGE_PATCH, item, {
              ...patch,
              metadata: { ...patch.metadata, uid: item.metadata.uid },
            }),
          replaceSpec: (item, spec) =>
            write(WriteMethod.REPLACE, item, {
              ...item,
              metadata: { ...item.metadata, resourceVersion: undefined },
              spec,
            }),
          delete: async (item) =>
            accept(item, await objects.remove({ object: refOf(item), cascade: Cascade.BACKGROUND, actor })),
          async examine(items) {
            const found: Examined[] = [];
            const objectsJson = items.map((item) => JSON.stringify(item));
            for await (const { examined } of doctor.examine({ objectsJson }, { deadlineMs: CHECKS_MS }))
              if (examined) found.push(examined);
            return found;
          },
          async locate(machines) {
            const found = new Map<string, Location>();
            for await (const { location } of doctor.locate(
              { machines: machines.map(refOf) },
              { deadlineMs: CHECKS_MS },
            ))
              if (location?.machine) found.set(location.machine.name, location);
            return found;
          },
        });
      }),
    ),
  );
}
