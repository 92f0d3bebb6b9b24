import { NAMESPACE } from './manifests.js';
import type { Stack } from './stack.js';
import { until } from './until.js';

export function network(name: string, cloud: { aws: object } | { azure: object }, metadata = {}) {
  const credentialsSecret = { name: `${Object.keys(cloud)[0]}-cloud-credentials` };
  return {
    apiVersion: 'drover.dev/v1alpha1',
    kind: 'Network',
    metadata: { name, namespace: NAMESPACE, ...metadata },
    spec: { cidr: '10.0.0.0/16', credentialsSecret, ...cloud },
  };
}

/** Gives the status. With no phase, it waits for the Network to go. */
export function untilNetwork(stack: Stack, name: string, phase?: string, timeoutMs = 60_000) {
  const check = async () => {
    const status = (await stack.get('Network', name))?.status;
    if (status?.phase !== phase) throw new Error(`it is ${status?.phase}: ${status?.message}`);
    return status ?? {};
  };
  return until(`Network ${name} to be ${phase ?? 'gone'}`, check, { timeoutMs, intervalMs: 100 });
}

/** An install-config.yaml, as JSON. */
export function installConfig(platform: object, zones: string[]): string {
  const [cloud = ''] = Object.keys(platform);
  return JSON.stringify({
    apiVersion: 'v1',
    baseDomain: 'example.com',
    metadata: { name: 'shop' },
    networking: { machineNetwork: [{ cidr: '10.20.0.0/16' }] },
    compute: [{ name: 'worker', replicas: zones.length, platform: { [cloud]: { zones } } }],
    platform,
    pullSecret: '{"auths":{}}',
  });
}

export const endpointsAt = (url: string) =>
  ['ec2', 'elasticloadbalancing', 'route53'].map((name) => ({ name, url }));

async function succeed(stack: Stack, args: string[], stdin: string): Promise<string> {
  const { code, stdout, stderr } = await stack.cli([...args, '-f', '-'], { stdin });
  if (code !== 0) throw new Error(`${stdout}${stderr}`);
  return stdout;
}

/** `drover init | drover apply --wait`. `uninstall` is `drover delete --wait` of the same objects. */
export async function install(stack: Stack, id: string, config: string) {
  const objects = await succeed(stack, ['init', '--cluster-id', id], config);
  const andWait = (command: string) => succeed(stack, [command, '--wait', '--timeout', '80s'], objects);
  return { output: await andWait('apply'), uninstall: () => andWait('delete') };
}
