export type KindName =
  | 'Machine'
  | 'MachineSet'
  | 'MachineHealthCheck'
  | 'MachineDisruptionBudget'
  | 'Headroom'
  | 'PriceList'
  | 'MachineAutoscaler'
  | 'ClusterAutoscaler'
  | 'Infrastructure'
  | 'Network';

/** None has a default, so that a new kind answers each. */
interface Traits {
  shortNames: string[];
  namespaced: boolean;
  /** Null unless there is only one object of the kind. */
  onlyName: string | null;
  /** Deleting one ends VMs or networks, so it can be protected. */
  inTheCloud: boolean;
}

export interface KindInfo extends Traits {
  kind: KindName;
  apiVersion: string;
  group: string;
  singular: string;
  plural: string;
}

function describe(kind: KindName, apiVersion: string, traits: Traits): KindInfo {
  const singular = kind.toLowerCase();
  const group = apiVersion.slice(0, apiVersion.indexOf('/'));
  return { kind, apiVersion, group, singular, plural: `${singular}s`, ...traits };
}

const POLICY: Traits = { shortNames: [], namespaced: true, onlyName: null, inTheCloud: false };
const IN_THE_CLOUD: Traits = { ...POLICY, inTheCloud: true };
const singleton = (onlyName: string): Traits => ({ ...POLICY, namespaced: false, onlyName });

export const KINDS: Record<KindName, KindInfo> = {
  Machine: describe('Machine', 'machine.openshift.io/v1beta1', IN_THE_CLOUD),
  MachineSet: describe('MachineSet', 'machine.openshift.io/v1beta1', IN_THE_CLOUD),
  MachineHealthCheck: describe('MachineHealthCheck', 'machine.openshift.io/v1beta1', {
    ...POLICY,
    shortNames: ['mhc', 'mhcs'],
  }),
  MachineAutoscaler: describe('MachineAutoscaler', 'autoscaling.openshift.io/v1beta1', {
    ...POLICY,
    shortNames: ['ma'],
  }),
  ClusterAutoscaler: describe('ClusterAutoscaler', 'autoscaling.openshift.io/v1', {
    ...singleton('default'),
    shortNames: ['ca'],
  }),
  Infrastructure: describe('Infrastructure', 'config.openshift.io/v1', singleton('cluster')),
  Network: describe('Network', 'drover.dev/v1alpha1', IN_THE_CLOUD),
  MachineDisruptionBudget: describe('MachineDisruptionBudget', 'drover.dev/v1alpha1', {
    ...POLICY,
    shortNames: ['mdb'],
  }),
  Headroom: describe('Headroom', 'drover.dev/v1alpha1', POLICY),
  PriceList: describe('PriceList', 'drover.dev/v1alpha1', { ...POLICY, namespaced: false }),
};

export const KINDS_IN_THE_CLOUD: string[] = Object.values(KINDS).flatMap(({ kind, inTheCloud }) =>
  inTheCloud ? kind : [],
);

export function isKindName(text: string): text is KindName {
  return Object.hasOwn(KINDS, text);
}

/** Reads a kind as users type it: `MachineSet`, `mhc`, `machines.machine.openshift.io`. */
export function findKind(text: string): KindInfo | undefined {
  const [name = '', ...qualifiers] = text.toLowerCase().split('.');
  const qualifier = qualifiers.join('.');
  return Object.values(KINDS).find(({ apiVersion, group, singular, plural, shortNames }) => {
    const version = apiVersion.slice(group.length + 1);
    return (
      [singular, plural, ...shortNames].includes(name) &&
      ['', group, `${version}.${group}`].includes(qualifier)
    );
  });
}
