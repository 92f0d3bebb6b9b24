export type KindName =
  | 'Machine'
  | 'MachineSet'
  | 'MachineHealthCheck'
  | 'MachineDisruptionBudget'
  | 'MachineAutoscaler'
  | 'ClusterAutoscaler'
  | 'Infrastructure'
  | 'Network';

export interface KindInfo {
  kind: KindName;
  apiVersion: string;
  group: string;
  singular: string;
  plural: string;
  shortNames: string[];
  namespaced: boolean;
}

function describe(
  kind: KindName,
  apiVersion: string,
  { shortNames = [], namespaced = true }: { shortNames?: string[]; namespaced?: boolean } = {},
): KindInfo {
  const singular = kind.toLowerCase();
  const group = apiVersion.slice(0, apiVersion.indexOf('/'));
  return { kind, apiVersion, group, singular, plural: `${singular}s`, shortNames, namespaced };
}

export const KINDS: Record<KindName, KindInfo> = {
  Machine: describe('Machine', 'machine.openshift.io/v1beta1'),
  MachineSet: describe('MachineSet', 'machine.openshift.io/v1beta1'),
  MachineHealthCheck: describe('MachineHealthCheck', 'machine.openshift.io/v1beta1', {
    shortNames: ['mhc', 'mhcs'],
  }),
  MachineAutoscaler: describe('MachineAutoscaler', 'autoscaling.openshift.io/v1beta1', {
    shortNames: ['ma'],
  }),
  ClusterAutoscaler: describe('ClusterAutoscaler', 'autoscaling.openshift.io/v1', {
    shortNames: ['ca'],
    namespaced: false,
  }),
  Infrastructure: describe('Infrastructure', 'config.openshift.io/v1', { namespaced: false }),
  Network: describe('Network', 'drover.dev/v1alpha1'),
  MachineDisruptionBudget: describe('MachineDisruptionBudget', 'drover.dev/v1alpha1', {
    shortNames: ['mdb'],
  }),
};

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
