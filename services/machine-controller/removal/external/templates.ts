// Reads a remediator's kinds, which only the cluster knows.

import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import type { RequestType } from '../../../../libs/gen/drover/v1/removal_log.js';
import { apiPath, type KubeApi, tolerate } from '../../../../libs/kube/api.js';
import type { KubeObject } from '../../../../libs/kube/objects.js';
import { KINDS } from '../../../../libs/resources/kinds.js';
import { API_VERSION, type RemediationTemplate } from '../../../../libs/resources/machine-health-check.js';
import { isJsonObject, type JsonObject, valueAt } from '../../../../libs/util/json.js';

type Type = Omit<RequestType, 'resource'>;

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

const rootOf = (apiVersion: string) => `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;

export const collectionPath = ({ apiVersion, resource }: RequestType, namespace: string) =>
  rootOf(apiVersion) + apiPath`/namespaces/${namespace}/${resource}`;

export const objectPath = (type: RequestType, { namespace, name }: Pick<ObjectRef, 'namespace' | 'name'>) =>
  collectionPath(type, namespace) + apiPath`/${name}`;

export async function discover(api: KubeApi, { apiVersion, kind }: Type): Promise<RequestType | undefined> {
  if (!API_VERSION.test(apiVersion)) return undefined;
  const list = await api.request<ResourceList>('GET', rootOf(apiVersion)).catch(tolerate(404));
  const found = list?.resources.find(
    (each) => each.kind === kind && each.namespaced && !each.name.includes('/'),
  );
  return found && { apiVersion, kind, resource: found.name };
}

export async function servedType(api: KubeApi, type: Type): Promise<RequestType> {
  const served = await discover(api, type);
  if (!served) throw new Error(`the cluster serves no namespaced kind ${type.kind} in ${type.apiVersion}`);
  return served;
}

/** Gives its `spec.template`. */
export async function readTemplate(api: KubeApi, template: RemediationTemplate, namespace: string) {
  const { kind, name } = template;
  const path = objectPath(await servedType(api, template), { namespace, name });
  const body = valueAt(await api.request<JsonObject>('GET', path), 'spec', 'template');
  if (!isJsonObject(body)) throw new Error(`${kind} ${name} has no spec.template`);
  return body;
}

/** A cluster that has Machines of its own would find the owner missing, and collect the request at once. */
export async function mayOwn(api: KubeApi, machine: ObjectRef): Promise<boolean> {
  const type = await discover(api, { apiVersion: KINDS.Machine.apiVersion, kind: machine.kind });
  if (!type) return true;
  const served = await api.request<KubeObject>('GET', objectPath(type, machine)).catch(tolerate(403, 404));
  return served?.metadata.uid === machine.uid;
}
