import type { CsiNode, Node, Pod, PodSpec } from '../kube/scheduling.js';
import { Dice } from './dice.fixture.js';
import { meta, pod, required, ZONE } from './objects.fixture.js';
import * as rules from './random-rules.fixture.js';
import {
  CLASSES,
  DRIVER,
  EBS,
  OLD_ZONE,
  RandomStorage,
  type StorageKind,
  ZONES,
} from './random-storage.fixture.js';

/** What a pod is made to test, and the objections that show that it did. */
export const FOCUSES = {
  compute: /Insufficient (cpu|memory)/,
  podLevel: /Insufficient (cpu|memory)/,
  devices: /Insufficient (nvidia|hugepages|ephemeral)/,
  accelerators: /Insufficient (nvidia.com\/(gpu.shared|mig)|amd)/,
  system: /Pod's node affinity/,
  volumeLimit: /max volume count/,
  podCount: /Too many pods/,
  cordon: /unschedulable/,
  taints: /untolerated taint/,
  nodeChoice: /Pod's node affinity/,
  ports: /free ports/,
  affinity: /pod affinity rules/,
  antiAffinity: /match pod anti-affinity/,
  repelled: /existing pods anti-affinity/,
  spread: /topology spread/,
  volumeAffinity: /PersistentVolume's node affinity/,
  volumeZone: /volume zone/,
  delayedVolume: /persistent volumes to bind/,
  oddClaim: /persistentvolume|unbound immediate|ReadWriteOncePod/,
};

type Focus = keyof typeof FOCUSES;

const STORAGE: Partial<Record<Focus, StorageKind>> = {
  volumeAffinity: 'affinity',
  volumeZone: 'zone',
  delayedVolume: 'delayed',
  oddClaim: 'odd',
};

/** The rules with the most cases come up most often. */
const ROTA = [
  ...Object.keys(FOCUSES),
  'volumeLimit',
  'volumeLimit',
  'compute',
  'nodeChoice',
  'affinity',
  'spread',
  'spread',
  'spread',
] as Focus[];
const OS = 'kubernetes.io/os';
const SYSTEMS = ['linux', 'windows'];
const NODES = 6;
const [SMALL, CORDONED, TAINTED] = [0, 1, 2];

/** A few nodes with pods, and pods to try on them. Worlds share no topology, so one cluster can hold many. */
export function randomWorld(name: string, probeCount: number) {
  const dice = new Dice(name);
  const nodeNames = Array.from({ length: NODES }, (_, index) => `${name}-node-${index}`);
  const namespaces = ['front', 'back'].map((tier) => ({
    metadata: { name: `${name}-${tier}`, labels: { tier } },
  }));
  const setting: rules.Setting = {
    dice,
    nodeNames,
    namespaces: namespaces.map(({ metadata }) => metadata.name),
    topologyKeys: ['host', 'zone', 'rack'].map((level) => `${name}.example.com/${level}`),
  };
  const storage = new RandomStorage(dice, nodeNames);
  const nodes = nodeNames.map((_, index) => randomNode(setting, index));
  const residents = Array.from({ length: 14 }, (_, index) =>
    randomResident(setting, storage, `${name}-resident-${index}`),
  );
  const firstTurn = dice.roll(ROTA.length);
  const probes = Array.from({ length: probeCount }, (_, index) => {
    const focus = ROTA[(firstTurn + index) % ROTA.length] ?? 'compute';
    const special = { podCount: SMALL, cordon: CORDONED, taints: TAINTED }[focus as string];
    const nodeName = nodeNames[special ?? 1 + dice.roll(NODES - 1)] ?? '';
    return { focus, nodeName, pod: randomProbe(setting, storage, `${name}-probe-${index}`, focus) };
  });
  return {
    namespaces,
    nodes,
    csiNodes: nodeNames.filter(() => dice.chance(85)).map((node) => randomCsiNode(dice, node)),
    residents,
    probes,
    claims: storage.claims,
    volumes: storage.volumes,
    classes: CLASSES,
  };
}

function randomNode({ dice, nodeNames, topologyKeys }: rules.Setting, index: number): Node {
  const name = nodeNames[index] ?? '';
  const [hostKey = '', zoneKey = '', rackKey = ''] = topologyKeys;
  const zone = dice.pick(ZONES);
  const labels = {
    [hostKey]: name,
    [zoneKey]: zone,
    [OS]: dice.pick(SYSTEMS),
    ...dice.maybe(80, { [rackKey]: dice.pick(['left', 'right']) }),
    ...dice.maybe(85, { [ZONE]: zone }),
    ...dice.maybe(25, { [OLD_ZONE]: zone }),
    ...dice.maybe(80, { disk: dice.pick(['ssd', 'hdd']) }),
    ...dice.maybe(80, { generation: dice.pick(['3', '4', '9', '12', 'new']) }),
  };
  const allocatable = {
    cpu: dice.pick(['2', '2500m', '3']),
    memory: dice.pick(['2Gi', '4Gi', '6G']),
    pods: index === SMALL ? `${2 + dice.roll(3)}` : '110',
    'ephemeral-storage': '10Gi',
    ...dice.maybe(70, { 'nvidia.com/gpu': `${1 + dice.roll(2)}` }),
    ...Object.fromEntries(
      rules.ACCELERATORS.filter(() => dice.chance(75)).map((each) => [each, `${dice.roll(5)}`]),
    ),
    ...dice.maybe(70, { 'hugepages-2Mi': '128Mi' }),
  };
  const taints = dice.several(2, (which) => ({
    key: rules.TAINT_KEYS[which] ?? '',
    value: dice.maybe(60, 'x'),
    effect: dice.pick(['NoSchedule', 'NoSchedule', 'NoExecute', 'PreferNoSchedule']),
  }));
  return {
    metadata: { ...meta(name), labels },
    spec: { unschedulable: index === CORDONED, taints: index === TAINTED ? taints : [] },
    status: { allocatable, capacity: allocatable },
  };
}

function randomCsiNode(dice: Dice, name: string): CsiNode {
  const annotations = { 'storage.alpha.kubernetes.io/migrated-plugins': 'kubernetes.io/aws-ebs' };
  const drivers = [DRIVER, EBS].map((driver) => ({
    name: driver,
    nodeID: name,
    allocatable: dice.maybe(85, { count: 1 + dice.roll(3) }),
  }));
  return { metadata: { ...meta(name), annotations }, spec: { drivers } };
}

function randomIdentity({ dice, namespaces }: rules.Setting, name: string) {
  const labels = {
    app: dice.pick(['web', 'web', ...rules.APPS]),
    ...dice.maybe(80, { version: dice.pick(['1', '2']) }),
    ...dice.maybe(20, { canary: 'yes' }),
  };
  return { name, namespace: namespaces[dice.chance(75) ? 0 : 1] ?? '', labels };
}

function randomResident(setting: rules.Setting, storage: RandomStorage, name: string): Pod {
  const { dice, nodeNames } = setting;
  const identity = randomIdentity(setting, name);
  const resident = pod(
    {
      nodeName: dice.pick(nodeNames),
      containers: [{ name: 'main' }],
      ...dice.pick([
        rules.portRules,
        rules.portRules,
        rules.computeRules,
        rules.deviceRules,
        rules.acceleratorRules,
      ])(setting),
      volumes: dice.chance(35) ? storage.attachedTo(name, identity.namespace) : undefined,
      // Aimed at few pods, or it would hide the other filters.
      affinity: dice.maybe(25, {
        podAntiAffinity: required(
          rules
            .podTerms(setting, '', 1)
            .map((term) => ({ ...term, labelSelector: { matchLabels: { loud: 'yes' } } })),
        ),
      }),
    },
    { ...identity, deletionTimestamp: dice.maybe(15, '2026-01-01T00:00:00Z') },
  );
  const held = { cpu: dice.pick(['250m', '1']) };
  const resized = [{ name: 'main-0', resources: { requests: held }, allocatedResources: held }];
  const resizable = resident.spec.containers?.[0]?.name === 'main-0';
  const phase = dice.chance(10) ? 'Succeeded' : 'Running';
  return {
    ...resident,
    status: { phase, containerStatuses: resizable ? dice.maybe(40, resized) : undefined },
  };
}

function randomProbe(setting: rules.Setting, storage: RandomStorage, name: string, focus: Focus): Pod {
  const { dice } = setting;
  const identity = randomIdentity(setting, name);
  const { app } = identity.labels;
  const wants = (other: Focus, percent = 4) => focus === other || dice.chance(percent);
  const choice = wants('nodeChoice', focus === 'spread' ? 35 : 4) ? rules.nodeChoiceRules(setting) : {};
  const storageKind = STORAGE[focus];
  const picky = focus === 'taints' || focus === 'cordon' || dice.chance(focus === 'spread' ? 40 : 10);
  const spec: PodSpec = {
    containers: [{ name: 'main' }],
    ...(wants('compute') && rules.computeRules(setting)),
    ...(focus === 'devices' && rules.deviceRules(setting)),
    ...(focus === 'accelerators' && rules.acceleratorRules(setting)),
    ...(focus === 'ports' && rules.portRules(setting)),
    ...(focus === 'podLevel' && { initContainers: undefined, ...rules.podLevelRules(setting) }),
    ...(picky ? rules.tolerationRules(setting) : { tolerations: [{ operator: 'Exists' }] }),
    ...(wants('spread') && rules.spreadRules(setting, app)),
    ...choice,
    ...(focus === 'system' && { nodeSelector: { [OS]: dice.pick(SYSTEMS) } }),
    affinity: {
      ...choice.affinity,
      podAffinity: wants('affinity') ? required(rules.podTerms(setting, app)) : undefined,
      podAntiAffinity: wants('antiAffinity', 1) ? required(rules.podTerms(setting, app)) : undefined,
    },
    volumes:
      focus === 'volumeLimit'
        ? storage.attachedTo(name, identity.namespace)
        : storageKind && [storage.volumeFor(name, identity.namespace, storageKind)],
  };
  return pod(spec, {
    ...identity,
    labels: { ...identity.labels, ...(focus === 'repelled' && { loud: 'yes' }) },
  });
}
