// What one side has that concerns a set.
import { isLetGo } from '../../libs/kube/machine-api.js';
import { matches } from '../../libs/resources/selector.js';
import { SetOption } from '../../libs/resources/set-options.js';
import {
  annotationsOf,
  controllerOf,
  hasFailed,
  type Item,
  isDeleting,
  isHooked,
  labelsOf,
  nameOf,
} from './objects.js';
import type { Side } from './side.js';

/** All of the namespace. */
export interface Survey {
  sets: Item[];
  machines: Item[];
  autoscalers: Item[];
  healthChecks: Item[];
  clusterAutoscaler?: Item;
  infrastructure?: Item;
}

export async function survey(side: Side): Promise<Survey> {
  // A set is read before its Machines, so that none which it has made by then is missed.
  const sets = await side.list('MachineSet');
  const [machines, autoscalers, healthChecks, [clusterAutoscaler], [infrastructure]] = await Promise.all([
    side.list('Machine'),
    side.list('MachineAutoscaler'),
    side.list('MachineHealthCheck'),
    side.list('ClusterAutoscaler'),
    side.list('Infrastructure'),
  ]);
  return { sets, machines, autoscalers, healthChecks, clusterAutoscaler, infrastructure };
}

export const named = (items: Item[], name: string) => items.find((each) => nameOf(each) === name);

export const selects = ({ spec }: Item, labels: Record<string, string>) =>
  matches(spec.selector ?? {}, labels);

export const autoscalersOf = (set: Item, { autoscalers }: Survey) =>
  autoscalers.filter(({ spec }) => spec.scaleTargetRef?.name === nameOf(set));

export function healthChecksOf(set: Item, machines: Item[], { healthChecks }: Survey): Item[] {
  const labels = [set.spec.template?.metadata?.labels ?? {}, ...machines.map(labelsOf)];
  return healthChecks.filter((check) => !isDeleting(check) && labels.some((each) => selects(check, each)));
}

export function namesAsOwner(machine: Item, set: Item): boolean {
  const owner = controllerOf(machine);
  return owner?.kind === 'MachineSet' && owner.name === nameOf(set);
}

/** The cluster's Machines that the set has or would adopt, and those that its move has hooked. */
export function clusterMachinesOf(set: Item, { machines }: Survey): Item[] {
  const fits = (each: Item) =>
    selects(set, labelsOf(each)) && (!controllerOf(each) || namesAsOwner(each, set));
  return machines.filter((each) => !isLetGo(each) && (isHooked(each, nameOf(set)) || fits(each)));
}

/** The cluster is ending it already, or it has no VM on record and never will. Only the cluster can finish it. */
export function staysInCluster(machine: Item, setName: string): boolean {
  if (!machine.spec.providerID) return isDeleting(machine) || hasFailed(machine);
  return isDeleting(machine) && !isHooked(machine, setName);
}

export const moversOf = (set: Item, cluster: Survey) =>
  clusterMachinesOf(set, cluster).filter((each) => !staysInCluster(each, nameOf(set)));

export const wasDeleting = (machine: Item) => Object.hasOwn(annotationsOf(machine), SetOption.wasDeleting);

/** Drover's Machines that go with the set. */
export const droverMachinesOf = (set: Item, { machines }: Survey) =>
  machines.filter((each) => !isDeleting(each) && namesAsOwner(each, set));
