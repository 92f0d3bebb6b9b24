// How the control plane's programs are started, apart from their addresses.
import { join } from 'node:path';
import { FRONT_PROXY, kubeconfigPath } from './credentials.js';

/** None of them approves a certificate request or deletes a Node: that is Drover's work. */
const CONTROLLERS = [
  'certificatesigningrequest-signing',
  'clusterrole-aggregation',
  'daemonset',
  'deployment',
  'disruption',
  'garbage-collector',
  'job',
  'namespace',
  'node-lifecycle',
  'pod-garbage-collector',
  'replicaset',
  'serviceaccount',
  'statefulset',
  'taint-eviction',
];

/** The defaults would take a minute to visit a thousand Nodes. */
const CLIENT_FLAGS = { 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200, 'kube-api-burst': 400 };

export type Flags = Record<string, string | number | boolean>;

export const asArguments = (flags: Flags): string[] =>
  Object.entries(flags).map(([name, value]) => `--${name}=${value}`);

export const etcdFlags = (credentials: string): Flags => ({
  'cert-file': join(credentials, 'etcd.crt'),
  'key-file': join(credentials, 'etcd.key'),
  'trusted-ca-file': join(credentials, 'etcd-ca.crt'),
  'client-cert-auth': true,
  'peer-cert-file': join(credentials, 'etcd.crt'),
  'peer-key-file': join(credentials, 'etcd.key'),
  'peer-trusted-ca-file': join(credentials, 'etcd-ca.crt'),
  'peer-client-cert-auth': true,
});

export const apiServerFlags = (credentials: string): Flags => ({
  'etcd-cafile': join(credentials, 'etcd-ca.crt'),
  'etcd-certfile': join(credentials, 'etcd-client.crt'),
  'etcd-keyfile': join(credentials, 'etcd-client.key'),
  'tls-cert-file': join(credentials, 'kube-apiserver.crt'),
  'tls-private-key-file': join(credentials, 'kube-apiserver.key'),
  'client-ca-file': join(credentials, 'ca.crt'),
  'proxy-client-cert-file': join(credentials, 'front-proxy.crt'),
  'proxy-client-key-file': join(credentials, 'front-proxy.key'),
  'requestheader-client-ca-file': join(credentials, 'front-proxy-ca.crt'),
  'requestheader-allowed-names': FRONT_PROXY,
  'requestheader-username-headers': 'X-Remote-User',
  'requestheader-group-headers': 'X-Remote-Group',
  'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
  'service-account-key-file': join(credentials, 'service-accounts.key'),
  'service-account-signing-key-file': join(credentials, 'service-accounts.key'),
  'service-account-issuer': 'https://kubernetes.default.svc',
  'service-cluster-ip-range': '172.30.0.0/16',
  'authorization-mode': 'Node,RBAC',
  'enable-bootstrap-token-auth': true,
  'allow-privileged': true,
  'endpoint-reconciler-type': 'none',
  'enable-priority-and-fairness': false,
  // No Node has an address of this type, so `kubectl logs` never dials one that is a real host's.
  'kubelet-preferred-address-types': 'Simulated',
  profiling: false,
});

export const schedulerFlags = (credentials: string): Flags => ({
  kubeconfig: kubeconfigPath(credentials, 'kube-scheduler'),
  ...CLIENT_FLAGS,
});

/** A Node whose lease is older than `nodeGraceMs` turns Ready=Unknown. */
export const controllerManagerFlags = (credentials: string, nodeGraceMs: number): Flags => ({
  kubeconfig: kubeconfigPath(credentials, 'kube-controller-manager'),
  ...CLIENT_FLAGS,
  controllers: CONTROLLERS.map((name) => `${name}-controller`).join(','),
  'cluster-signing-cert-file': join(credentials, 'ca.crt'),
  'cluster-signing-key-file': join(credentials, 'ca.key'),
  'node-monitor-grace-period': `${nodeGraceMs}ms`,
  'node-monitor-period': `${Math.ceil(nodeGraceMs / 10)}ms`,
});
