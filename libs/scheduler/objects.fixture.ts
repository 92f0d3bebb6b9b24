import type { CsiNode, Pod, PodSpec, ResourceList } from '../kube/scheduling.js';
import type { Labels } from '../resources/selector.js';
import { volumeLimitsOf } from './attachments.js';
import type { Host } from './host.js';
import { resourcesOf } from './resources.js';
import type { Surroundings } from './simulation.js';
import type { Storage } from './volumes.js';

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

let serial = 0;

export const meta = (name: string, namespace?: string) => ({
  name,
  namespace,
  uid: `uid-${name}`,
  resourceVersion: '1',
  creationTimestamp: '2026-01-01T00:00:00Z',
});

export function pod(spec: PodSpec = {}, metadata: Partial<Pod['metadata']> = {}): Pod {
  return { metadata: { ...meta(metadata.name ?? `pod-${serial++}`, 'shop'), ...metadata }, spec, status: {} };
}

export function host(name: string, labels: Labels = {}, rest: Partial<Host> = {}): Host {
  return {
    name,
    labels: { [HOSTNAME]: name, ...labels },
    taints: [],
    unschedulable: false,
    allocatable: resourcesOf({ cpu: '4', memory: '16Gi', pods: '110' }),
    ...rest,
  };
}

export const requesting = (requests: ResourceList): PodSpec => ({
  containers: [{ name: 'main', resources: { requests } }],
});

export const required = <T>(rules: T) => ({ requiredDuringSchedulingIgnoredDuringExecution: rules });

const ofApp = (app: string, topologyKey: string) => ({
  topologyKey,
  labelSelector: { matchLabels: { app } },
});

export const near = (app: string, topologyKey: string, more = {}): PodSpec => ({
  affinity: { podAffinity: required([{ ...ofApp(app, topologyKey), ...more }]) },
});

export const awayFrom = (app: string, topologyKey: string, more = {}): PodSpec => ({
  affinity: { podAntiAffinity: required([{ ...ofApp(app, topologyKey), ...more }]) },
});

export const spread = (app: string, topologyKey: string, more = {}): PodSpec => ({
  topologySpreadConstraints: [
    { ...ofApp(app, topologyKey), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more },
  ],
});

interface Stock {
  namespaces?: { metadata: { name: string; labels?: Labels } }[];
  claims?: NonNullable<ReturnType<Storage['claim']>>[];
  volumes?: NonNullable<ReturnType<Storage['volume']>>[];
  classes?: NonNullable<ReturnType<Storage['storageClass']>>[];
  csiNodes?: CsiNode[];
}

export function surroundingsOf({
  namespaces = [],
  claims = [],
  volumes = [],
  classes = [],
  csiNodes = [],
}: Stock = {}): Surroundings {
  const claimsByName = new Map(
    claims.map((claim) => [`${claim.metadata.namespace}/${claim.metadata.name}`, claim]),
  );
  return {
    namespaceLabels: (name) => namespaces.find(({ metadata }) => metadata.name === name)?.metadata.labels,
    claim: (namespace, name) => claimsByName.get(`${namespace}/${name}`),
    volume: (name) => volumes.find(({ metadata }) => metadata.name === name),
    volumeLimits: (name) => volumeLimitsOf(csiNodes.find(({ metadata }) => metadata.name === name)),
    storageClass: (name) => classes.find(({ metadata }) => metadata.name === name),
  };
}
