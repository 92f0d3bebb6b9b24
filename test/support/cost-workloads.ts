// Runs a workload on the real scheduler, with Drover buying its Nodes by price.
import { onTestFinished } from 'vitest';
import { Informer } from '../../libs/kube/informer.js';
import { isOfDaemonSet, scheduledCondition } from '../../libs/kube/pods.js';
import type { Node, Pod } from '../../libs/kube/scheduling.js';
import { type InstanceType, specOf, type Workload } from '../../libs/planner/workloads.fixture.js';
import { bounds, clusterAutoscaler } from './autoscaling.js';
import { awsProviderSpec, machineSet, REGION } from './manifests.js';
import type { Stack } from './stack.js';
import { until } from './until.js';

const APPS = '/apis/apps/v1/namespaces/default';

/** One set in each of three zones, which may choose any of the types. */
export async function offerTypes(stack: Stack, types: InstanceType[], scaleDown: object): Promise<void> {
  await stack.cloud.setPrices({
    only: true,
    types: types.map(({ name, cores, gib, hourly }) => ({
      name,
      vCpus: cores,
      memoryGib: gib,
      onDemand: hourly,
    })),
  });
  const autoscaler = clusterAutoscaler({ scaleDown });
  const annotations = {
    ...bounds(0, 100),
    'drover.dev/instance-types': '*',
  };
  await stack.apply(
    {
      ...autoscaler,
      metadata: { ...autoscaler.metadata, annotations: { 'drover.dev/optimize-cost': 'true' } },
    },
    ...['a', 'b', 'c'].map((zone) =>
      machineSet(`workers-${zone}`, {
        replicas: 0,
        annotations,
        providerSpec: awsProviderSpec({
          instanceType: types[0].name,
          placement: { region: REGION, availabilityZone: REGION + zone },
          subnet: { filters: [{ name: 'tag:Name', values: [`test-private-${REGION}${zone}`] }] },
        }),
      }),
    ),
  );
}

export function runningWorkload(stack: Stack, { daemonSets, deployments }: Workload, types: InstanceType[]) {
  const { api } = stack.cluster;
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  let changedAt = Date.now();
  /** Of the pods that the API has evicted, those that are a replacement themselves count twice. */
  const evicted = new Map<string, { again: boolean }>();
  let phase = { name: 'peak' as 'peak' | 'trough', firstPods: new Set<string>() };
  const pods = new Informer<Pod>(api, {
    path: '/api/v1/namespaces/default/pods',
    onChange(_, pod) {
      changedAt = Date.now();
      if (pod?.status.conditions?.some(({ type }) => type === 'DisruptionTarget') && !isOfDaemonSet(pod))
        evicted.set(pod.metadata.uid, { again: !phase.firstPods.has(pod.metadata.uid) });
    },
  });
  const nodes = new Informer<Node>(api, {
    path: '/api/v1/nodes',
    onChange(before, after) {
      if (JSON.stringify(before?.spec) !== JSON.stringify(after?.spec)) changedAt = Date.now();
    },
  });
  for (const informer of [pods, nodes]) void informer.run(stop.signal);

  const controller = ({ name, ...rest }, more = {}) => {
    const spec = specOf({ name, cpu: rest.cpu, memory: rest.memory, spread: rest.spread });
    const containers = spec.containers.map((container) => ({ ...container, image: 'app.invalid/app' }));
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { ...spec, containers } };
    return { body: { metadata: { name }, spec: { selector: { matchLabels: labels }, template, ...more } } };
  };
  const own = () => pods.all().filter((pod) => !isOfDaemonSet(pod));
  const typeOf = ({ metadata }: Node) => metadata.labels['node.kubernetes.io/instance-type'];
  const isRunning = () =>
    own().length === deployments.reduce((sum, each) => sum + each[phase.name], 0) &&
    own().every(({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp);

  return {
    nodes: () => nodes.all(),
    pending: () => own().filter((pod) => scheduledCondition(pod)?.reason === 'Unschedulable'),
    async deploy() {
      for (const each of daemonSets) await api.request('POST', `${APPS}/daemonsets`, controller(each));
      for (const { name, maxUnavailable } of deployments.filter((each) => each.maxUnavailable))
        await api.request('POST', '/apis/policy/v1/namespaces/default/poddisruptionbudgets', {
          body: { metadata: { name }, spec: { maxUnavailable, selector: { matchLabels: { app: name } } } },
        });
      for (const each of deployments)
        await api.request('POST', `${APPS}/deployments`, controller(each, { replicas: each.peak }));
    },
    async scaleToTrough() {
      evicted.clear();
      phase = { name: 'trough', firstPods: new Set(own().map(({ metadata }) => metadata.uid)) };
      for (const { name, trough } of deployments)
        await api.request('PATCH', `${APPS}/deployments/${name}`, { body: { spec: { replicas: trough } } });
    },
    /** Waits until every pod runs, and neither a pod nor a Node has changed for so long. */
    async settled(quietMs: number) {
      await until(`the ${phase.name} to settle`, () => isRunning() && Date.now() - changedAt >= quietMs, {
        timeoutMs: 600_000,
        intervalMs: 250,
      });
      const bought = nodes.all().map(typeOf).sort();
      return {
        bought,
        hourly: bought.reduce((sum, type) => sum + types.find(({ name }) => name === type).hourly, 0),
        pods: own().length,
        evicted: evicted.size,
        evictedAgain: [...evicted.values()].filter(({ again }) => again).length,
      };
    },
  };
}
