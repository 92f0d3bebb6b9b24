import type { KubeApi } from './api.js';

/** Refuses every request but a read for as long as `holds` says so. */
export function readOnlyWhile(api: KubeApi, holds: () => boolean): KubeApi {
  return {
    ...api,
    async request(method, path, extras) {
      if (method !== 'GET' && holds())
        throw new Error(`${method} ${path} was not sent, because Drover is observe-only`);
      return api.request(method, path, extras);
    },
  };
}
