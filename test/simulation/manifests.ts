// What the user applies, beyond the manifests that all tests share.
import { headroom } from '../support/autoscaling.js';
import { healthCheck, NAMESPACE, SET_LABEL } from '../support/manifests.js';
import type { Random } from './random.js';

export const ROLE = 'machine.openshift.io/cluster-api-machine-role';
export const PROTECT = 'drover.dev/protect';
export const ALLOW_QUORUM_LOSS = 'drover.dev/allow-quorum-loss';
export const STRATEGY = 'drover.dev/rollout-strategy';
export const MAX_UNAVAILABLE = 'drover.dev/rollout-max-unavailable';
export const INSTANCE_TYPES = 'drover.dev/instance-types';
export const MAX_AGE = 'drover.dev/max-age';
export const MAX_AGE_MS = 60_000;

const MASTER = 'node-role.kubernetes.io/master';
export const MASTER_SPEC = {
  metadata: { labels: { [MASTER]: '' } },
  taints: [{ key: MASTER, effect: 'NoSchedule' }],
};

export const rolloutOptions = (random: Random) => ({
  [STRATEGY]: 'RollingUpdate',
  'drover.dev/rollout-max-surge': random.pick(['1', '50%']),
  [MAX_UNAVAILABLE]: random.pick(['0', '1']),
});

export const everyMachineCheck = (random: Random, remediationTemplate?: object) =>
  healthCheck('all', {
    remediationTemplate,
    maxUnhealthy: random.pick(['100%', '50%', 1]),
    nodeStartupTimeout: '3m',
    unhealthyConditions: ['Unknown', 'False'].map((status) => ({
      type: 'Ready',
      status,
      timeout: random.pick(['10s', '60s']),
    })),
  });

export const REBOOT_TEMPLATE = {
  apiVersion: 'example.com/v1',
  kind: 'RebootTemplate',
  metadata: { name: 'gentle', namespace: NAMESPACE },
  spec: { template: { spec: {} } },
};

/** A window of one minute in which a budget allows nothing. */
export const FREEZE = { everyMinutes: 3 };

/** On the set of its name, or on every Machine. */
export const disruptionBudget = (name: string, random: Random) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'MachineDisruptionBudget',
  metadata: { name, namespace: NAMESPACE },
  spec: {
    selector: name === 'all' ? {} : { matchLabels: { [SET_LABEL]: name } },
    limits: [
      { maxDisrupted: random.pick([1, 1, 2, '50%']) },
      ...(random.chance(0.3)
        ? [{ maxDisrupted: 0, schedule: `*/${FREEZE.everyMinutes} * * * *`, duration: '1m' }]
        : []),
    ],
  },
});

const timers = (time: string) => ({ delayAfterAdd: time, delayAfterFailure: time, unneededTime: time });

/** Moves begin soon, so that they meet the faults. */
export const clusterAutoscaler = (optimizesCost: boolean) => ({
  apiVersion: 'autoscaling.openshift.io/v1',
  kind: 'ClusterAutoscaler',
  metadata: { name: 'default', annotations: { 'drover.dev/optimize-cost': `${optimizesCost}` } },
  spec: {
    scaleDown: { enabled: true, ...timers(optimizesCost ? '5s' : '30s') },
  },
});

export const machineAutoscaler = (name: string, maxReplicas: number) => ({
  apiVersion: 'autoscaling.openshift.io/v1beta1',
  kind: 'MachineAutoscaler',
  metadata: { name, namespace: NAMESPACE },
  spec: {
    minReplicas: 0,
    maxReplicas,
    scaleTargetRef: { apiVersion: 'machine.openshift.io/v1beta1', kind: 'MachineSet', name },
  },
});

export const SPARE_MILLICPU = 600;

/** Its windows are closer together than Nodes are added ahead of them, so it wants its room all the time. */
export const spareRoom = (random: Random) =>
  headroom(
    'spare',
    random.between(0, 4),
    { cpu: `${SPARE_MILLICPU}m` },
    random.chance(0.3) ? { schedule: '*/10 * * * *', duration: '5m' } : {},
  );

/** A ReplicaSet or a DaemonSet. */
export const workload = (name: string, cpu: string, spec: object, podSpec = {}) => ({
  metadata: { namespace: 'default', name },
  spec: {
    ...spec,
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name, resources: { requests: { cpu } } }], ...podSpec },
    },
  },
});

export const podBudget = (name: string, maxUnavailable: number) => ({
  metadata: { namespace: 'default', name },
  spec: { selector: { matchLabels: { app: name } }, maxUnavailable },
});
