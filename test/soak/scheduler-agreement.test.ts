import { afterAll, beforeAll, expect, test } from 'vitest';
import { tolerate } from '../../libs/kube/api.js';
import { footprintOf } from '../../libs/scheduler/footprint.js';
import { daemonPodsFor, hostOf } from '../../libs/scheduler/host.js';
import { surroundingsOf } from '../../libs/scheduler/objects.fixture.js';
import { FOCUSES, randomWorld } from '../../libs/scheduler/random-world.fixture.js';
import { trimPod } from '../../libs/scheduler/shape.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { startCluster, until } from '../support/index.js';
import { create, createClasses, createNode, createWorld, podPath } from '../support/scheduling-world.js';

const WORLDS = 12;
const PROBES_PER_WORLD = 54;

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ nodeGraceMs: 600_000 });
  await cluster.kill('kube-scheduler');
});
afterAll(() => cluster?.stop());

const list = async (path) => (await cluster.api.request('GET', path)).items;

test('daemon pods are those that the DaemonSet controller creates, with the same requests and ports', async () => {
  const taint = (key, effect = 'NoSchedule') => ({ taints: [{ key, effect }] });
  const nodes = {
    plain: { taints: [] },
    cordoned: { taints: [], unschedulable: true },
    dedicated: taint('example.com/dedicated'),
    soft: taint('example.com/dedicated', 'PreferNoSchedule'),
    offline: taint('node.kubernetes.io/network-unavailable'),
  };
  const conditions = (name) => [
    { type: 'Ready', status: 'True' },
    { type: 'NetworkUnavailable', status: name === 'offline' ? 'True' : 'False' },
  ];
  for (const [name, spec] of Object.entries(nodes)) {
    await createNode(cluster.api, {
      metadata: { name, labels: { role: name } },
      spec,
      status: { conditions: conditions(name) },
    });
  }
  const main = (more) => ({ containers: [{ name: 'main', image: 'none', ...more }] });
  const templates = {
    limits: main({ resources: { limits: { cpu: '1', memory: '1Gi' }, requests: { cpu: '100m' } } }),
    network: { ...main({ ports: [{ containerPort: 9100 }] }), hostNetwork: true },
    tolerant: { ...main({}), tolerations: [{ operator: 'Exists' }], nodeSelector: { role: 'dedicated' } },
    whole: {
      ...main({ resources: { requests: { cpu: '50m' } } }),
      resources: { limits: { cpu: '2', memory: '1Gi' } },
    },
  };
  const path = '/apis/apps/v1/namespaces/default/daemonsets';
  for (const [name, spec] of Object.entries(templates)) {
    const labels = { app: name };
    await create(cluster.api, path, {
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
  }

  const daemonSets = await list(path);
  const describe = (nodeName, pod) =>
    `${pod.metadata.labels.app} on ${nodeName}: ${JSON.stringify(footprintOf(pod))}`;
  const predicted = (await list('/api/v1/nodes'))
    .flatMap((node) =>
      daemonPodsFor(hostOf(node), daemonSets).map((pod) => describe(node.metadata.name, pod)),
    )
    .sort();
  const targetOf = ({ spec }) =>
    spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]
      .matchFields[0].values[0];
  const pods = await until('the daemon pods', async () => {
    const [sets, found] = [await list(path), await list('/api/v1/namespaces/default/pods')];
    const wanted = sets.map(({ status }) =>
      status.observedGeneration ? status.desiredNumberScheduled : Number.NaN,
    );
    return found.length === wanted.reduce((a, b) => a + b) && found;
  });
  expect(pods.map((pod) => describe(targetOf(pod), pod)).sort()).toEqual(predicted);
  expect(predicted).toHaveLength(11);
});

test('the fit check agrees with kube-scheduler on random pods and nodes', async () => {
  // It would evict residents and bind claims. The scheduler starts last, so that it has seen everything.
  await cluster.kill('kube-controller-manager');
  const worlds = Array.from({ length: WORLDS }, (_, index) => randomWorld(`w${index}`, PROBES_PER_WORLD));
  await createClasses(cluster.api);
  await Promise.all(worlds.map((world) => createWorld(cluster.api, world)));
  const [{ simulation, pods }] = await Promise.all([simulateCluster(), cluster.start('kube-scheduler')]);

  const results = [];
  const tryProbes = async ({ probes }) => {
    for (const {
      focus,
      nodeName,
      pod: { metadata },
    } of probes) {
      const pod = pods.find((each) => each.metadata.name === metadata.name);
      const ours = simulation.whyNot(pod, nodeName);
      await cluster.api.request('PATCH', podPath(pod), { body: { spec: { schedulingGates: null } } });
      const theirs = await until(`a verdict on ${metadata.name}`, () => verdictOn(pod), { intervalMs: 25 });
      results.push({ focus, nodeName, pod, ours, theirs });
      // A pod that fits stays, as a resident for the later ones.
      if (theirs.nodeName) simulation.place(pod, theirs.nodeName);
      else await cluster.api.request('DELETE', podPath(pod));
    }
  };
  await Promise.all(worlds.map(tryProbes));

  const disagreements = results.filter(({ nodeName, ours, theirs }) =>
    ours ? !theirs.message || !saysTheSame(ours, theirs.message) : theirs.nodeName !== nodeName,
  );
  expect.soft(disagreements.map((each) => JSON.stringify(each))).toEqual([]);
  for (const [focus, objection] of Object.entries(FOCUSES)) {
    const answers = results.filter((result) => result.focus === focus).map(({ ours }) => ours);
    expect.soft(answers.filter((answer) => !answer).length, `fits for ${focus}`).toBeGreaterThanOrEqual(3);
    expect
      .soft(answers.filter((answer) => objection.test(answer ?? '')).length, `misfits for ${focus}`)
      .toBeGreaterThanOrEqual(3);
  }
}, 180_000);

/** The scheduler does not name the taint, and words two objections by the plugin that raises them first. */
function saysTheSame(ours, message) {
  if (ours.includes("Pod's node affinity") && message.includes('plugin(s) [NodeAffinity]')) return true;
  if (ours.startsWith('persistentvolume "') && message.includes('non-existent pv(s)')) return true;
  return message.includes(ours.replace(/ \{.*\}$/, ''));
}

/** From the objects as the API server stored them, with its defaults. */
async function simulateCluster() {
  const simulation = new Simulation(
    surroundingsOf({
      namespaces: await list('/api/v1/namespaces'),
      claims: await list('/api/v1/persistentvolumeclaims'),
      volumes: await list('/api/v1/persistentvolumes'),
      classes: await list('/apis/storage.k8s.io/v1/storageclasses'),
      csiNodes: await list('/apis/storage.k8s.io/v1/csinodes'),
    }),
  );
  const pods = (await list('/api/v1/pods')).map(trimPod);
  for (const node of await list('/api/v1/nodes')) {
    simulation.addHost(
      hostOf(node),
      pods.filter(({ spec }) => spec.nodeName === node.metadata.name),
    );
  }
  return { simulation, pods };
}

/** The node that the scheduler chose, or its message. */
async function verdictOn(pod) {
  const { metadata, spec, status } = await cluster.api.request('GET', podPath(pod));
  const refusal = status.conditions.find(({ reason }) =>
    ['Unschedulable', 'SchedulerError'].includes(reason),
  );
  if (spec.nodeName || refusal) return { nodeName: spec.nodeName, message: refusal?.message };
  if (pod.spec.volumes.length === 0) return undefined;
  // A pod whose volume is yet to be made is not bound: its node is written on the claim.
  const path = `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${metadata.name}-data`;
  const claim = await cluster.api.request('GET', path).catch(tolerate(404));
  const nodeName = claim?.metadata.annotations?.['volume.kubernetes.io/selected-node'];
  return nodeName && { nodeName };
}
