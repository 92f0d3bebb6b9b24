// What the api service serves with, and the kubeconfigs that lead to it.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { apiTlsDir, ensureCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import { LOOPBACK } from '../local/ports.js';
import { issue } from './cluster/certificates.js';
import { ensureAuthority, kubeconfigText, writePair } from './cluster/credentials.js';

/** The last is the Service in deploy/apiservice: kube-apiserver checks for that name, wherever it leads. */
const HOSTS = [LOOPBACK, 'localhost', 'api', 'drover-api.drover.svc'];

export const apiKubeconfig = (dataDir: string) => join(dataDir, 'kubeconfig');
export const viewerKubeconfig = (dataDir: string) => join(dataDir, 'viewer.kubeconfig');

/** The authority and the tokens are made once. The kubeconfigs follow `server` at each call. */
export async function prepareApiAccess(dataDir: string, server: string): Promise<void> {
  const folder = apiTlsDir(dataDir);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const authority = await ensureAuthority(folder, 'ca', 'drover-api');
  writePair(folder, 'tls', await issue(authority, { user: 'drover-api' }, HOSTS));

  const access = { server, authority: authority.cert, namespace: DEFAULT_NAMESPACE };
  const [admin, viewer] = [
    ensureCredential(dataDir, 'api-token'),
    ensureCredential(dataDir, 'api-viewer-token'),
  ];
  writePrivateFile(apiKubeconfig(dataDir), kubeconfigText('drover', access, { token: admin }));
  writePrivateFile(viewerKubeconfig(dataDir), kubeconfigText('drover-viewer', access, { token: viewer }));
}
