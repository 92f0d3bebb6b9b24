// The Kubernetes API's health endpoints. Like those of the service's HTTP port, they need no credentials.
import type { Readiness } from '../../../libs/service/readiness.js';

export const HEALTH_PATHS = ['/healthz', '/livez', '/readyz'];

/** A restart would neither bring what the service awaits nor mend a fault, so only /readyz asks about those. */
export function healthOf(
  path: string,
  query: URLSearchParams,
  readiness: Readiness,
  damage: string | undefined,
): { code: number; text: string } {
  const name = path.slice(1);
  const unready = [
    ...readiness.faultsBut(query.getAll('exclude'), damage),
    ...readiness.awaited.map((need) => `waiting for ${need}`),
  ];
  const failures = name === 'readyz' ? unready.map((why) => `[-]${why}`) : [];
  const passed = failures.length === 0;
  const report = ['[+]ping ok', ...failures, `${name} check ${passed ? 'passed' : 'failed'}\n`].join('\n');
  return { code: passed ? 200 : 503, text: passed && !query.has('verbose') ? 'ok' : report };
}
