// Random pod specs that the API server accepts. Each function exercises one filter.
import type { Container, PodAffinityTerm, PodSpec, ResourceList } from '../kube/scheduling.js';
import type { LabelSelector, Requirement } from '../resources/selector.js';
import type { Dice } from './dice.fixture.js';
import { required } from './objects.fixture.js';

export interface Setting {
  dice: Dice;
  nodeNames: string[];
  namespaces: string[];
  /** From the narrowest to the widest. The last is missing on some nodes. */
  topologyKeys: string[];
}

export const APPS = ['web', 'db', 'cache'];
export const TAINT_KEYS = ['example.com/a', 'example.com/b'];
export const OVERHEAD = { cpu: '250m', memory: '128Mi' };

function container({ dice }: Setting, name: string): Container {
  const requests = {
    cpu: dice.pick(['0', '250m', '0.25', '500m', '1']),
    memory: dice.pick(['0', '128Mi', '256Mi', '0.5Gi', '1G', '15e8']),
  };
  return { name, resources: dice.chance(20) ? { limits: requests } : { requests } };
}

export function computeRules(setting: Setting): PodSpec {
  const { dice } = setting;
  return {
    containers: dice.several(2, (index) => container(setting, `main-${index}`)),
    initContainers: dice.maybe(
      60,
      dice.several(3, (index) => ({
        ...container(setting, `init-${index}`),
        restartPolicy: dice.maybe(40, 'Always'),
      })),
    ),
    overhead: dice.maybe(30, OVERHEAD),
  };
}

export function podLevelRules({ dice }: Setting): PodSpec {
  const amounts = dice.pick<ResourceList>([
    { cpu: '500m' },
    { cpu: '3' },
    { memory: '5Gi' },
    { cpu: '1', memory: '1Gi' },
  ]);
  return {
    containers: [{ name: 'main', resources: dice.maybe(60, { requests: { cpu: '250m', memory: '128Mi' } }) }],
    resources: dice.chance(75) ? { requests: amounts } : { limits: amounts },
    overhead: dice.maybe(30, OVERHEAD),
  };
}

export function deviceRules({ dice }: Setting): PodSpec {
  const limits = dice.pick<ResourceList>([
    { 'nvidia.com/gpu': `${1 + dice.roll(2)}` },
    { 'hugepages-2Mi': dice.pick(['64Mi', '128Mi']), memory: '1Mi' },
    { 'ephemeral-storage': dice.pick(['4Gi', '6Gi', '11Gi']) },
  ]);
  return { containers: [{ name: 'main', resources: { limits } }] };
}

export const ACCELERATORS = ['nvidia.com/gpu.shared', 'nvidia.com/mig-1g.5gb', 'amd.com/gpu'];

export function acceleratorRules({ dice }: Setting): PodSpec {
  const asking = (name: string) => ({
    name,
    resources: { limits: { [dice.pick(ACCELERATORS)]: `${1 + dice.roll(2)}` } },
  });
  return { containers: [asking('main')], initContainers: dice.maybe(30, [asking('setup')]) };
}

export function portRules({ dice }: Setting): PodSpec {
  const listener = (name: string) => ({
    name,
    ports: [
      {
        containerPort: 80,
        hostPort: dice.pick([8080, 8080, 8080, 9090]),
        protocol: dice.maybe(20, 'UDP'),
        hostIP: dice.maybe(50, dice.pick(['127.0.0.1', '127.0.0.2', '0.0.0.0'])),
      },
    ],
  });
  if (dice.chance(70)) return { containers: [listener('main')] };
  return { initContainers: [{ ...listener('init'), restartPolicy: dice.maybe(60, 'Always') }] };
}

export function tolerationRules({ dice }: Setting): PodSpec {
  return {
    tolerations: dice.several(3, () => {
      const key = dice.pick([...TAINT_KEYS, ...TAINT_KEYS, 'node.kubernetes.io/unschedulable']);
      const effect = dice.maybe(50, dice.pick(['NoSchedule', 'NoExecute']));
      if (dice.chance(10)) return { operator: 'Exists', effect };
      return dice.chance(50)
        ? { key, operator: 'Exists', effect }
        : { key, value: dice.maybe(60, 'x'), effect };
    }),
  };
}

function nodeRequirement({ dice }: Setting): Requirement {
  const operator = dice.pick(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']);
  if (operator === 'Gt' || operator === 'Lt')
    return { key: 'generation', operator, values: [dice.pick(['4', '10'])] };
  return {
    key: 'disk',
    operator,
    values: operator.endsWith('In') ? [dice.pick(['ssd', 'hdd']), 'tape'] : undefined,
  };
}

export function nodeChoiceRules(setting: Setting): PodSpec {
  const { dice, nodeNames } = setting;
  const nodeSelector = { disk: dice.pick(['ssd', 'hdd']) };
  if (dice.chance(25)) return { nodeSelector };
  const nodeSelectorTerms = dice.several(2, () => ({
    matchExpressions: dice.maybe(
      80,
      dice.several(2, () => nodeRequirement(setting)),
    ),
    matchFields: dice.maybe(30, [
      { key: 'metadata.name', operator: dice.pick(['In', 'NotIn']), values: [dice.pick(nodeNames)] },
    ]),
  }));
  return {
    nodeSelector: dice.maybe(15, nodeSelector),
    affinity: { nodeAffinity: required({ nodeSelectorTerms }) },
  };
}

function podSelector({ dice }: Setting, ownApp: string): LabelSelector | undefined {
  const app = dice.chance(50) ? ownApp : dice.pick(APPS);
  if (dice.chance(60)) return { matchLabels: { app } };
  return dice.pick([
    undefined,
    {},
    { matchExpressions: [{ key: 'app', operator: 'In', values: [app, dice.pick(APPS)] }] },
    { matchExpressions: [{ key: 'app', operator: 'NotIn', values: [app] }] },
    {
      matchExpressions: [{ key: 'canary', operator: dice.pick(['Exists', 'DoesNotExist']) }],
      matchLabels: { app },
    },
  ]);
}

export function podTerms(setting: Setting, ownApp: string, most = 2): PodAffinityTerm[] {
  const { dice, namespaces, topologyKeys } = setting;
  return dice.several(most, () => {
    const labelSelector = podSelector(setting, ownApp);
    return {
      topologyKey: dice.pick(topologyKeys),
      labelSelector,
      namespaces: dice.maybe(25, [dice.pick(namespaces)]),
      namespaceSelector: dice.maybe(
        30,
        dice.pick([{}, { matchLabels: { tier: dice.pick(['front', 'back']) } }]),
      ),
      ...(labelSelector &&
        dice.maybe(15, { [dice.pick(['matchLabelKeys', 'mismatchLabelKeys'])]: ['version'] })),
    };
  });
}

export function spreadRules(setting: Setting, ownApp: string): PodSpec {
  const { dice, topologyKeys } = setting;
  const first = dice.roll(topologyKeys.length);
  return {
    topologySpreadConstraints: dice.several(2, (index) => {
      const hard = dice.chance(90);
      const labelSelector = dice.chance(60) ? { matchLabels: { app: ownApp } } : podSelector(setting, ownApp);
      return {
        topologyKey: topologyKeys[(first + index) % topologyKeys.length] ?? '',
        maxSkew: dice.pick([1, 1, 1, 2]),
        whenUnsatisfiable: hard ? 'DoNotSchedule' : 'ScheduleAnyway',
        labelSelector,
        matchLabelKeys: labelSelector && dice.maybe(25, ['version']),
        minDomains: hard ? dice.maybe(30, 2 + dice.roll(3)) : undefined,
        nodeAffinityPolicy: dice.maybe(60, dice.pick(['Honor', 'Ignore'])),
        nodeTaintsPolicy: dice.maybe(60, dice.pick(['Honor', 'Ignore'])),
      };
    }),
  };
}
