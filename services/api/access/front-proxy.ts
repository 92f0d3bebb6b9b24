// The identity that kube-apiserver passes on with a request to an aggregated API.
import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import { z } from 'zod';
import type { KubeApi } from '../../../libs/kube/api.js';
import type { User } from '../http/user.js';

const CONFIG_MAP = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';

export interface FrontProxy {
  /** In PEM. */
  authority: string;
  /** Empty allows every certificate of the authority. */
  allowedNames: string[];
  userHeaders: string[];
  uidHeaders: string[];
  groupHeaders: string[];
  extraPrefixes: string[];
}

/** Undefined if the cluster has no front proxy. */
export async function readFrontProxy(kube: KubeApi): Promise<FrontProxy | undefined> {
  const { data = {} } = await kube.request<{ data?: Record<string, string> }>('GET', CONFIG_MAP);
  const list = (key: string) =>
    z
      .array(z.string())
      .nullable()
      .parse(JSON.parse(data[`requestheader-${key}`] || '[]')) ?? [];
  const headers = (key: string) => list(key).map((name) => name.toLowerCase());
  const authority = data['requestheader-client-ca-file'];
  if (!authority) return undefined;
  return {
    authority,
    allowedNames: list('allowed-names'),
    userHeaders: headers('username-headers'),
    uidHeaders: headers('uid-headers'),
    groupHeaders: headers('group-headers'),
    extraPrefixes: headers('extra-headers-prefix'),
  };
}

/** The headers count only on a connection that showed the proxy's certificate. */
export function proxiedUser(
  { socket, headersDistinct }: IncomingMessage,
  proxy: FrontProxy,
): User | undefined {
  const commonName =
    socket instanceof TLSSocket && socket.authorized && socket.getPeerCertificate().subject?.CN;
  if (typeof commonName !== 'string') return undefined;
  if (proxy.allowedNames.length > 0 && !proxy.allowedNames.includes(commonName)) return undefined;

  const valuesOf = (headers: string[]) =>
    headers
      .flatMap((header) => headersDistinct[header] ?? [])
      .map((value) => Buffer.from(value, 'latin1').toString());
  const name = valuesOf(proxy.userHeaders).find(Boolean);
  if (!name) return undefined;
  const extra = proxy.extraPrefixes.flatMap((prefix) =>
    Object.keys(headersDistinct)
      .filter((header) => header.startsWith(prefix))
      .map((header) => [decodeURIComponent(header.slice(prefix.length)), valuesOf([header])]),
  );
  const [uid] = valuesOf(proxy.uidHeaders);
  return {
    name,
    role: 'cluster',
    uid,
    groups: valuesOf(proxy.groupHeaders),
    extra: Object.fromEntries(extra),
  };
}
