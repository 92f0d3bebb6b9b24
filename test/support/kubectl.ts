import { basename, join } from 'node:path';
import { obtainOc } from '../../libs/programs/clients.js';
import { findProgram, pathFolders } from '../../libs/programs/find.js';
import { obtainControlPlane } from '../../libs/programs/kubernetes.js';
import { cleanEnv, runProgram } from './processes.js';

export type Kubectl = Awaited<ReturnType<typeof kubectlFor>>;

/** The real kubectl, with its caches in `home`. Calling it gives the output, and throws on failure. */
export async function kubectlFor(kubeconfig: string, home: string) {
  const program = findProgram('kubectl', [
    (await obtainControlPlane()).kubernetes,
    ...pathFolders(process.env),
  ]);
  if (!program) throw new Error('kubectl is neither beside kube-apiserver nor on PATH');
  return clientFor(program, kubeconfig, home);
}

/** The same for OpenShift's client. */
export const ocFor = async (kubeconfig: string, home: string) =>
  clientFor(await obtainOc(), kubeconfig, home);

function clientFor(program: string, kubeconfig: string, home: string) {
  const name = basename(program);
  const env = {
    ...cleanEnv(),
    HOME: home,
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: join(home, `${name}-cache`),
  };

  /** A command is split at spaces, unless it is a list. `input` is for `-f -`. */
  const attempt = (command: string | string[], input?: object, extraEnv = {}) =>
    runProgram(program, Array.isArray(command) ? command : command.split(' '), {
      env: { ...env, ...extraEnv },
      stdin: input && JSON.stringify(input),
    });
  const run = async (...call: Parameters<typeof attempt>) => {
    const { code, stdout, stderr } = await attempt(...call);
    if (code !== 0) throw new Error(`${name} ${call[0]} exited with ${code}: ${stderr}`);
    return stdout;
  };
  const json = async (command: string, input?: object) => JSON.parse(await run(`${command} -o json`, input));
  return Object.assign(run, { attempt, json, program, env });
}
