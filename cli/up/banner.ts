import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, pathFolders } from '../../libs/programs/find.js';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import type { Endpoints } from '../endpoints.js';

const EXAMPLE_SET = 'demo-worker-us-east-2a';

interface BannerFacts {
  /** What the user types to run this copy of Drover. */
  invocation: string;
  dataDir: string;
  endpoints: Omit<Endpoints, 'pids'>;
  /** Whether the example fleet was applied just now. On a later start it may be gone. */
  freshExamples: boolean;
  examplesFolder: string;
  /** The program, if the demo runs a cluster. */
  kubectl?: string;
}

const shellQuote = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** The shortest command that runs this copy from the folder that the user is in. */
export function invocationOf(packageRoot: string, env: NodeJS.ProcessEnv): string {
  const main = join(packageRoot, 'dist/cli/main.js');
  const isThisCopy = (path = '') => existsSync(path) && realpathSync(path) === realpathSync(main);
  // npm adds these to PATH only for the command that it runs.
  const lasting = pathFolders(env).filter((folder) => !folder.endsWith('node_modules/.bin'));
  if (isThisCopy(findProgram('drover', lasting))) return 'drover';

  const here = env.INIT_CWD || process.cwd();
  const local = [join(here, 'node_modules/.bin/drover'), join(here, 'dist/cli/main.js')];
  return local.some(isThisCopy) ? 'npx drover' : `node ${shellQuote(main)}`;
}

export function banner(facts: BannerFacts, env: NodeJS.ProcessEnv): string {
  const { invocation, dataDir, endpoints, freshExamples, examplesFolder, kubectl } = facts;
  const { clusterKubeconfig } = endpoints;
  const usualDataDir = resolveDataDir(undefined, { XDG_STATE_HOME: env.XDG_STATE_HOME });
  const suggestions = ['status', 'get machinesets', 'get machines'];
  if (freshExamples) {
    suggestions.push(
      `scale machineset ${EXAMPLE_SET} --replicas 5 --wait`,
      `history machineset ${EXAMPLE_SET}`,
      'cost',
    );
  } else {
    // Against a real cloud, a pasted line must not launch anything.
    suggestions.push(endpoints.simulator ? `apply -f ${shellQuote(examplesFolder)}` : 'apply --help');
  }
  return [
    endpoints.simulator ? 'Drover is ready, on a simulated cloud.' : 'Drover is ready.',
    '',
    `  Console  ${endpoints.console}`,
    `  API      ${endpoints.api}`,
    `  Metrics  ${endpoints.metrics}`,
    `  Cluster  ${clusterKubeconfig ?? 'none, so Machines stop at Provisioned'}`,
    `  Data     ${dataDir}`,
    `  Backups  ${endpoints.backups}`,
    `  Logs     ${join(dataDir, 'logs')}`,
    '',
    'In another terminal, try:',
    ...(dataDir === usualDataDir ? [] : [`  export DROVER_DATA_DIR=${shellQuote(dataDir)}`]),
    ...suggestions.map((suggestion) => `  ${invocation} ${suggestion}`),
    '',
    'For a link that signs in to the console:',
    `  ${invocation} console`,
    '',
    'Or use kubectl or oc:',
    `  ${shellQuote(kubectl ?? 'kubectl')} --kubeconfig ${shellQuote(endpoints.kubeconfig ?? '')} get machines`,
    '',
    ...(kubectl && clusterKubeconfig
      ? [
          "The VMs join the demo's own Kubernetes cluster:",
          `  ${shellQuote(kubectl)} --kubeconfig ${shellQuote(clusterKubeconfig)} get nodes`,
          '',
        ]
      : []),
    'Ctrl-C stops Drover. The Machines stay, and the next start carries on with them.',
  ].join('\n');
}
