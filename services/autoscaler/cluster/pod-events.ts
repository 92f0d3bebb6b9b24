// Posts Kubernetes Events on pods, in the background, so that no decision waits for one.

import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { apiPath, type KubeApi, tolerate } from '../../../libs/kube/api.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { printable } from '../../../libs/util/printable.js';

const AT_ONCE = 2;
const MAX_QUEUED = 10_000;
const MAX_MESSAGE = 1024;
const MAX_NAME_PREFIX = 200;

export class PodEvents {
  readonly #api: KubeApi;
  readonly #onFailure: (error: unknown) => void;
  readonly #limit = pLimit(AT_ONCE);
  /** The last message for each pod, by its uid. */
  readonly #told = new Map<string, string>();

  constructor(api: KubeApi, onFailure: (error: unknown) => void) {
    this.#api = api;
    this.#onFailure = onFailure;
  }

  tell(pod: Pod, reason: string, message: string, now: number): void {
    const { uid } = pod.metadata;
    if (this.#told.get(uid) === message || this.#limit.pendingCount >= MAX_QUEUED) return;
    this.#told.set(uid, message);
    this.#limit(() => this.#post(pod, reason, message, now)).catch((error: unknown) => {
      this.#told.delete(uid);
      this.#onFailure(error);
    });
  }

  forget({ metadata }: Pod): void {
    this.#told.delete(metadata.uid);
  }

  /** The name follows from the content, so that a restart or a second replica posts no copy. */
  async #post(
    { metadata: { namespace = '', name, uid } }: Pod,
    reason: string,
    message: string,
    now: number,
  ): Promise<void> {
    const digest = createHash('sha256').update(`${uid}/${message}`).digest('hex').slice(0, 16);
    const time = new Date(now).toISOString();
    const body = {
      metadata: { name: `${name.slice(0, MAX_NAME_PREFIX).replace(/[.-]+$/, '')}.${digest}` },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace, name, uid },
      type: 'Normal',
      reason,
      message: printable(message).slice(0, MAX_MESSAGE),
      source: { component: 'cluster-autoscaler' },
      count: 1,
      firstTimestamp: time,
      lastTimestamp: time,
    };
    await this.#api
      .request('POST', apiPath`/api/v1/namespaces/${namespace}/events`, { body })
      .catch(tolerate(404, 409));
  }
}
