import { type KubeApi, KubeError, tolerate } from '../../../../libs/kube/api.js';
import type { Remediation } from '../../../../libs/model/removal/remediation.js';
import { discover, objectPath } from './templates.js';

const isForbidden = (error: unknown) => error instanceof KubeError && error.code === 403;

/**
 * Throws unless no request is left. The cluster refuses a right before it looks for the object, and the
 * rights go with an uninstalled remediator, so a refusal alone would keep the Machine's places for good.
 */
export async function deleteRequest(api: KubeApi, { request, requestedAt, machine }: Remediation) {
  if (!request) return;
  const path = objectPath(request, machine);
  try {
    await api.request('DELETE', path).catch(tolerate(404));
  } catch (refusal) {
    if (!isForbidden(refusal)) throw refusal;
    if (!(await discover(api, request))) return;
    const isLeft = await api
      .request('GET', path)
      .catch(tolerate(404))
      .then(Boolean, (error) => !isForbidden(error) || requestedAt !== undefined);
    if (isLeft) throw refusal;
  }
}
