// The policies that move with a set, in either direction.
import { Label } from '../../libs/schema/well-known.js';
import { type Item, isDeleting } from './objects.js';
import { counterpartOf, isCopy, policiesOf } from './steps.js';
import { autoscalersOf, droverMachinesOf, moversOf, type Survey, selects } from './survey.js';

/** What Drover needs besides the set and its Machines. The others take defaults from the Infrastructure. */
export function companionsInCluster(set: Item, theirs: Survey): Item[] {
  return [
    ...(theirs.infrastructure ? [theirs.infrastructure] : []),
    ...policiesOf(set, moversOf(set, theirs), theirs),
    ...autoscalersOf(set, theirs).filter((each) => !isDeleting(each)),
  ];
}

/** The copied policies that would act on the set, or that the cluster no longer has. */
export function oldCopiesFor(set: Item, theirs: Survey, own: Survey): Item[] {
  const concerned = [
    ...policiesOf(set, moversOf(set, theirs), own),
    ...companionsInCluster(set, theirs).flatMap((each) => counterpartOf(each, own) ?? []),
  ];
  return [...own.healthChecks, ...(own.clusterAutoscaler ? [own.clusterAutoscaler] : [])].filter(
    (each) => isCopy(each) && (concerned.includes(each) || !counterpartOf(each, theirs)),
  );
}

/** In Drover such a check met only workers. In the cluster it would begin to delete control plane Machines. */
export function reachesControlPlane(policy: Item, set: Item): boolean {
  const cluster = set.spec.template?.metadata?.labels?.[Label.cluster] ?? '';
  const labels = { [Label.cluster]: cluster, [Label.role]: 'master', [Label.type]: 'master' };
  return policy.kind === 'MachineHealthCheck' && selects(policy, labels);
}

/** What the cluster needs besides the set and its Machines. */
export const companionsInDrover = (set: Item, own: Survey): Item[] => [
  ...policiesOf(set, droverMachinesOf(set, own), own).filter((each) => !reachesControlPlane(each, set)),
  ...autoscalersOf(set, own).filter((each) => !isDeleting(each)),
];
