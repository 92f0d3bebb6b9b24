import type { KubeApi } from '../../../libs/kube/api.js';
import { StatusError } from '../../../libs/kube/status.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Target } from '../http/target.js';
import type { User } from '../http/user.js';
import { demanded } from '../read/selectors.js';
import { versionIn } from '../resources.js';

const REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
const REMEMBER_MS = 10_000;

export type Review = (user: User, target: Target) => Promise<boolean>;

/** Asks the cluster what a user may do. A yes is remembered for a few seconds, and a no never. */
export function clusterReview(kube: KubeApi): Review {
  let allowed = new Set<string>();
  let forgetAt = 0;
  return async ({ name: user, uid, groups, extra }, target) => {
    const { type, verb, namespace, subresource } = target;
    const name = verb === 'list' || verb === 'watch' ? demanded(target, 'metadata.name') : target.name;
    const resource = {
      group: type.group,
      version: versionIn(type.apiVersion),
      resource: type.plural,
      subresource,
    };
    const spec = { user, uid, groups, extra, resourceAttributes: { ...resource, verb, namespace, name } };
    const key = JSON.stringify(spec);
    if (performance.now() >= forgetAt) [allowed, forgetAt] = [new Set(), performance.now() + REMEMBER_MS];
    if (allowed.has(key)) return true;

    const body = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
    const { status } = await kube
      .request<{ status?: { allowed?: boolean } }>('POST', REVIEWS, { body })
      .catch((error) => {
        throw new StatusError(
          'ServiceUnavailable',
          `cannot ask the cluster whether this is allowed: ${messageOf(error)}`,
        );
      });
    if (status?.allowed) allowed.add(key);
    return status?.allowed === true;
  };
}
