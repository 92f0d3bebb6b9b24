// A small stand-in for OpenShift's Machine API: its CRDs, and the rules of its controllers that a move must survive.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { DEMO_SECRETS } from '../../cli/up/demo.js';
import { KubeError, tolerate } from '../../libs/kube/api.js';
import { Informer } from '../../libs/kube/informer.js';
import { KINDS } from '../../libs/resources/kinds.js';
import { AUTOSCALER_FINALIZER, BoundsAnnotation } from '../../libs/resources/node-group.js';
import { matches } from '../../libs/resources/selector.js';
import { parseDuration } from '../../libs/schema/duration.js';
import { MACHINE_FINALIZER } from '../../libs/schema/well-known.js';
import { CLUSTER_ID, GROUP, LOCATION, NAMESPACE, REGION } from './manifests.js';
import { sharedPath } from './shared.js';
import type { Stack } from './stack.js';
import { until } from './until.js';

const SERVED = [
  'Machine',
  'MachineSet',
  'MachineHealthCheck',
  'MachineAutoscaler',
  'ClusterAutoscaler',
  'Infrastructure',
];
const CLUSTER_TAG = `kubernetes.io/cluster/${CLUSTER_ID}`;

/** OpenShift's own where it lies beside the checkout, and otherwise one with no schema. */
function crdOf(kind: string) {
  const { group, plural, apiVersion, namespaced } = KINDS[kind];
  const real = sharedPath(`openshift-crds/${plural}.yaml`);
  if (existsSync(real)) return parse(readFileSync(real, 'utf8'));
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const version = {
    name: apiVersion.split('/')[1],
    served: true,
    storage: true,
    schema,
    subresources: { status: {} },
  };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: [version],
    },
  };
}

function pathOf(kind: string, name = '') {
  const { apiVersion, namespaced, plural } = KINDS[kind];
  return `/apis/${apiVersion}${namespaced ? `/namespaces/${NAMESPACE}` : ''}/${plural}${name && `/${name}`}`;
}

const controllerOf = ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller);
const has = ({ metadata }, finalizer: string) => metadata.finalizers?.includes(finalizer);
const hooks = ({ spec }, stage: string) => spec.lifecycleHooks?.[stage]?.length ?? 0;

export type MachineApi = Awaited<ReturnType<typeof startMachineApi>>;

export async function startMachineApi({ cluster, cloud }: Stack) {
  const { api } = cluster;
  const list = async (kind: string) => (await api.request('GET', pathOf(kind))).items;
  const get = (kind: string, name: string) => api.request('GET', pathOf(kind, name)).catch(tolerate(404));
  let writes = 0;
  const write = (method: string, path: string, extras = {}) => {
    writes++;
    return api.request(method, path, extras);
  };
  const remove = (kind: string, name: string) => write('DELETE', pathOf(kind, name)).catch(tolerate(404));
  const patch = ({ kind, metadata: { name, resourceVersion } }, body, part = '') =>
    write('PATCH', pathOf(kind, name) + part, {
      body: { ...body, metadata: { ...body.metadata, resourceVersion } },
    });
  async function create(...objects) {
    for (const object of objects) {
      const made = await write('POST', pathOf(object.kind), { body: object });
      if (object.status) await patch(made, { status: object.status }, '/status');
    }
  }

  await cluster.kill('kube-controller-manager');
  await api
    .request('POST', '/api/v1/namespaces', { body: { metadata: { name: NAMESPACE } } })
    .catch(tolerate(409));
  for (const kind of SERVED)
    await api.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      body: crdOf(kind),
    });
  for (const kind of SERVED) await until(`${kind} to be served`, () => list(kind));
  // Its garbage collector, which orphans a set's Machines, would take half a minute to notice the new kinds.
  await cluster.start('kube-controller-manager');

  /** Each launch, drain and termination, such as "launch a-x1". */
  const acts: string[] = [];
  const faults: unknown[] = [];
  /** The Machines whose VMs it does not find. */
  const blindTo = new Set<string>();

  const isAzure = ({ spec }) => spec.providerSpec.value.kind.startsWith('Azure');
  /** By name alone: it takes no notice of a providerID. */
  const vmOf = (machine, vms) => {
    const { name } = machine.metadata;
    const isIt = ({ id, tags }) =>
      isAzure(machine) ? id.endsWith(`/${name}`) : tags.Name === name && tags[CLUSTER_TAG];
    return blindTo.has(name) ? undefined : vms.find(isIt);
  };
  function launch(machine) {
    const { name } = machine.metadata;
    acts.push(`launch ${name}`);
    writes++;
    const subscription = DEMO_SECRETS['azure-cloud-credentials'].azure_subscription_id;
    return isAzure(machine)
      ? cloud.seedAzureInstance({
          subscription,
          resourceGroup: GROUP,
          region: LOCATION,
          name,
          deleteOption: 'Delete',
        })
      : cloud.seedInstance({
          region: REGION,
          zone: `${REGION}a`,
          tags: { Name: name, [CLUSTER_TAG]: 'owned' },
        });
  }
  async function drain({ metadata, status }) {
    acts.push(`drain ${metadata.name}`);
    const query = { fieldSelector: `spec.nodeName=${status.nodeRef.name}` };
    for (const { metadata: pod } of (await api.request('GET', '/api/v1/pods', { query })).items) {
      const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.name } };
      await api.request('POST', `/api/v1/namespaces/${pod.namespace}/pods/${pod.name}/eviction`, { body });
    }
  }
  const setStatus = (machine, status) => patch(machine, { status }, '/status');

  async function endMachine(machine, vm) {
    const { metadata, status } = machine;
    if (status?.phase !== 'Deleting') return setStatus(machine, { phase: 'Deleting' });
    if (!has(machine, MACHINE_FINALIZER)) return;
    if (status.nodeRef && hooks(machine, 'preDrain')) return;
    if (status.nodeRef && !acts.includes(`drain ${metadata.name}`)) await drain(machine);
    if (hooks(machine, 'preTerminate')) return;
    if (vm) {
      acts.push(`terminate ${metadata.name}`);
      await cloud.terminateInstance(vm.id);
    }
    if (status.nodeRef)
      await api.request('DELETE', `/api/v1/nodes/${status.nodeRef.name}`).catch(tolerate(404));
    await patch(machine, {
      metadata: { finalizers: metadata.finalizers.filter((each) => each !== MACHINE_FINALIZER) },
    });
  }

  async function reconcileMachine(machine, vms, nodes) {
    const { metadata, spec, status = {} } = machine;
    const vm = vmOf(machine, vms);
    if (metadata.deletionTimestamp) return endMachine(machine, vm);
    if (!has(machine, MACHINE_FINALIZER))
      return patch(machine, {
        metadata: { finalizers: [...(metadata.finalizers ?? []), MACHINE_FINALIZER] },
      });
    if (status.phase === 'Failed') return;
    if (!vm && spec.providerID)
      return setStatus(machine, { phase: 'Failed', errorMessage: "Can't find created instance." });
    if (!vm) return status.phase ? launch(machine) : setStatus(machine, { phase: 'Provisioning' });
    if (!spec.providerID) return patch(machine, { spec: { providerID: vm.providerId } });
    const node = nodes.find((each) => each.spec.providerID?.toLowerCase() === spec.providerID.toLowerCase());
    const phase = node || status.nodeRef ? 'Running' : 'Provisioned';
    if (status.phase !== phase)
      await setStatus(machine, { phase, nodeRef: node && { kind: 'Node', name: node.metadata.name } });
  }

  async function reconcileSet(set, machines) {
    const { apiVersion, kind, metadata, spec } = set;
    if (metadata.deletionTimestamp) return;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    const members = machines
      .filter((each) => !each.metadata.deletionTimestamp && matches(spec.selector, each.metadata.labels))
      .filter((each) => (controllerOf(each)?.uid ?? metadata.uid) === metadata.uid);
    for (const each of members) if (!controllerOf(each)) await patch(each, { metadata: { ownerReferences } });
    for (const surplus of members.slice(spec.replicas)) await remove('Machine', surplus.metadata.name);
    for (let count = members.length; count < spec.replicas; count++) {
      const name = `${metadata.name}-${randomUUID().slice(0, 5)}`;
      await create({
        apiVersion,
        kind: 'Machine',
        metadata: { ...spec.template.metadata, name, ownerReferences },
        spec: spec.template.spec,
      });
    }
  }

  async function reconcileAutoscaler(autoscaler, sets) {
    const { metadata, spec } = autoscaler;
    const going = Boolean(metadata.deletionTimestamp);
    if (!going && !has(autoscaler, AUTOSCALER_FINALIZER))
      return patch(autoscaler, { metadata: { finalizers: [AUTOSCALER_FINALIZER] } });
    const bounds = [
      [BoundsAnnotation.min, `${spec.minReplicas}`],
      [BoundsAnnotation.max, `${spec.maxReplicas}`],
      [BoundsAnnotation.owner, `${NAMESPACE}/${metadata.name}`],
    ].map(([key, value]) => [key, going ? null : value]);
    const set = sets.find((each) => each.metadata.name === spec.scaleTargetRef.name);
    if (set && bounds.some(([key, value]) => (set.metadata.annotations?.[key] ?? null) !== value))
      await patch(set, { metadata: { annotations: Object.fromEntries(bounds) } });
    if (going) await patch(autoscaler, { metadata: { finalizers: [] } });
  }

  /** It has no `maxUnhealthy`, and looks at a timeout only when something changes. */
  async function reconcileCheck({ spec }, machines, nodes) {
    const isDue = ({ type, status, lastTransitionTime }) =>
      spec.unhealthyConditions.some(
        (each) =>
          each.type === type &&
          each.status === status &&
          Date.now() - Date.parse(lastTransitionTime) >= parseDuration(each.timeout),
      );
    for (const machine of machines) {
      const { metadata, status } = machine;
      if (metadata.deletionTimestamp || !controllerOf(machine)) continue;
      if (!matches(spec.selector, metadata.labels ?? {})) continue;
      const node = nodes.find((each) => each.metadata.name === status?.nodeRef?.name);
      if (status?.phase === 'Failed' || node?.status.conditions?.some(isDue))
        await remove('Machine', metadata.name);
    }
  }

  const stopping = new AbortController();
  let changed = true;
  const onChange = () => {
    changed = true;
  };
  const [nodes, checks] = [
    '/api/v1/nodes',
    ...['MachineHealthCheck', 'Machine', 'MachineSet', 'MachineAutoscaler'].map((kind) => pathOf(kind)),
  ].map((path) => {
    const informer = new Informer(api, { path, onChange });
    void informer.run(stopping.signal);
    return informer;
  });
  const attempt = (work: Promise<unknown>) =>
    work.catch((error) => {
      changed = true;
      if (!(error instanceof KubeError && [404, 409].includes(error.code))) faults.push(error);
    });
  async function reconcile() {
    const sets = await list('MachineSet');
    const [machines, autoscalers, vms] = await Promise.all([
      list('Machine'),
      list('MachineAutoscaler'),
      cloud.liveInstances(),
    ]);
    const before = acts.length;
    for (const each of sets) await attempt(reconcileSet(each, machines));
    for (const each of machines) await attempt(reconcileMachine(each, vms, nodes.all()));
    for (const each of autoscalers) await attempt(reconcileAutoscaler(each, sets));
    for (const each of checks.all()) await attempt(reconcileCheck(each, machines, nodes.all()));
    changed ||= acts.length > before;
  }
  let latest: Promise<unknown> = Promise.resolve();
  /** One at a time. */
  const pass = () => {
    latest = latest.then(() => attempt(reconcile()));
    return latest;
  };
  const running = (async () => {
    for (; !stopping.signal.aborted; await sleep(20)) {
      if (!changed) continue;
      changed = false;
      await pass();
    }
  })();

  return {
    list,
    get,
    create,
    remove,
    patch,
    acts,
    faults,
    blindTo,
    /** Resolves once its controllers have acted on all that was written before. */
    async catchUp() {
      // A write in one pass may call for another.
      for (let seen = -1; seen !== writes; ) {
        seen = writes;
        await pass();
      }
    },
    async stop() {
      stopping.abort();
      await running;
    },
  };
}
