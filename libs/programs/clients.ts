// The tests check the chart with Helm itself, and the API with OpenShift's own client.
import { join } from 'node:path';
import { installFromConda, installInPlace } from './conda.js';
import { configuredProgram, findProgram, pathFolders } from './find.js';
import { cacheFolder, obtain } from './obtain.js';
import { type Host, thisHost } from './run.js';

export const HELM_VARIABLE = 'DROVER_HELM';
export const OC_VARIABLE = 'DROVER_OC';

interface Client {
  name: string;
  variable: string;
  condaPackage: string;
  /** Completes "Install ...". */
  product: string;
}

const HELM = {
  name: 'helm',
  variable: HELM_VARIABLE,
  condaPackage: 'kubernetes-helm',
  product: 'Helm (https://helm.sh)',
};
const OC = {
  name: 'oc',
  variable: OC_VARIABLE,
  condaPackage: 'openshift-cli',
  product: "OpenShift's command-line client",
};

export const obtainHelm = (host = thisHost) => obtainClient(HELM, host);
export const obtainOc = (host = thisHost) => obtainClient(OC, host);

async function obtainClient(
  { name, variable, condaPackage, product }: Client,
  host: Host,
  install = installFromConda,
): Promise<string> {
  const configured = configuredProgram(variable, host.env);
  if (configured) return configured;

  const prefix = join(cacheFolder(host), name);
  const found = () => findProgram(name, [...pathFolders(host.env), join(prefix, 'bin')]);
  const fromConda = async () => {
    await install(host, name, prefix, [condaPackage]);
    return found();
  };
  return obtain(
    host,
    name,
    [found, fromConda],
    `Install ${product}, then put it on PATH or set ${variable} to its path.`,
  );
}

/** For the tests of completion. */
export const obtainShell = (name: 'zsh' | 'fish', host = thisHost) =>
  obtainClient(
    { name, variable: `DROVER_${name.toUpperCase()}`, condaPackage: name, product: name },
    host,
    installInPlace,
  );
