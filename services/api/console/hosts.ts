import { isIP } from 'node:net';

/**
 * Against DNS rebinding, by which another site's page reaches this port under that site's own name.
 * An address or "localhost" cannot be rebound. Any port will do, since a tunnel may use another.
 */
export function isOwnHost(header: string | undefined, consoleUrl: string): boolean {
  const [, bracketed, plain] = /^(?:\[([^\]]+)\]|([^:]+))(?::\d+)?$/.exec(header ?? '') ?? [];
  const host = (bracketed ?? plain ?? '').toLowerCase();
  return (
    isIP(host) !== 0 || host === 'localhost' || (consoleUrl !== '' && host === new URL(consoleUrl).hostname)
  );
}
