// Seeded random workloads from no Node to rest, side by side on the real scheduler.
import { expect, onTestFinished, test } from 'vitest';
import { Random } from '../simulation/random.js';
import {
  bounds,
  clusterAutoscaler,
  headroom,
  poolSet,
  QUICK_AUTOSCALER,
  scalingDown,
  workloadsOn,
} from '../support/autoscaling.js';
import { awsProviderSpec, REGION, startStack, until } from '../support/index.js';

const SEEDS = Array.from({ length: 30 }, (_, index) => index + 1);
const ZONE = 'topology.kubernetes.io/zone';
const UNNEEDED_MS = 3000;
const PATIENT = { timeoutMs: 400_000, intervalMs: 2000 };

/** What each leaves for pods, with some margin. */
const SIZES = [
  { type: 'm6i.large', cpu: 1.5, gib: 6.5 },
  { type: 'm6i.xlarge', cpu: 3.5, gib: 14.5 },
  { type: 'c6i.xlarge', cpu: 3.5, gib: 6.5 },
  { type: 'r6i.large', cpu: 1.5, gib: 14.5 },
];

const RULES = {
  none: () => ({}),
  apart: (app) => ({
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } },
        ],
      },
    },
  }),
  spread: (app) => ({
    topologySpreadConstraints: [
      {
        topologyKey: ZONE,
        maxSkew: 1,
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: { matchLabels: { app } },
      },
    ],
  }),
};

/** A pool's label and taint keep it apart from the others. */
function worldOf(seed: number) {
  const random = new Random(seed);
  const pool = `pool-${seed}`;
  const anyZone = () => REGION + random.pick(['a', 'b']);
  const tolerations = [{ key: 'pool', value: pool }];
  const sets = Array.from({ length: random.between(1, 3) }, (_, index) => ({
    name: `${pool}-${index}`,
    zone: anyZone(),
    ...random.pick(SIZES),
  }));
  const apps = Array.from({ length: random.between(1, 3) }, (_, index) => {
    const name = `${pool}-app-${index}`;
    const rule = random.pick(['none', 'none', 'zone', 'port', 'apart', 'spread']);
    // A spread needs room in every zone, so its pods fit every size.
    const [cpu, gib] =
      rule === 'spread' ? [0.5, 1] : [random.pick([0.2, 0.4, 0.7, 1, 2, 5]), random.pick([0.5, 1, 3, 10])];
    const zone = rule === 'zone' ? anyZone() : undefined;
    const container = {
      name: 'app',
      image: 'app.invalid/app',
      resources: { requests: { cpu: `${cpu}`, memory: `${gib}Gi` } },
      ports: rule === 'port' ? [{ containerPort: 80, hostPort: 8080 }] : [],
    };
    return {
      name,
      replicas: random.between(1, rule === 'port' || rule === 'apart' || cpu >= 1 || gib > 3 ? 3 : 6),
      holdable: sets.some((set) => set.cpu >= cpu && set.gib >= gib && (zone ?? set.zone) === set.zone),
      spec: {
        nodeSelector: { pool, [ZONE]: zone },
        tolerations,
        containers: [container],
        ...RULES[rule]?.(name),
      },
    };
  });
  const machineSpec = {
    metadata: { labels: { pool } },
    taints: [{ key: 'pool', value: pool, effect: 'NoSchedule' }],
  };
  const manifests = sets.map(({ name, type, zone }) =>
    poolSet(name, pool, {
      annotations: bounds(0, 20),
      machineSpec,
      providerSpec: awsProviderSpec({
        instanceType: type,
        placement: { region: REGION, availabilityZone: zone },
      }),
    }),
  );
  const spare =
    random.chance(0.2) &&
    headroom(pool, random.between(1, 2), { cpu: '1' }, { nodeSelector: { pool }, tolerations });
  return { pool, apps, manifests, spare };
}

test('30 random workloads run, leave no Node empty, and come to rest', { timeout: 900_000 }, async () => {
  const stack = await startStack({
    metrics: false,
    cluster: { nodeGraceMs: 300_000 },
    also: ['autoscaler'],
    simulator: { leaseMs: 40_000 },
    env: {
      ...QUICK_AUTOSCALER,
      DROVER_SCAN_INTERVAL: '1s',
      DROVER_RESYNC: '30s',
      DROVER_PENDING_REQUEUE: '1s',
    },
  });
  onTestFinished(stack.stop);
  const worlds = SEEDS.map(worldOf);
  const apps = worlds.flatMap((world) => world.apps);
  expect(new Set(apps.map(({ holdable }) => holdable))).toEqual(new Set([true, false]));
  const list = async (path) => (await stack.cluster.api.request('GET', path)).items;
  const resizes = async () =>
    (await stack.history('ClusterAutoscaler', 'default'))
      .filter(({ type }) => type === 'ResizeOrdered')
      .map(({ summary }) => summary);

  /** Throws what is not yet as it should be. Gives the Nodes that have no pod, by pool. */
  async function settled() {
    const [pods, nodes, sets] = [
      await list('/api/v1/pods'),
      await list('/api/v1/nodes'),
      await stack.list('MachineSet'),
    ];
    const running = (app) =>
      pods.filter(
        ({ metadata, status }) =>
          metadata.labels.app === app && status.phase === 'Running' && !metadata.deletionTimestamp,
      );
    expect(
      apps
        .filter(({ name, replicas, holdable }) => running(name).length !== (holdable ? replicas : 0))
        .map(({ name }) => name),
    ).toEqual([]);
    expect(nodes.filter(({ spec }) => !spec.unschedulable)).toHaveLength(
      sets.reduce((sum, { spec }) => sum + spec.replicas, 0),
    );
    expect(nodes.filter(({ spec }) => spec.unschedulable)).toEqual([]);
    for (const { spec, status } of await stack.list('Headroom')) expect(status.readyPods).toBe(spec.pods);
    const empty = nodes.filter(({ metadata }) => !pods.some(({ spec }) => spec.nodeName === metadata.name));
    return { empty: empty.map(({ metadata }) => metadata.labels.pool) };
  }

  await stack.apply(...worlds.flatMap(({ manifests }) => manifests));
  await until(
    'the size of every set',
    async () =>
      (await stack.list('MachineSet')).every(
        ({ metadata }) => metadata.annotations['machine.openshift.io/vCPU'],
      ),
    PATIENT,
  );
  // Half are all pending at the first decision. The others' pods come one by one, between decisions.
  const deploy = async (some) => {
    for (const { name, replicas, spec } of some.flatMap((world) => world.apps))
      await workloadsOn(stack).deploy(name, replicas, spec);
  };
  const [early, late] = [worlds.slice(0, 15), worlds.slice(15)];
  await deploy(early);
  const count = early.flatMap((world) => world.apps).reduce((sum, { replicas }) => sum + replicas, 0);
  await until(
    'the scheduler to refuse them',
    async () => (await list('/api/v1/pods')).filter(({ status }) => status.conditions).length === count,
    PATIENT,
  );
  await stack.apply(clusterAutoscaler({ scaleDown: { enabled: false } }));
  await deploy(late);
  const bought = await until('every pod that a set could hold to run', settled, PATIENT);
  expect(bought.empty, (await resizes()).join('\n')).toEqual([]);

  const spares = worlds.flatMap(({ spare }) => spare || []);
  await stack.apply(...spares, clusterAutoscaler(scalingDown(`${UNNEEDED_MS}ms`)));
  let last = { count: -1, since: 0 };
  const atRest = await until(
    'five times unneededTime without a resize',
    async () => {
      const count = (await resizes()).length;
      if (count !== last.count) last = { count, since: Date.now() };
      return Date.now() - last.since > 5 * UNNEEDED_MS && settled();
    },
    PATIENT,
  );
  expect(atRest.empty.filter((pool) => !spares.some(({ metadata }) => metadata.name === pool))).toEqual([]);
  const decisions = await stack.history('ClusterAutoscaler', 'default');
  expect(decisions.filter(({ summary }) => summary.includes('(try '))).toEqual([]);
});
