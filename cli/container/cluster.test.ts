import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { KUBERNETES_VERSION } from '../../libs/programs/kubernetes.js';
import { tempDirForTest } from '../../test/support/up.js';
import { DEMO_NODE_GRACE_MS } from '../up/cluster/control-plane.js';
import {
  apiServerFlags,
  asArguments,
  controllerManagerFlags,
  etcdFlags,
  schedulerFlags,
} from '../up/cluster/flags.js';
import { CLUSTER_DIR, credentialsIn, initCluster } from './cluster.js';

const { services } = parse(readFileSync(new URL('../../docker-compose.yml', import.meta.url), 'utf8'));
const credentials = credentialsIn(CLUSTER_DIR);

test.each([
  ['etcd', etcdFlags(credentials)],
  ['kube-apiserver', apiServerFlags(credentials)],
  ['kube-scheduler', schedulerFlags(credentials)],
  ['kube-controller-manager', controllerManagerFlags(credentials, DEMO_NODE_GRACE_MS)],
])('docker-compose.yml starts %s as drover up does, and with no shell', (name, flags) => {
  const { entrypoint, command, healthcheck, image } = services[name];
  expect({ entrypoint, healthcheck }).toEqual({ entrypoint: [name] });
  expect(command).toEqual(expect.arrayContaining(asArguments(flags)));
  if (name !== 'etcd') expect(image).toContain(`/${name}:v${KUBERNETES_VERSION}.`);
});

test("the host's kubeconfig follows the published port, under the same authority", async () => {
  const [clusterDir, dataDir] = [tempDirForTest(), tempDirForTest()];
  const clusterOf = (path) => parse(readFileSync(path, 'utf8')).clusters[0].cluster;
  await initCluster(clusterDir, dataDir, '7443');
  const first = clusterOf(join(dataDir, 'demo-kubeconfig'));
  await initCluster(clusterDir, dataDir, '8443');
  expect(clusterOf(join(clusterDir, 'host.kubeconfig'))).toEqual({
    ...first,
    server: 'https://127.0.0.1:8443',
  });
  expect(statSync(join(dataDir, 'demo-kubeconfig')).mode & 0o777).toBe(0o600);
});
