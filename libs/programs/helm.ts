// The tests check and install the chart with Helm itself.
import { join } from 'node:path';
import { configuredProgram, findProgram, pathFolders } from './find.js';
import { installFromConda } from './kubernetes.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, thisHost } from './run.js';

export const HELM_VARIABLE = 'DROVER_HELM';
const ADVICE = `Install Helm (https://helm.sh), then put it on PATH or set ${HELM_VARIABLE} to its path.`;

export async function obtainHelm(host: Host = thisHost): Promise<string> {
  const configured = configuredProgram(HELM_VARIABLE, host.env);
  if (configured) return configured;

  const prefix = join(cacheFolder(host), 'helm');
  const found = () => findProgram('helm', [...pathFolders(host.env), join(prefix, 'bin')]);
  const fromConda = async () => {
    await installFromConda(host, 'helm', prefix, ['kubernetes-helm']);
    return found();
  };
  return obtain(host, 'helm', [found, fromConda], ADVICE);
}
