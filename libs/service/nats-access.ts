import type { ConnectionOptions } from '@nats-io/transport-node';
import type { natsSettings } from './catalog.js';
import { readCredential } from './data-dir.js';
import type { SettingValues } from './settings.js';
import { readAuthority } from './tls-files.js';

export type NatsSettings = SettingValues<typeof natsSettings>;

/** Where NATS is, and how to get in: with a token, or as a user. */
export interface NatsAccess {
  url: string;
  token?: string;
  user?: string;
  password?: string;
  /** With it, a server that offers no TLS is refused. */
  caFile?: string;
}

export function natsAccess(settings: NatsSettings, dataDir: string): NatsAccess {
  const { natsUrl: url, natsUser: user, natsCaFile: caFile } = settings;
  if (caFile) readAuthority('natsCaFile', caFile);
  return user
    ? { url, caFile, user, password: readCredential(dataDir, 'nats-password') }
    : { url, caFile, token: readCredential(dataDir, 'nats-token') };
}

export function connectionOptions({ url, token, user, password, caFile }: NatsAccess): ConnectionOptions {
  return {
    servers: url.split(',').map((server) => server.trim()),
    // With an inbox of its own, a user can be kept from reading the replies to others.
    ...(user ? { user, pass: password, inboxPrefix: `_INBOX.${user}` } : { token }),
    ...(caFile && { tls: { caFile } }),
  };
}

export const describeCredential = ({ user }: NatsAccess): string =>
  user ? `the user ${user} with the credential nats-password` : 'the credential nats-token';
